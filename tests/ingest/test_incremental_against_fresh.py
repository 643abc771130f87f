"""However a palace came to its state, it equals one that was built in a single run."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from palace import embedding as model
from palace.core import paths
from palace.maintenance import repair
from support import configure, contents, mine_docs, mine_sessions, put_session, space, sql, write, write_tree
from upkeep import catalog_path, forget, run_update

TEXTS = st.sampled_from(["Use port 80.", "Why Redis?", "# Setup\n\nRun make.", "It is fast.\n\nIt is small."])
DOCS = st.sampled_from(["a.md", "b.md", "guide/a.md"])
SESSIONS = st.sampled_from(["ses_a", "ses_b", "ses_c"])


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(dir=Path.cwd()))
        self.environment = patch.dict(os.environ, HOME=str(self.home))
        self.environment.start()
        configure()
        self.docs = write_tree(self.home / "shop", {"README.md": "A shop."})
        self.turns, self.archive, self.forgotten = {}, {}, set()
        mine_docs(self.docs)

    def teardown(self):
        self.environment.stop()

    @rule(name=SESSIONS, more=st.lists(TEXTS, min_size=3, max_size=4))
    def add_or_grow_a_session(self, name, more):
        self.turns[name] = (self.turns.get(name) or self.archive.get(name, [])) + more
        self.db = put_session(name, *self.turns[name])

    @precondition(lambda self: self.turns)
    @rule(data=st.data(), text=TEXTS)
    def lengthen_a_turn(self, data, text):
        """Any other edit leaves an undone turn, which a fresh mine cannot have: see test_history.py."""
        name = data.draw(st.sampled_from(sorted(self.turns)))
        self.turns[name] = [f"{self.turns[name][0]} {text}", *self.turns[name][1:]]
        put_session(name, *self.turns[name])

    @precondition(lambda self: self.turns)
    @rule(name=SESSIONS)
    def the_agent_deletes_a_session(self, name):
        self.turns.pop(name, None)
        sql(self.db, "DELETE FROM session WHERE id = ?", name)

    @rule(name=DOCS, text=TEXTS | st.just(""), append=st.booleans())
    def write_a_doc(self, name, text, append):
        path = self.docs / name
        write(path, (f"{path.read_text()}\n\n" if append and path.exists() else "") + text)

    @rule(name=DOCS, to=DOCS | st.none())
    def rename_or_delete_a_doc(self, name, to):
        if (path := self.docs / name).exists() and to:
            (self.docs / to).parent.mkdir(exist_ok=True)
            path.replace(self.docs / to)
        else:
            path.unlink(missing_ok=True)

    @rule()
    def wipe_the_stage(self):
        shutil.rmtree(paths.stage_dir(), ignore_errors=True)

    @precondition(lambda self: self.archive.keys() - self.forgotten)
    @rule(data=st.data())
    def forget_a_session(self, data):
        name = data.draw(st.sampled_from(sorted(self.archive.keys() - self.forgotten)))
        forget(name)
        self.forgotten.add(name)

    @rule()
    def repair(self):
        with space() as opened:
            assert repair.rebuild(opened) == sql(catalog_path(), "SELECT count(*) FROM vectors")[0][0]

    @invariant()
    def an_update_gives_what_a_fresh_mine_does(self):
        assert not run_update().failures
        self.archive |= self.turns
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, HOME=scratch):
            configure()
            for name in self.archive.keys() - self.forgotten:
                put_session(name, *self.archive[name])
            mine_sessions()
            mine_docs(self.docs)
            fresh, vectors = contents(), sql(catalog_path(), "SELECT hash, vector FROM vectors ORDER BY 1")
        assert contents() == fresh
        assert sql(catalog_path(), "SELECT hash, vector FROM vectors ORDER BY 1") == vectors
        sql(catalog_path(), "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_incremental_equals_fresh(monkeypatch, home):
    monkeypatch.setattr(model, "load", cache(model.load))
    with space(palace=home / "lender") as lender:  # one Chroma worker for all, since it is slow to start
        worker = lender.index.start()
        monkeypatch.setattr("palace.index.index.Index.start", lambda _: worker)
        examples = int(os.environ.get("HISTORIES", 4))
        run_state_machine_as_test(History, settings=settings(max_examples=examples, stateful_step_count=15))
