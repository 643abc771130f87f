"""What a session is called when its agent gave it no title of its own."""

import pytest

from palace.core.records import Source, Turn
from support import MARCH


def heading(*prompts, title=""):
    turns = tuple(Turn("user", MARCH, prompt) for prompt in prompts)
    return Source("session", "a", "wing", "room", MARCH, title=title, turns=turns).heading


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (["Implement the following plan:\n\n# Plan: Retry the upload\n\n## Why"], "Retry the upload"),
        (["PLEASE IMPLEMENT THIS PLAN:\nRetry the upload twice"], "Retry the upload twice"),
        (["/model", "hi", "why is the cart slow?"], "why is the cart slow?"),
        (["[Image #1] '/tmp/Screenshot 1.png' this button is cut off"], "this button is cut off"),
        (["hi", "ok"], "hi"),
        (["税" * 100], "税" * 59 + "…"),
        (["Implement the following plan:"], "Implement the following plan:"),
    ],
)
def test_it_is_what_was_asked(prompts, expected):
    assert heading(*prompts) == expected


def test_the_agents_title_stands_unless_it_is_the_preamble():
    assert heading("Fix the cart please", title="Cart latency") == "Cart latency"
    assert (
        heading("Implement the following plan:\n# Cache carts", title="Implement the following plan") == "Cache carts"
    )
