"""Hostile input, in a process that is killed if it takes much memory or CPU time."""

import json
import subprocess
import sys
import zipfile

import pytest
import zstandard

from linear import assert_linear
from palace.core.limits import MB, RECORD_BYTES
from palace_wrappers.agents.codex.tool_work import Script
from palace_wrappers.parsing.frames import without_citations, without_tags
from palace_wrappers.parsing.shapes import without
from palace_wrappers.parsing.speech import answered
from palace_wrappers.parsing.tools import tool_call
from reading import chatgpt_chat, claude_row

CAPS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
if sys.platform == "linux":  # macOS has no such limit
    resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20, 400 * 2**20))
"""
READ = """
from pathlib import Path
from palace.core.errors import SourceError
from palace_wrappers.agents import spec
try:
    for entry in spec(sys.argv[1]).entries(Path(sys.argv[2]), print):
        try:
            print("turns:", sum(not turn.undone for turn in entry.read().turns))
        except SourceError as error:
            print(error)
except SourceError as error:
    print(error)
"""


def capped(code, *arguments):
    result = subprocess.run([sys.executable, "-c", CAPS + code, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def with_a_hole(path, before, after):
    """Four times the limit of NULs, which take no room on disk."""
    with path.open("wb") as file:
        file.write(before.encode())
        file.seek(4 * RECORD_BYTES)
        file.write(after.encode())
    return path


def test_an_oversize_line_costs_that_line(tmp_path):
    first, last = (json.dumps(claude_row(*link, "user", "Hello")) for link in [("a", None), ("c", "b")])
    output = capped(READ, "claude-code", with_a_hole(tmp_path / "s.jsonl", first + '\n{"x": "', '"}\n' + last))
    assert "line 2 was skipped, because it is longer than 128 MB" in output
    assert "turns: 2" in output


def test_an_oversize_conversation_costs_that_conversation(tmp_path):
    path = with_a_hole(tmp_path / "conversations.json", '[{"x": "', f'"}}, {json.dumps(chatgpt_chat())}]')
    output = capped(READ, "chatgpt", path)
    assert "longer than 128 MB" in output
    assert "turns: 2" in output


def test_an_oversize_document_is_refused(tmp_path):
    assert "longer than 128 MB" in capped(READ, "gemini", with_a_hole(tmp_path / "s.json", '{"x": "', '"}'))


def test_endless_nesting_is_refused(tmp_path):
    (tmp_path / "deep.jsonl").write_bytes(b"[" * 20 * MB + b"]" * 20 * MB)
    for agent in ("pi", "claude-ai"):
        assert "nested more than 200" in capped(READ, agent, tmp_path / "deep.jsonl")


def test_a_zip_bomb_is_refused(tmp_path):
    for method, size, refusal in [
        (zipfile.ZIP_DEFLATED, 70 * MB, "unpacks to more"),
        (zipfile.ZIP_BZIP2, 9, "unusual"),
    ]:
        with zipfile.ZipFile(tmp_path / "export.zip", "w", method) as archive:
            archive.writestr("conversations.json", b" " * size)
        assert refusal in capped(READ, "chatgpt", tmp_path / "export.zip")


def test_a_zstd_bomb_is_refused(tmp_path):
    (tmp_path / "bomb.jsonl.zst").write_bytes(zstandard.compress(b"x" * 8 * MB) * 500)
    assert "unpacks to more" in capped(READ, "codex", tmp_path / "bomb.jsonl.zst")


@pytest.mark.parametrize("start", ["", "cat ", "cd ", "palace ", "*** Add File: "])
def test_hostile_text_takes_linear_time(start):
    def read(text):
        tool = tool_call("bash", text + ";", text)
        assert len(tool.command + tool.output) < 25_000 and len(without(text, "t")) <= len(text)

    units = (" ", " -a", "  -a", "'", "a" * 1999 + " ", "\x1b[1", "error 1\n", "/palace --palace=", "<t>", "</t>")
    for unit in units:
        assert_linear(read, lambda size, unit=unit: start + unit * (size // len(unit)), size=300_000)


@pytest.mark.parametrize("unit", ["【", "【†", "\ue200", "<t ", "tools.a(", 'id: "', "id  ", '"q"="', "user wrote"])
def test_hostile_frames_and_scripts_take_linear_time(unit):
    def read(text):
        assert len(without_tags(without_citations(text), "t")) <= len(text)
        assert len(answered("question", {"question": "q"}, text)) < len(text) + 10
        assert Script(None, f"tools.request_user_input({text}").questions_shown() == ""

    assert_linear(read, lambda size: unit * (size // len(unit)), size=100_000)
