"""Edit TOML, with the same three functions as `jsonc`.

Whole tables are added and removed as text: to tomlkit, a comment above a table belongs to the table
before it, and would go when that one does.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from palace.install.setup.jsonc import Keys

read = tomllib.loads


def _parent(document: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        document = document[key]
    return document


def put(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    parent = _parent(document, keys)
    if isinstance(parent, InlineTable) or not isinstance(value, dict):
        parent[keys[-1]] = value
        return tomlkit.dumps(document)
    for key in reversed(keys):
        value = {key: value}
    table = tomlkit.dumps(value)
    if text:  # the file ends as it did, with a line break or without
        table = "\n" + table if text.endswith("\n") else "\n\n" + table.rstrip()
    return text + (table.replace("\n", "\r\n") if "\r\n" in text else table)


def drop(text: str, keys: Keys) -> str:
    expected = read(text)
    del _parent(expected, keys)[keys[-1]]

    # The table and its sub-tables, each from the blank line above it to its last setting.
    header = rf"(?:^\r?\n)?^\[{re.escape('.'.join(map(str, keys)))}[\].].*\n?"
    setting = r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s\[#].*\n?"
    spliced = re.sub(f"{header}(?:{setting})*", "", text, flags=re.MULTILINE)
    with suppress(tomllib.TOMLDecodeError):
        # A table that was only implied by this one's header goes with it.
        if {keys[0]: {}} | read(spliced) == expected:
            return spliced if text.endswith("\n") else spliced.removesuffix("\n").removesuffix("\r")

    document = tomlkit.parse(text)  # it was rewritten inline, or with dotted keys
    del _parent(document, keys)[keys[-1]]
    return tomlkit.dumps(document)
