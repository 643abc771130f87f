"""Find the live branch of records that name their parents."""

from palace_wrappers.parsing.conversation import Draft


class Tree:
    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.headless = False  # the live branch leads back to a record that the file lacks
        self._parents: list[str] = []
        self._drafts: dict[int, Draft] = {}
        self._first_child: dict[str, int] = {}

    def link(self, node: str, parent: str) -> bool:
        """Add a record, unless it is a repeat. A root's parent is empty."""
        if node in self.places:
            return False
        self.places[node] = len(self._parents)
        self._first_child.setdefault(parent, len(self._parents))
        self._parents.append(parent)
        return True

    def hold(self, node: str, draft: Draft) -> None:
        """Several records may hold the same turn."""
        self._drafts[self.places[node]] = draft

    def branch(self, leaf: str = "") -> tuple[list[Draft], bool]:
        """The turns from the root to `leaf`, or to the last record, and whether any speech is left out."""
        path: dict[int, None] = {}
        place = earliest = self.places.get(leaf, len(self._parents) - 1)
        while place >= 0:
            path[place] = None
            earliest = min(earliest, place)
            if not (parent := self._parents[place]):
                break
            if parent in self.places and self.places[parent] not in path:
                place = self.places[parent]
            else:
                # The parent was on a damaged line, or the links loop: go on from the record before the gap.
                place = min(earliest, self._first_child[parent]) - 1
        self.headless = place < 0
        live = dict.fromkeys(self._drafts[place] for place in reversed(path) if place in self._drafts)
        return list(live), any(draft.text and draft not in live for draft in self._drafts.values())
