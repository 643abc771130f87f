"""Decide what to change for one agent.

An entry is palace's when it is what palace would write now, or what the ledger says it wrote once.
Anything else under the same name is the user's, and is left as it is.
"""

from collections.abc import Iterator
from pathlib import Path

from palace.core.paths import shipped
from palace.install.setup.draft import Draft, Settings
from palace_wrappers.wiring import Hooks, Server, Wiring


class Plan:
    def __init__(self, agent: Wiring, *, remove: bool, skills: bool = True) -> None:
        self.draft, self.remove = Draft(), remove
        self.kept: list[str] = []
        self._server(agent.server)
        if isinstance(agent.feed, Hooks):
            self._hooks(agent.feed)
        elif self._is_ours(agent.feed.file, agent.feed.text.encode()):
            self._file(agent.feed.file, agent.feed.text.encode())
        else:
            self.kept.append(str(agent.feed.file))
        if skills:
            self._skills(agent.skills.resolve())

    def _note(self, path: Path, value: object) -> None:
        if self.remove:
            self.draft.released.add(path)
        else:
            self.draft.claim(path, value)

    def _server(self, server: Server) -> None:
        paths = [path for path in server.files if path.exists()] or [server.files[-1]]
        files = [Settings(self.draft, path) for path in paths]
        sections = [(server.section,), *([(server.section, server.subsection)] if server.subsection else [])]
        places = [(file, (*section, "palace")) for file in files for section in sections]
        taken = [(file, keys) for file, keys in places if "palace" in (file.get(keys[:-1], dict) or {})]
        settings, keys = (taken or places)[0]
        if not taken:
            if not self.remove:
                settings.put(keys, server.launch | server.options)
        else:
            entry = settings.get(keys)
            launch = {key: entry.get(key) for key in server.launch} if isinstance(entry, dict) else None
            if launch != server.launch and not self.draft.owns(settings.path, launch):
                self.kept.append(f"server `palace` in {settings.path}")
                return
            if self.remove:
                settings.drop(keys)
            else:
                for key, value in server.launch.items():
                    if entry[key] != value:
                        settings.put((*keys, key), value)
        self._note(settings.path, server.launch)

    def _hooks(self, hooks: Hooks) -> None:
        settings = Settings(self.draft, hooks.file)
        settings.get(("hooks",), dict)
        for event, command in hooks.commands.items():
            groups = settings.get(("hooks", event), list) or []
            ours = [
                (("hooks", event, group, "hooks", index), found)
                for group, index, found in _commands(groups)
                if found == command or self.draft.owns(hooks.file, found)
            ]
            for keys, found in reversed(ours):
                if self.remove:
                    settings.drop(keys if len(settings.get(keys[:-1])) > 1 else keys[:-2])
                elif found != command:
                    settings.put((*keys, "command"), command)
            if not ours and not self.remove:
                # Last, because Codex knows which hooks are trusted by their position.
                handler = {"type": "command", "command": command, "timeout": hooks.timeout}
                settings.put(("hooks", event, len(groups)), {"hooks": [handler]})
            self._note(hooks.file, command)

    def _skills(self, folder: Path) -> None:
        source = shipped("skills").resolve()
        wanted: dict[Path, bytes | None] = {
            # What an older release installed goes, unless this one has it too.
            path: None
            for path in map(Path, self.draft.ledger.written)
            if path.is_relative_to(folder)
        }
        for path in sorted(source.glob("*/**/*")):
            if path.is_file():
                wanted[folder / path.relative_to(source)] = path.read_bytes()
        for name in sorted({path.relative_to(folder).parts[0] for path in wanted}):
            skill = folder / name
            files = {path: data for path, data in wanted.items() if path.is_relative_to(skill)}
            linked = skill.is_symlink() or folder == source
            if linked or not all(self._is_ours(path, data) for path, data in files.items()):
                self.kept.append(str(skill))
                continue
            for path, data in files.items():
                self._file(path, data)

    def _is_ours(self, path: Path, data: bytes | None) -> bool:
        if path.is_symlink():
            return False
        found = self.draft.read(path)
        return found in (None, data) or self.draft.owns(path, found)

    def _file(self, path: Path, data: bytes | None) -> None:
        self.draft.write(path, None if self.remove else data)
        if data is None:
            self.draft.released.add(path)
        else:
            self._note(path, data)


def _commands(groups: list[object]) -> Iterator[tuple[int, int, object]]:
    """Each handler's command with its place. Shapes that we do not know are not ours."""
    for number, group in enumerate(groups):
        match group:
            case {"hooks": list(handlers)}:
                for index, handler in enumerate(handlers):
                    if isinstance(handler, dict):
                        yield number, index, handler.get("command")
