import io
import json
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace.core.errors import SourceError
from palace.core.records import Tool
from palace_wrappers.parsing.json_array import records
from reading import CHATS, chatgpt_chat, claude_ai_chat, listed, only, said, sessions, tools, write

each_agent = pytest.mark.parametrize("agent", CHATS)


def outcomes(agent, path):
    def outcome(entry):
        try:
            return entry.read().id
        except SourceError:
            return "failed"

    return [outcome(entry) for entry in listed(agent, path)]


@each_agent
def test_only_the_live_branch_is_read(agent, tmp_path):
    session = only(agent, write(tmp_path / "conversations.json", [[CHATS[agent]()]]))
    assert (session.id, session.title, session.undone) == ("c1", "Queues", True)
    assert session.updated == datetime(2026, 3, 1, 10, 9, tzinfo=UTC)
    turns = [(turn.role, turn.time.minute, turn.text) for turn in session.turns]
    assert turns == [("user", 1, "Which queue?"), ("assistant", 3, "Postgres.")]


@each_agent
def test_the_zip_the_folder_and_the_json_agree(agent, tmp_path):
    chats = [CHATS[agent](f"c{number}", "A lone \ud83d and a \0") for number in range(3)]
    single = tmp_path / "renamed.json"
    single.write_bytes(b"\xef\xbb\xbf" + json.dumps(chats, indent=2).replace("\n", "\r\n").encode())
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, part in enumerate([chats[:2], chats[2:]]):
            name = f"conversations-00{number}.json"
            archive.write(write(tmp_path / "unpacked" / name, [part]), f"../export/{name}")
        archive.writestr("__MACOSX/._conversations-000.json", "junk")
    before = set(tmp_path.parent.glob("export")) | set(tmp_path.rglob("*"))
    expected = sessions(agent, single)
    assert [said(session)[0] for session in expected] == ["A lone \ud83d and a \0"] * 3
    assert sessions(agent, tmp_path / "export.zip") == sessions(agent, tmp_path / "unpacked") == expected
    assert set(tmp_path.parent.glob("export")) | set(tmp_path.rglob("*")) == before


@each_agent
def test_a_newer_export_moves_only_the_changed_stamp(agent, tmp_path):
    path, chat = tmp_path / "conversations.json", CHATS[agent]
    old = listed(agent, write(path, [[chat("a"), chat("b")]]))
    new = listed(agent, write(path, [[chat("a"), chat("b", "Which cache?")]]))
    assert [entry.place for entry in new] == [f"{path}#a", f"{path}#b"]
    assert [a.stamp == b.stamp for a, b in zip(old, new, strict=True)] == [True, False]


@each_agent
@pytest.mark.parametrize("bad", [b'{"a": nope}', b'{"a": "\xff"}', b"{}", b"[" * 50_000 + b"]" * 50_000], ids=len)
def test_a_bad_conversation_fails_alone(agent, bad, tmp_path):
    good = json.dumps(CHATS[agent]()).encode()
    path = tmp_path / "conversations.json"
    path.write_bytes(b"[" + b",".join([bad, good, bad, good, good[:-20]]))
    assert outcomes(agent, path) == ["failed", "c1", "failed", "c1", "failed"]


@each_agent
def test_what_is_no_export_of_this_agent_is_an_error(agent, tmp_path):
    (other,) = [chat() for name, chat in CHATS.items() if name != agent]
    for content in ([other], [{}] * 1000, [], {"a": 1}, "plain text", "PK and no ZIP"):
        with pytest.raises(SourceError, match="holds no conversation"):
            listed(agent, write(tmp_path / "export.json", [content]))


def test_claude_ai_keeps_tools_and_reads_a_plain_list(tmp_path):
    chat = claude_ai_chat()
    path = write(tmp_path / "conversations.json", [[chat]])
    assert tools(only("claude-ai", path)) == [Tool("web_search", "skip locked", output="3 results")]
    placeholder = "```\nThis block is not supported on your current device yet.\n```\n"
    chat["chat_messages"] = [
        {"sender": "human", "text": "Hi"},
        {"sender": "assistant", "text": placeholder + "Hello"},
    ]
    assert said(only("claude-ai", write(path, [[chat]]))) == ["Hi", "Hello"]
    chat["chat_messages"] = []
    assert only("claude-ai", write(path, [[chat]])) is None


def test_chatgpt_keeps_speech_and_the_names_of_entities(tmp_path):
    chat = chatgpt_chat(prompt={"content_type": "audio_transcription", "text": "Spoken"})
    chat["mapping"]["answer"]["message"]["content"]["parts"] = ['In \ue200entity\ue202["city","Oslo",0]\ue201.']
    assert said(only("chatgpt", write(tmp_path / "conversations.json", [[chat]]))) == ["Spoken", "In Oslo."]


TEXT = st.text('"\\[]{},é\ud83d', max_size=6)
VALUE = st.recursive(TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8)


@given(st.lists(st.dictionaries(TEXT, VALUE) | st.lists(VALUE), max_size=4), st.integers(1, 40))
def test_the_splitter_agrees_with_the_json_module_wherever_a_chunk_ends(items, chunk_bytes):
    pieces = records(io.BytesIO(json.dumps(items).encode()), chunk_bytes)
    assert [json.loads(piece) for piece in pieces] == items
