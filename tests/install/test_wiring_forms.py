"""Every form that a `Wiring` can take, on agents made up for the purpose."""

import json
from pathlib import Path

import pytest
import yaml as pyyaml
from hypothesis import given
from hypothesis import strategies as st

from palace.install.setup import jsonc, set_up, wiring, yaml
from palace_wrappers.wiring import Hooks, Server, Wiring, launch, save_commands

PROGRAM = "/opt/it's: #1 é/palace"


@pytest.fixture
def declare(monkeypatch, home):
    def declare(program=PROGRAM, files=("config.yaml",), section=("servers",), feed=None, **form):
        servers = tuple(Server((home / name,), section, launch([program]), {"on": True}, **form) for name in files)
        agent = Wiring(folders=(home,), servers=servers, feed=feed)
        monkeypatch.setattr("palace.install.setup.all_wirings", lambda: {"new": agent})

    return declare


def run(**options):
    [outcome] = set_up(["new"], **options)
    assert outcome.error == ""
    return outcome


MAPS = [
    "",
    "# only a comment",
    "model: x",
    "servers:\n",
    "servers:   # none yet\nmodel: x\n",
    "servers: {}\n",
    "servers: {a: {command: a}, }  # inline\n",
    "---\nservers:\n    # the first\n    a:\n        args:\n        - x  # why\n\n# about the model\nmodel: x\n",
    "base: &base\n  on: true\nservers:\n  a: *base\n",
    "servers:\n  a:\n    about: |\n      two\n      lines\n\nmodel: x\n",
    "{servers: {a: 1}}",
]
LISTS = [
    "name: mine\n",
    "servers:\n",
    "servers: []\n",
    "servers: [{name: a}]\n",
    "servers:\n- name: a  # why\n# the end\n",
    "servers:\n  -\n    name: a\n  - uses: someone/block\nmodel: x",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text, listed", [*((text, False) for text in MAPS), *((text, True) for text in LISTS)])
def test_yaml_gains_one_entry_follows_a_move_and_is_restored(text, listed, newline, declare):
    path, original = Path("config.yaml"), text.replace("\n", newline).encode()
    path.write_bytes(original)
    for program in ("/old/palace", PROGRAM):
        declare(program, listed=listed)
        assert wiring()[0].state != "wired"
        run()
        assert wiring()[0].state == "wired"

    expected, entry = pyyaml.safe_load(text) or {}, {"command": PROGRAM, "args": ["mcp"], "on": True}
    if listed:
        expected["servers"] = [*(expected.get("servers") or []), {"name": "palace", **entry}]
    else:
        expected["servers"] = {**(expected.get("servers") or {}), "palace": entry}
    assert pyyaml.safe_load(path.read_bytes()) == expected
    run(remove=True)
    assert path.read_bytes() == original


def test_an_entry_is_removed_after_the_agent_rewrote_its_yaml_around_it(declare):
    declare(listed=True)
    run()
    settings = pyyaml.safe_load(Path("config.yaml").read_text())
    settings["servers"].append({"name": "later"})
    Path("config.yaml").write_text(pyyaml.safe_dump(settings))
    run(remove=True)
    assert Path("config.yaml").read_text() == "servers:\n- name: later\n"


@pytest.mark.parametrize(
    "text, cause",
    [("a: [", "line 1"), ("servers: 3\n", "`servers`"), ("base: &base {a: 1}\nservers: *base\n", "Cannot change")],
)
def test_yaml_that_cannot_be_edited_is_left_and_the_cause_named(text, cause, declare):
    Path("config.yaml").write_text(text)
    declare()
    [outcome] = set_up()
    assert cause in outcome.error and "config.yaml" in outcome.error
    assert Path("config.yaml").read_text() == text


def test_the_users_own_entry_in_a_list_is_kept(declare):
    Path("config.yaml").write_text(text := "servers:\n- name: palace\n  command: mine\n")
    declare(listed=True)
    assert run().kept and run(remove=True).kept
    assert Path("config.yaml").read_text() == text


@pytest.mark.parametrize("section", [("mcp", "servers"), ("amp.mcpServers",)])
def test_several_files_of_any_format_are_made_and_taken_away(section, declare):
    readers = {"a/mcp.json": json.loads, "b/config.yml": pyyaml.safe_load}
    declare(files=tuple(readers), section=section)
    run()
    for name, read in readers.items():
        found = read(Path(name).read_text())
        for key in section:
            found = found[key]
        assert found["palace"]["command"] == PROGRAM
    run(remove=True)
    assert not Path("a").exists() and not Path("b").exists()


def test_a_new_file_starts_with_what_its_agent_requires(declare, home):
    hooks = Hooks(home / "hooks.json", save_commands(["palace"], "stop"), 5, flat=True, new_file='{"version": 1}\n')
    declare(feed=hooks, listed=True, new_file="schema: v1\n")
    run()
    handler = {"type": "command", "command": "palace hook save", "timeout": 5}
    assert json.loads(hooks.file.read_text()) == {"version": 1, "hooks": {"stop": [handler]}}
    assert Path("config.yaml").read_text().startswith("schema: v1\nservers:\n- name: palace\n")
    assert not run().changes
    run(remove=True)
    assert not hooks.file.exists() and not Path("config.yaml").exists()


def test_json5_names_and_quotes(declare):
    path = Path("agent.json")
    path.write_text(text := """{\n  $name: 'it\\'s "// mine"',\n  mcp: { servers: { 'a-b': {} } },\n}\n""")
    declare(files=(path.name,), section=("mcp", "servers"))
    run()
    settings = jsonc.read(path.read_text())
    assert settings["$name"] == 'it\'s "// mine"'
    assert list(settings["mcp"]["servers"]) == ["a-b", "palace"]
    run(remove=True)
    assert path.read_text() == text


WORDS = st.text("a:#-é '\n", max_size=3)
VALUES = st.recursive(
    st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner, max_size=2),
    max_leaves=5,
)


@given(st.lists(VALUES, max_size=2), VALUES, st.sampled_from([True, False, None]), st.sampled_from([2, 4]))
def test_yaml_drop_undoes_put(items, value, flow, indent):
    document = {"list": items, "map": dict(zip("ab", items, strict=False)), "z": 1}
    text = pyyaml.safe_dump(json.loads(json.dumps(document)), default_flow_style=flow, indent=indent)
    for section, key in (("list", len(items)), ("map", "new")):
        added = yaml.put(text, (section, key), value)
        assert pyyaml.safe_load(added)[section][key] == value
        assert yaml.drop(added, (section, key)) == text
