"""One run of a wrapper: decide what each source needs, stage it, then mine what was staged.

A dry run takes the same decisions and stops short of every write.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from palace.core import paths
from palace.core.config import Config
from palace.core.errors import CatalogDamaged, PalaceError, Warn
from palace.core.progress import Progress
from palace.core.projects import Projects
from palace.core.records import Source, digest, source_key
from palace.ingest import stage
from palace.ingest.report import Outcome, Report, Status
from palace.store import sources
from palace.store.blocks import Blocklist
from palace.store.catalog import Catalog

if TYPE_CHECKING:
    from palace.ingest.miner import Miner


class Seen(NamedTuple):
    """A row of `inputs`: what a place held when it was last read."""

    place: str
    stamp: str
    key: str = ""
    digest: str = ""
    label: str = ""
    time: float = 0
    messages: int = 0
    parent: str = ""
    skipped: str = ""  # a reason that holds for as long as the stamp does


class _Job(NamedTuple):
    path: Path
    outcome: Outcome
    seen: list[Seen]


class Feed:
    def __init__(self, catalog: Catalog, config: Config, warn: Warn, progress: Progress) -> None:
        self.config, self.warn, self.progress = config, warn, progress
        self.report = Report()
        self.dry_run = not catalog.writable
        self.machine: str = catalog.meta("machine") or ""
        self._catalog, self._stage = catalog, paths.stage_dir()
        self._blocklist = Blocklist(catalog)
        self._jobs: dict[str, _Job] = {}
        self._writes: list[Callable[[], object]] = []
        self._gone: list[sources.Row] = []

    @cached_property
    def projects(self) -> Projects:
        return Projects(sources.project_names(self._catalog))

    def stamp(self, *parts: object) -> str:
        """Whatever can change the staged form of a source belongs in its stamp."""
        return digest(self._settings, repr(parts))

    @cached_property
    def _settings(self) -> str:
        return repr((self.config.redact, self.config.redact_patterns, self.config.rooms, self.config.exclude_folders))

    def recall(self, place: str, stamp: str) -> Seen | None:
        rows = self._catalog.rows("SELECT * FROM inputs WHERE place = ? AND stamp = ?", place, stamp)
        return Seen(*rows[0]) if rows else None

    def settled(self, seen: Seen) -> bool:
        """Count a source that needs no reading, and say whether this was one."""
        staged = self._catalog.value("SELECT staged FROM sources WHERE key = ?", seen.key)
        if not seen.skipped and not (staged and os.path.exists(staged)):  # noqa: PTH110 (a hot loop)
            return False
        self.report.note(seen.key, Outcome("skipped" if seen.skipped else "unchanged", seen.label, seen.skipped))
        return True

    def holds(self, key: str) -> bool:
        return key in self._jobs or bool(self._catalog.value("SELECT 1 FROM sources WHERE key = ?", key))

    def met(self, key: str) -> bool:
        return key in self._jobs or key in self.report.outcomes

    def filed(self, key: str) -> sources.Row | None:
        return sources.by_key(self._catalog, key)

    def record(self, row: sources.Row) -> Source:
        return sources.record(self._catalog, row)

    def docs_under(self, folder: Path) -> list[sources.Row]:
        """This machine's alone."""
        rows = sources.docs_under(self._catalog, folder)
        return [row for row in rows if row.key == source_key("doc", row.name, "", self.machine)]

    def skip(self, label: str, why: str, seen: Seen | None = None, *, store: bool = True) -> None:
        self.report.note(seen.key if seen else label, Outcome("skipped", label, why))
        if seen and store:
            self._writes.append(partial(self._catalog.put, "inputs", [seen]))

    def remove(self, row: sources.Row) -> None:
        self._gone += sources.select(self._catalog, "key = ? OR copy_of = ?", row.key, row.name)

    @contextmanager
    def guarded(self, label: str) -> Iterator[None]:
        """One bad source never stops the others."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CatalogDamaged) or type(error).__module__ == "sqlite3":
                raise
            if isinstance(error, OSError):
                why = f"{error.strerror or error} ({error.filename}). Check its permissions and its disk"
            else:
                why = str(error) if isinstance(error, PalaceError) else f"it has an unexpected shape ({error!r})"
            self.report.fail(label, why)

    def routines(self, prefix: str) -> dict[str, Any]:
        """How each store and folder was last mined, for `palace update`."""
        rows = self._catalog.rows("SELECT * FROM routines ORDER BY name")
        return {name.removeprefix(prefix): json.loads(text) for name, text in rows if name.startswith(prefix)}

    def remember(self, name: str, options: dict[str, object], label: str) -> None:
        """It is written at once, so that `update` finishes an interrupted run."""
        before = json.loads(self._catalog.value("SELECT options FROM routines WHERE name = ?", name) or "null")
        if dropped := [f"--{option.replace('_', '-')}" for option in before or () if option not in options]:
            self.warn(f"{label} was last mined with {' and '.join(dropped)}, which this run drops.")
        if not self.dry_run and json.dumps(before) != json.dumps(options):
            self._catalog.put("routines", [(name, json.dumps(options))])

    def drop_routine(self, name: str) -> None:
        if not self.dry_run:
            self._catalog.run("DELETE FROM routines WHERE name = ?", name)

    def clean(self, source: Source) -> Source | None:
        """The source as it may be written, or None if all of it was forgotten."""
        from palace.ingest.scrub import scrub

        # Before redaction too: a rule added since would change a forgotten line past recognition.
        left = self._blocklist.apply(source)
        return left and self._blocklist.apply(scrub(left, self.config))

    def offer(self, source: Source, seen: Seen, label: str) -> None:
        """Stage a source that `clean` has passed."""
        if why := self._kept_instead(source, seen):
            if (fork := self._own_ending(source)) is None:
                self.skip(label, why, seen._replace(skipped=why))
                return
            source, seen = fork, seen._replace(key=fork.key)
        seen = seen._replace(digest=sources.content_digest(source))
        path = self._stage / stage.name_for(source)
        if not self.dry_run:
            stage.write(self._stage, source)
        self._plan(source, path, label, [seen])

    def offer_staged(self, path: Path) -> None:
        """A file that something else has staged."""
        known = sources.select(self._catalog, "staged = ? AND staged_stamp = ?", str(path), stage.stamp(path))
        if known:
            self.report.note(known[0].key, Outcome("unchanged", str(path)))
        elif (source := self.clean(stage.read(path))) is None:
            self.skip(str(path), "forgotten")
        elif why := self._kept_instead(source, Seen(str(path), "")):
            self.skip(str(path), why)
        else:
            self._plan(source, path, str(path), [])

    def mine(self, open_miner: Callable[[], "Miner"]) -> None:
        if self.dry_run:
            for key, job in self._jobs.items():
                self.report.note(key, job.outcome)
        else:
            if self._writes:
                with self._catalog.transaction():
                    for write in self._writes:
                        write()
            self._mine_jobs(open_miner() if self._jobs else nullcontext())
        # Removals come last, so that a renamed doc finds its vectors still there.
        for row in self._gone:
            if not self.dry_run:
                with self._catalog.transaction():
                    self._unstage(row.staged)
                    sources.retire(self._catalog, row.key, sources.next_revision(row.revision))
            self.report.note(row.key, Outcome("removed", row.name))

    def _kept_instead(self, source: Source, seen: Seen) -> str:
        """Sessions are an archive: why what is filed stays, if it does."""
        stored = self.filed(source.key)
        if source.kind != "session" or not (stored or source.key in self._jobs):
            return ""
        if not source.turns and not source.undone:
            return "emptied by its agent, and kept here"
        if stored and stored.digest == sources.content_digest(source) and source.key not in self._jobs:
            return ""
        if source.key in self._jobs and not self.dry_run:
            held = stage.read(self._jobs[source.key].path)
        elif stored:
            held = self.record(stored)
        else:
            return ""
        if source.time >= held.time or (sources.continues(source, held) and not held.undone):
            return ""
        last_from_here = self._catalog.value("SELECT digest FROM inputs WHERE place = ?", seen.place)
        same_place = last_from_here == sources.content_digest(held)
        if same_place and (source.undone or not sources.continues(held, source)):
            return ""
        return "shorter or older than the copy that is filed"

    def _own_ending(self, source: Source) -> Source | None:
        """What was said here alone, in a session whose later copy came from another machine."""
        stored = self.filed(source.key)
        if stored is None or stored.author == self.machine:
            return None
        held = self.record(stored)
        return None if held.undone else sources.branch(source, held, self.machine)

    def _plan(self, source: Source, path: Path, label: str, seen: list[Seen]) -> None:
        stored = self.filed(source.key)
        status: Status = "new" if not stored else "changed"
        if stored and stored.digest == sources.content_digest(source):
            status = "unchanged"
        size = len(source.text) + sum(len(turn.text) for turn in source.turns)
        earlier = self._jobs.pop(source.key, None)
        job = _Job(path, Outcome(status, label, characters=size), [*(earlier.seen if earlier else []), *seen])
        if stored and status == "unchanged" and stored.time == source.time.timestamp():
            self._writes.append(partial(self._landed, source.key, job))
            self.report.note(source.key, job.outcome)
        else:
            self._jobs[source.key] = job

    def _mine_jobs(self, opened: "AbstractContextManager[Miner | None]") -> None:
        done, total = 0, sum(job.outcome.characters for job in self._jobs.values())
        miner = None
        try:
            with opened as miner:
                for key, job in self._jobs.items():
                    source = None
                    with self.guarded(job.outcome.label):
                        # A file that no wrapper has just staged may hold anything.
                        source = stage.read(job.path) if job.seen else self.clean(stage.read(job.path))
                    if miner and source:
                        advance = partial(self._advance, done, job.outcome.characters, total)
                        advance(0)
                        miner.add(source, then=partial(self._landed, key, job), progress=advance)
                    done += job.outcome.characters
        finally:
            self.report.embedded += miner.embedded if miner else 0

    def _advance(self, done: int, size: int, total: int, share: float) -> None:
        self.progress("Filing", done + share * size, total)

    def _landed(self, key: str, job: _Job) -> None:
        before = self._catalog.value("SELECT staged FROM sources WHERE key = ?", key)
        if before != str(job.path):
            self._unstage(before)
        stamp = stage.stamp(job.path) if job.path.exists() else ""
        self._catalog.run("UPDATE sources SET staged = ?, staged_stamp = ? WHERE key = ?", str(job.path), stamp, key)
        self._catalog.put("inputs", job.seen)
        self.report.note(key, job.outcome)

    def _unstage(self, path: str) -> None:
        """`palace mine` can be given a folder of the user's own, which is never written to."""
        if path and Path(path).is_relative_to(self._stage):
            Path(path).unlink(missing_ok=True)
