"""What a run did with each source."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

# When a session is met twice, as with a copied transcript, the earlier of these is the one that counts.
Status = Literal["new", "changed", "removed", "unchanged", "failed", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Outcome(NamedTuple):
    status: Status
    label: str
    why: str = ""
    characters: int = 0


@dataclass
class Report:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    embedded: int = 0  # texts that went through the model
    interrupted: bool = False

    def note(self, key: str, outcome: Outcome) -> None:
        known = self.outcomes.get(key)
        if known is None or STATUSES.index(outcome.status) < STATUSES.index(known.status):
            self.outcomes[key] = outcome

    def fail(self, label: str, why: str) -> None:
        self.note(f"{label}{why}", Outcome("failed", label, why))

    def having(self, *statuses: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status in statuses]

    @property
    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = {status: len(self.having(status)) for status in STATUSES}
        return counts | {"embedded": self.embedded}

    @property
    def failures(self) -> list[str]:
        return [
            f"{why.rstrip('.')}." if label in why else f"Cannot read {label}: {why.rstrip('.')}."
            for _, label, why, _ in self.having("failed")
        ]
