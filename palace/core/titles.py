"""A title for a session, from what the person asked and not from what their client put around it."""

import re
import textwrap
from collections.abc import Iterable
from itertools import islice

WIDTH = 60
PROMPTS = 5  # that are looked at
ENOUGH_WORDS, ENOUGH_CHARS = 3, 16  # either will do, since some languages have no spaces

# What Claude Code and Codex send ahead of a plan that the person has accepted.
PLAN = re.compile(r"\s*(?:please )?implement (?:the following|this) plan\b:?", re.IGNORECASE)
_HEADING = re.compile(r"^#+ +(?:plan: *)?(.+)", re.IGNORECASE | re.MULTILINE)
# A pasted image, or a file dragged into the terminal.
_ATTACHMENTS = re.compile(r"""(?:\s*(?:\[Image[^\]\n]*\]|'/[^'\n]+'|"/[^"\n]+"))+""")


def from_prompts(prompts: Iterable[str]) -> str:
    """The first that says enough to be told by, which "hi" and "/model" do not."""
    asks = [ask for prompt in islice(prompts, PROMPTS) if (ask := _ask(prompt[:2000]))]
    telling = (ask for ask in asks if len(ask.split()) >= ENOUGH_WORDS or len(ask) >= ENOUGH_CHARS)
    return next(telling, asks[0] if asks else "")


def _ask(prompt: str) -> str:
    if plan := PLAN.match(prompt):
        prompt = prompt[plan.end() :]
    if attached := _ATTACHMENTS.match(prompt):
        prompt = prompt[attached.end() :]
    if heading := _HEADING.match(prompt.lstrip()):
        prompt = heading[1]
    title = textwrap.shorten(prompt[:400], WIDTH, placeholder="…")
    return title if title != "…" else prompt.strip()[: WIDTH - 1].split()[0] + "…"  # one long word
