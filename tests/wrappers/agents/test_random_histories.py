"""Each local reader against a model of what was said, and reading on against reading whole."""

import json
import os
from dataclasses import replace
from random import Random

import pytest

from histories import HISTORIES, Gemini, Opencode
from palace_wrappers.agents import spec
from reading import only, said, undone

SEEDS = range(int(os.environ.get("HISTORIES", "12")))
RESUMABLE = [history for history in HISTORIES if history is not Gemini]


def spoken(texts):
    return [text for text in texts if not text.startswith("Summary")]


@pytest.mark.parametrize("kind", HISTORIES)
def test_a_reading_has_the_live_branch_and_all_that_was_left_and_each_call_once(kind, tmp_path):
    for seed in SEEDS:
        history = kind(tmp_path / str(seed), Random(seed))
        for _ in range(14):
            history.step()
        session = only(history.agent, history.store)
        assert not session.damaged, seed
        assert [text for text in said(session) if text in history.live] == history.live, seed
        if history.other is None:
            assert spoken(said(session)) == history.live, seed
        if kind is not Opencode:  # which deletes what was undone
            assert sorted(spoken(said(session) + undone(session))) == sorted(history.said), seed
            assert len(session.calls) == history.calls, seed


def read_on(history, checkpoint):
    (tail,) = [entry.read_on(checkpoint) for entry in spec(history.agent).entries(history.store, [].append)]
    return tail


def joined(earlier, tail):
    """What the palace makes of its last reading and a partial one."""
    start = [(turn.role, turn.time) for turn in earlier.turns].index((tail.turns[0].role, tail.turns[0].time))
    assert (tail.turns[0].role, earlier.turns[start].undone) == ("user", False)
    return replace(
        tail,
        title=tail.title or earlier.title,
        turns=earlier.turns[:start] + tail.turns,
        calls=(*(call for call in earlier.calls if call.time < tail.turns[0].time), *tail.calls),
    )


def essence(session):
    """Less what speaks only of the part that was read."""
    return replace(session, undone=False, damaged=False, noise=frozenset())


@pytest.mark.parametrize("kind", RESUMABLE)
def test_reading_on_equals_reading_whole(kind, tmp_path):
    partial_readings = 0
    for seed in SEEDS:
        history = kind(tmp_path / str(seed), Random(seed))
        history.talk()
        known = only(history.agent, history.store)
        for _ in range(12):
            for _ in range(history.random.randint(0, 2)):
                history.step(damage=seed % 3 == 0)
            whole = only(history.agent, history.store, [].append)
            if known.checkpoint and (tail := read_on(history, known.checkpoint)):
                partial_readings += 1
                assert essence(joined(known, tail)) == essence(whole), seed
                assert tail.checkpoint == whole.checkpoint, seed
            assert not any(text in whole.checkpoint for text in history.said)
            known = whole
    assert partial_readings > 4 * len(SEEDS)


@pytest.mark.parametrize("kind", [kind for kind in RESUMABLE if kind is not Opencode])
def test_reading_on_from_any_cut_equals_reading_whole(kind, tmp_path):
    history = kind(tmp_path, Random(0))
    for _ in range(3):
        history.talk()
        history.compact()
    data, whole = history.path.read_bytes(), only(history.agent, history.store)
    for cut in range(data.index(b"Looking"), len(data), 97):
        history.path.write_bytes(data[:cut])
        known = only(history.agent, history.store)
        history.path.write_bytes(data)
        assert essence(joined(known, read_on(history, known.checkpoint))) == essence(whole), cut


@pytest.mark.parametrize("kind", RESUMABLE)
def test_one_more_exchange_parses_as_much_after_many_as_after_few(kind, tmp_path, monkeypatch):
    parsed, loads, counts = [], json.loads, []
    monkeypatch.setattr("json.loads", lambda *args, **more: parsed.append(1) or loads(*args, **more))
    history = kind(tmp_path, Random(0))
    for exchanges in (2, 40):
        for _ in range(exchanges):
            history.talk()
        checkpoint = only(history.agent, history.store).checkpoint
        history.talk()
        parsed.clear()
        assert said(read_on(history, checkpoint)) == history.live[-6:]
        counts.append(len(parsed))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("kind", RESUMABLE)
def test_an_edit_before_the_checkpoint_or_a_strange_checkpoint_asks_for_a_whole_reading(kind, tmp_path):
    history = kind(tmp_path, Random(0))
    history.talk()
    history.talk()
    checkpoint = only(history.agent, history.store).checkpoint
    assert read_on(history, checkpoint)
    assert [read_on(history, strange) for strange in ("", "[]", "7", '[{}, 1, ""]')] == [None] * 4
    if kind is Opencode:
        edit = "UPDATE part SET data = replace(data, 'Answer 1', 'Answer 0'), time_updated = ? WHERE data LIKE ?"
        history.sql(edit, history.now(), "%Answer 1.%")
    else:
        history.path.write_text(history.path.read_text().replace("Answer 1.", "Answer 0."))
    history.talk()
    assert read_on(history, checkpoint) is None
