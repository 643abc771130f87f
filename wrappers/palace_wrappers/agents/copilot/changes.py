"""Replay the log of changes in which VS Code keeps a chat."""

from typing import Any

from palace_wrappers.parsing.shapes import Row

_WHOLE, _SET, _PUSH, _DELETE = range(4)


class ChangeLog:
    def __init__(self) -> None:
        self.chat: Row = {"requests": []}
        self.cut: list[Row] = []  # requests that an undo, an edit or a retry took off the list

    def take(self, change: Row) -> bool:
        kind = change["kind"]
        if kind == _WHOLE:
            self.chat = dict(change["v"]) | {"requests": list(change["v"]["requests"])}
        elif kind in (_SET, _PUSH, _DELETE):
            self._apply(kind, change["k"], change)
        else:
            return False
        return True

    def _apply(self, kind: int, path: list[Any], change: Row) -> None:
        if path[0] not in ("requests", "customTitle"):
            return  # unsent drafts, queued prompts and the state of the window
        requests = self.chat["requests"]
        if path[:2] == ["requests", len(requests)]:
            requests.append({})  # the line that added it is damaged, and later changes count on its place
        owner: Any = self.chat
        for key in path[:-1]:
            owner = owner[key]
        if kind == _PUSH:
            items = owner.get(path[-1]) or []
            start = change.get("i", len(items))
            if items is requests:
                self.cut += items[start:]
            items[start:] = change.get("v") or []
            owner[path[-1]] = items
        elif path == ["requests"]:
            self.chat["requests"] = list(change["v"])
            self.cut += requests
        else:
            owner[path[-1]] = change.get("v")
