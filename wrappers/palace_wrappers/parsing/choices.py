"""A question that an agent put to the person through a tool, as they saw it."""

from palace_wrappers.parsing.shapes import string


def with_choices(question: object, choices: object) -> str:
    """Each choice is its text, or an object with a `label` or an `answer`."""
    offered = choices if isinstance(choices, list) else []
    labels = (choice.get("label") or choice.get("answer") if isinstance(choice, dict) else choice for choice in offered)
    return "\n".join([string(question), *(f"- {label}" for label in labels if label)])
