"""Live, saved-again and damaged files."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace.core.errors import SourceError
from palace.core.limits import JSON_DEPTH, MESSAGE_CHARS
from palace.core.records import Turn
from reading import CHATS, FIXTURES, TRANSCRIPTS, claude_row, only, said, sessions, write

SAMPLES = [
    *TRANSCRIPTS.items(),
    ("claude-code", next(FIXTURES.rglob("d051*.jsonl"))),
    ("codex", next(FIXTURES.glob("codex-0.104/**/*.jsonl"))),
    ("pi", next(FIXTURES.rglob("*912a*.jsonl"))),
    ("gemini", next(FIXTURES.rglob("*3350257b.json"))),
]
# A reply in the middle of each transcript.
MIDDLE = {
    "claude-code": b"OFFSET makes Postgres",
    "codex": b"We use expand and contract",
    "pi": b"Yes. We take it from",
    "gemini": b"Add ten percent jitter",
}
each_agent = pytest.mark.parametrize("agent", TRANSCRIPTS)
each_sample = pytest.mark.parametrize(("agent", "path"), SAMPLES, ids=[path.name[-14:] for _, path in SAMPLES])


def read_bytes(agent, data, warnings=None, suffix=".jsonl"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"session-1{suffix}")
        path.write_bytes(data)
        return only(agent, path) if warnings is None else only(agent, path, warnings.append)


@each_sample
@given(st.floats(0, 1))
def test_any_cut_reads_as_its_finished_lines(agent, path, share):
    whole = path.read_bytes()
    cut = whole[: int(len(whole) * share)]
    session = read_bytes(agent, cut, suffix=path.suffix)
    if path.suffix == ".json":
        assert (session is None) == (cut != whole)
    else:
        finished = cut if whole[len(cut) :].startswith(b"\n") else cut[: cut.rfind(b"\n") + 1]
        assert session == read_bytes(agent, finished)


@each_sample
def test_a_file_saved_again_reads_the_same(agent, path):
    clean = path.read_bytes()
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n \r\n").rstrip()
    for data in (saved, clean.decode().encode("utf-16")):
        assert read_bytes(agent, data, suffix=path.suffix) == read_bytes(agent, clean, suffix=path.suffix)


@each_agent
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda line: line[:-9], "not valid JSON"),
        (lambda line: line.replace(b" ", b"\xff"), "not UTF-8"),
        (lambda line: b"[1]", "not a JSON object"),
        (lambda line: line.replace(b'"timestamp":"', b'"timestamp":"x'), "unexpected value"),
        (lambda line: b'{"x":' + b"[" * JSON_DEPTH + b"]" * JSON_DEPTH + b"," + line[1:], "nested more"),
        (lambda line: b"[" * 100_000, "nested more"),
    ],
)
def test_a_bad_line_costs_that_line_and_one_warning(agent, damage, cause):
    lines = TRANSCRIPTS[agent].read_bytes().split(b"\n")
    number = next(number for number, line in enumerate(lines) if MIDDLE[agent] in line)
    clean = read_bytes(agent, b"\n".join(lines))
    lines[number] = damage(lines[number])
    warnings = []
    session = read_bytes(agent, b"\n".join(lines), warnings)
    assert said(session) == [text for text in said(clean) if MIDDLE[agent].decode() not in text]
    assert session.undone == clean.undone
    (warning,) = warnings
    assert f"session-1.jsonl: line {number + 1} " in warning
    assert cause in warning


@each_agent
def test_surrogates_and_nuls_cost_nothing(agent):
    data = TRANSCRIPTS[agent].read_bytes().replace(MIDDLE[agent], rb"\ud83d\u0000" + b"\0" + MIDDLE[agent])
    assert "\ud83d\0\0" + MIDDLE[agent].decode() in "".join(said(read_bytes(agent, data)))


@each_agent
def test_an_unknown_record_is_skipped_but_a_file_of_them_is_reported(agent):
    clean, new = TRANSCRIPTS[agent].read_bytes(), b'{"type": "utterance", "text": "Hello"}\n'
    assert read_bytes(agent, new + clean + new) == replace(read_bytes(agent, clean), unknown={"utterance": 2})
    header = clean.partition(b"\n")[0] + b"\n"
    assert read_bytes(agent, header) is None
    for data in (new, header + new, b"plain text", b'{"a": 1}\n', clean.replace(b"\n", b"\r")):
        with pytest.raises(SourceError, match="No session was recognised"):
            read_bytes(agent, data)


def test_a_flood_of_bad_lines_gives_few_warnings():
    warnings = []
    assert read_bytes("pi", TRANSCRIPTS["pi"].read_bytes() + b"x\n" * 500, warnings).turns
    assert len(warnings) == 21
    assert "500 damaged records" in warnings[-1]


def test_a_huge_message_is_capped_and_marked(tmp_path):
    path = write(tmp_path / "s.jsonl", [claude_row("a", None, "user", "start " + "word " * 600_000 + "end")])
    (text,) = said(only("claude-code", path))
    assert len(text) <= MESSAGE_CHARS
    assert (text[:5], text[-3:], "characters cut" in text) == ("start", "end", True)


def test_links_that_loop_lose_nothing(tmp_path):
    links = [("a", "a"), ("b", "d"), ("c", "b"), ("d", "c")]
    path = write(tmp_path / "s.jsonl", [claude_row(node, parent, "user", node) for node, parent in links])
    assert said(only("claude-code", path)) == ["a", "b", "c", "d"]


def test_a_rewind_to_a_damaged_line_stays_a_rewind(tmp_path):
    rows = [claude_row("a", None, "user", "kept"), "{lost"]
    rows += [claude_row("c", "b", "user", "undone"), claude_row("d", "b", "user", "live")]
    assert said(only("claude-code", write(tmp_path / "s.jsonl", rows), [].append)) == ["kept", "live"]


def slots(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from slots(child)


def mutate(rows, random):
    odd = [
        None,
        True,
        -1,
        1e300,
        10**30,
        "",
        "user",
        "9999-12-31T23:59:59-23:00",
        [],
        [None],
        [[1]],
        {},
        {"type": 1},
    ]
    places = list(slots(rows))
    for holder, key in random.sample(places, random.randint(1, len(places) // 20)):
        if isinstance(holder, dict) and random.random() < 0.2:
            holder.pop(key, None)
        else:
            holder[key] = random.choice(odd)
    return rows


def assert_well_typed(agent, path):
    try:
        found = sessions(agent, path, [].append)
    except SourceError as error:
        assert str(path) in str(error)
        return
    for session in filter(None, found):
        assert session.id
        assert {type(text) for text in (session.id, session.title, session.cwd, session.parent)} == {str}
        assert msgspec.json.decode(msgspec.json.encode(session.turns), type=tuple[Turn, ...]) == session.turns


@each_sample
@given(st.randoms(use_true_random=True))
def test_wrong_shapes_raise_only_source_errors(agent, path, random):
    lines = [path.read_text()] if path.suffix == ".json" else path.read_text().splitlines()
    rows = mutate([json.loads(line) for line in lines], random)
    with tempfile.TemporaryDirectory() as folder:
        assert_well_typed(agent, write(Path(folder, path.name), map(json.dumps, rows)))


@pytest.mark.parametrize("agent", CHATS)
@given(st.randoms(use_true_random=True))
def test_wrong_shapes_in_an_export_raise_only_source_errors(agent, random):
    with tempfile.TemporaryDirectory() as folder:
        assert_well_typed(agent, write(Path(folder, "conversations.json"), [mutate([CHATS[agent]()], random)]))
