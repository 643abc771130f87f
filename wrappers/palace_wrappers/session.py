"""palace-session: find the agents' sessions and stage those that changed."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import msgspec

from palace.core.config import SESSIONS_WING, choose_room
from palace.core.errors import PalaceError, SourceError, UsageError
from palace.core.records import Source, source_key
from palace.core.text import storable
from palace.ingest.feed import Feed, Seen
from palace_wrappers.agents import LOCAL_AGENTS, WEB_AGENTS, spec
from palace_wrappers.spec import Entry, Session

ROUTINE = "sessions:"
EMPTY = "empty"


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    wing: str = ""
    since: float | None = None
    min_messages: int = 3
    session: str = ""


def stage_sessions(feed: Feed, agents: Sequence[str], path: Path | None, options: Options) -> None:
    if path and len(agents) != 1:
        raise UsageError("--path needs exactly one --agent, to say whose format it is.")
    if web := [agent for agent in agents if agent in WEB_AGENTS and not path]:
        raise UsageError(f"{web[0]} keeps nothing on this machine. Name its export with --path.")
    stores = {agent: [path] if path else spec(agent).stores() for agent in agents or LOCAL_AGENTS}
    if not any(stores.values()):
        sought = "Found no sessions of " + ", ".join(stores)
        remedy = "If they are in another place, name it with --db, or with --agent and --path."
        if agents or options.session:
            raise PalaceError(f"{sought}. {remedy}")
        feed.warn(f"{sought}. {remedy}")
    stagers = {agent: _Stager(feed, agent, options) for agent in stores}
    readable = [stagers[agent].stage(found) for agent, found in stores.items()]
    if any(stores.values()) and not any(readable):
        raise SourceError(" ".join(feed.report.failures))
    if options.session:
        keys = [source_key("session", options.session, agent) for agent in stores]
        if not feed.report.failures and not any(feed.met(key) for key in keys):
            raise PalaceError(f"No session has the id {options.session}. `palace-session --dry-run` lists them.")
        return
    for agent in stores:
        # A place that gave nothing but errors is likely another agent's, and would fail every update.
        mistaken = path and feed.report.failures and not stagers[agent].understood
        if agent in LOCAL_AGENTS and not mistaken:
            feed.remember(f"{ROUTINE}{agent}:{path or ''}", msgspec.to_builtins(options), agent)


def stage_remembered(feed: Feed) -> None:
    """Every agent on the machine and every other place mined before, each with its last options."""
    routines: dict[str, object] = {f"{agent}:": {} for agent in LOCAL_AGENTS} | feed.routines(ROUTINE)
    for name, options in routines.items():
        agent, _, path = name.partition(":")
        if path and not Path(path).exists():
            feed.skip(path, "no longer there, and its sessions are kept")
        else:
            stores = [Path(path)] if path else spec(agent).stores()
            _Stager(feed, agent, msgspec.convert(options, Options)).stage(stores)


class _Stager:
    def __init__(self, feed: Feed, agent: str, options: Options) -> None:
        self._feed, self._agent, self._options = feed, agent, options
        self._wanted = source_key("session", options.session, agent) if options.session else None
        self._orphans: list[tuple[Entry, Seen]] = []
        self.understood = False  # whether any transcript has proved to be this agent's

    def stage(self, stores: Sequence[Path]) -> bool:
        """Whether any of the stores could be listed."""
        feed, listed = self._feed, False
        for store in stores:
            with feed.guarded(str(store)):
                self._orphans = []
                for count, entry in enumerate(spec(self._agent).entries(store, feed.warn)):
                    listed = True
                    with feed.guarded(entry.place):
                        self._take(entry, count)
                listed = True
                self._adopt(store)
        return listed

    def _adopt(self, store: Path) -> None:
        """A short sub-agent's session goes with its parent's, which may have been listed after it."""
        while places := {entry.place for entry, seen in self._orphans if self._feed.holds(seen.parent)}:
            self._orphans = [orphan for orphan in self._orphans if orphan[0].place not in places]
            for entry in spec(self._agent).entries(store, self._feed.warn):
                if entry.place in places:
                    with self._feed.guarded(entry.place):
                        self._take(entry, 0)

    def _take(self, entry: Entry, count: int) -> None:
        feed, options = self._feed, self._options
        place, stamp = storable(entry.place), feed.stamp(entry.stamp, self._agent, options.wing)
        if seen := feed.recall(place, stamp):
            self.understood |= seen.skipped != EMPTY
            if self._passed_over(entry, seen) or feed.settled(seen):
                return
        elif self._wanted and "#" in place and not place.endswith(options.session) and not Path(place).exists():
            return
        feed.progress(f"Reading {self._agent}", count, None)
        if (session := entry.read()) is None:
            if not self._wanted or options.session in place:
                key = self._wanted or place
                feed.skip(place, EMPTY, Seen(place, stamp, key, label=place, skipped=EMPTY))
            return
        self.understood = True
        raw = self._source(session)
        if self._wanted and raw.key != self._wanted:
            return
        excluded = any(map(feed.config.excludes, raw.places))
        source = None if excluded else feed.clean(raw)
        # A label is stored, so it quotes no text: a title may be forgotten later.
        seen = Seen(place, stamp, raw.key, label=f"{self._agent} {raw.name}", time=raw.time.timestamp())
        if source is None:
            why = "in an excluded folder" if excluded else "forgotten"
            feed.skip(seen.label, why, seen._replace(skipped=why))
            return
        parent = source_key("session", source.parent, self._agent) if source.parent else ""
        seen = seen._replace(messages=raw.messages, parent=parent)
        if not self._passed_over(entry, seen, source.heading):
            feed.offer(source, seen, f"{seen.label}  {source.heading}")

    def _passed_over(self, entry: Entry, seen: Seen, title: str | None = None) -> bool:
        """Apply the options of this run. There is a title when the session has just been read."""
        feed, options = self._feed, self._options
        if self._wanted or seen.skipped:
            return bool(self._wanted) and seen.key != self._wanted
        if options.since is not None and seen.time < options.since:
            why = "older than --since"
        elif seen.messages < options.min_messages and not feed.holds(seen.key) and not feed.holds(seen.parent):
            why = f"fewer than {options.min_messages} messages"
            self._orphans += [(entry, seen)] * bool(seen.parent)
        else:
            return False
        feed.skip(f"{seen.label}  {title or ''}".strip(), why, seen, store=title is not None)
        return True

    def _source(self, session: Session) -> Source:
        feed, name, cwd = self._feed, storable(session.id), storable(session.cwd)
        filed = feed.filed(source_key("session", name, self._agent))
        # A worktree that has been removed can no longer say whose it was.
        project, root = (filed.project, filed.root) if filed and not os.path.isdir(cwd) else feed.projects.identify(cwd)  # noqa: PTH112 (it never raises)
        turns, title = session.turns, session.title
        if filed and session.damaged:  # the beginning that the transcript has lost was filed in time
            held = feed.record(filed)
            turns = (*takewhile(lambda turn: turn.time < session.turns[0].time, held.turns), *turns)
            title = title or held.title
        prompts = "\n".join([session.title, *(turn.text for turn in turns if turn.role == "user")])
        return Source(
            kind="session",
            name=name,
            # A session stays in the wing that it was put in until another is named.
            wing=self._options.wing or (filed.wing if filed else SESSIONS_WING),
            room=choose_room(feed.config.rooms, f"{cwd}/", prompts, project or self._agent),
            time=session.updated,
            title=title,
            agent=self._agent,
            project=project,
            root=root,
            cwd=cwd,
            parent=session.parent,
            turns=turns,
            undone=session.undone,
        )
