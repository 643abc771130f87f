"""How long work tells a front where it stands."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]  # the step, how much is done, and of how much


def silent(step: str, done: float, total: float | None) -> None:
    """For callers with nobody to tell."""
