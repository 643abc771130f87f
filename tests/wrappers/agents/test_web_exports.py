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
from reading import CHATS, chatgpt_chat, claude_ai_chat, listed, only, said, sessions, tools, undone, write

each_agent = pytest.mark.parametrize("agent", CHATS)


def outcomes(agent, path):
    def outcome(entry):
        try:
            return entry.read().id
        except SourceError:
            return "failed"

    return [outcome(entry) for entry in listed(agent, path)]


@each_agent
def test_a_branch_that_was_left_is_undone(agent, tmp_path):
    session = only(agent, write(tmp_path / "conversations.json", [[CHATS[agent]()]]))
    assert (session.id, session.title, session.undone) == ("c1", "Queues", True)
    assert session.updated == datetime(2026, 3, 1, 10, 9, tzinfo=UTC)
    turns = [(turn.role, turn.time.minute, turn.text) for turn in session.turns if not turn.undone]
    assert undone(session) == ["Regenerated away."]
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


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def in_a_zip(*chats, encoding="utf-8"):
    return zipped(**{"conversations.json": json.dumps(chats).encode(encoding), "users.json": "[{}]"})


@each_agent
@pytest.mark.parametrize(
    "saved",
    [
        lambda a, b: {"data-1-batch-0000.zip": in_a_zip(a), "data-1-batch-0001.ZIP": in_a_zip(b), "._x.zip": b"junk"},
        lambda a, b: {"export.zip": zipped(**{"Activity/Conversations__1-0001.zip": in_a_zip(a, b)})},
        lambda a, b: {"export.zip": in_a_zip(a, b, encoding="utf-16"), "photos.zip": zipped(photo="")},
        lambda a, b: {
            "1/conversations.json": [a],
            "2/Conversations (1).JSON": [b],
            "1/shared_conversations.json": [{}],
        },
        lambda a, b: {"Queues.json": a, "Queues again.json": b},
        lambda a, b: {"conversations.json": f"{json.dumps(a)}\n{json.dumps(b)}\n".encode()},
        lambda a, b: {"a.json": json.dumps(a).encode("utf-16"), "b.json": json.dumps([b]).encode("utf-16-be")},
    ],
    ids=["batches", "nested", "utf-16 in a zip", "unpacked twice", "one by one", "a line each", "utf-16"],
)
def test_an_export_is_read_however_it_was_unpacked_or_saved(agent, saved, tmp_path):
    chats = [CHATS[agent](name, "Które 😀?") for name in "ab"]
    for name, content in saved(*chats).items():
        path = write(tmp_path / "export" / name, [])
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    found = sorted(sessions(agent, tmp_path / "export"), key=lambda session: session.id)
    assert found == sessions(agent, write(tmp_path / "conversations.json", [chats]))


def chatgpt_reply(tmp_path, **message):
    chat = chatgpt_chat()
    chat["mapping"]["answer"]["message"] |= message
    return only("chatgpt", write(tmp_path / "conversations.json", [[chat]]))


def as_code(fields):
    return {"content_type": "code", "text": json.dumps(fields)}


REPORT = json.dumps({"report_message": {"content": {"parts": ["Use it."]}}})


@pytest.mark.parametrize(
    "message",
    [
        {"recipient": "canmore.create_textdoc", "content": as_code({"type": "document", "content": "Use it."})},
        {"recipient": "canmore.update_textdoc", "content": as_code({"updates": [{"replacement": "Use it."}]})},
        {"recipient": "canmore.comment_textdoc", "content": as_code({"comments": [{"comment": "Use it."}]})},
        {"recipient": "canmore.create_textdoc", "content": {"content_type": "text", "parts": ["Use it."]}},
        {"author": {"role": "tool"}, "metadata": {"chatgpt_sdk": {"widget_state": REPORT}}},
        {"content": {"content_type": "text", "parts": ["Use it.【4:0†source】:contentReference[oaicite:0]{index=0}"]}},
        {"content": {"content_type": "text", "parts": [':::writing{variant="email" id="41"}\nUse it.\n:::']}},
    ],
)
def test_chatgpt_keeps_canvases_and_reports_without_citation_marks(message, tmp_path):
    assert said(chatgpt_reply(tmp_path, **message)) == ["Which queue?", "Use it."]


def test_a_chatgpt_time_may_be_in_milliseconds(tmp_path):
    assert chatgpt_reply(tmp_path, create_time=1772359380_000) == chatgpt_reply(tmp_path, create_time=1772359380)


def test_chatgpt_counts_an_unknown_kind_of_message(tmp_path):
    session = chatgpt_reply(tmp_path, content={"content_type": "hologram", "text": "Use it."})
    assert session.unknown == {"assistant/hologram": 1}


def test_a_chatgpt_conversation_that_was_branched_marks_what_it_inherited(tmp_path):
    chat = chatgpt_chat()
    chat["create_time"] += 150
    chat["mapping"]["asked"]["message"]["metadata"] = {"branching_from_conversation_id": "c0"}
    session = only("chatgpt", write(tmp_path / "conversations.json", [[chat]]))
    assert (session.forked_from, [turn.copied for turn in session.turns]) == ("c0", [True, False, False])


def used(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


@pytest.mark.parametrize(
    ("block", "unknown"),
    [
        (used("artifacts", command="create", content="Use it."), {}),
        (used("artifacts", command="update", old_str="Drop it.", new_str="Use it."), {}),
        (used("create_file", path="/mnt/user-data/outputs/memo.md", file_text="Use it."), {}),
        (used("ask_user_input_v0", questions=[{"question": "Use it."}]), {}),
        ('<antThinking>Hm.</antThinking>\n<antArtifact identifier="memo">\nUse it.\n</antArtifact>', {}),
        ({"type": "voice_note", "text": "Use it."}, {}),
        ({"type": "hologram", "text": "Use it."}, {"block/hologram": 1}),
    ],
)
def test_claude_ai_keeps_artifacts_without_reasoning_and_counts_the_unknown(block, unknown, tmp_path):
    chat = claude_ai_chat()
    chat["chat_messages"][1:] = [chat["chat_messages"][2] | {"content": [block]}]
    session = only("claude-ai", write(tmp_path / "conversations.json", [[chat]]))
    assert (said(session)[1:], session.unknown) == ([] if unknown else ["Use it."], unknown)


@pytest.mark.parametrize("agent", CHATS)
@pytest.mark.parametrize(
    "saved",
    [
        lambda a, b: {"saved.zip": {"a.json": a, "b.json": b, "__MACOSX/._a.json": 0}},
        lambda a, b: {"a.json": a, "b.json": b, "users.json": [{}], "photos.zip": {"a.png": 0}},
        lambda a, b: {"0.zip": {"conversations.json": [a, b]}, "1.zip": {"settings.json": [{}]}},
        lambda a, b: {"conversations.json": {"conversations": [a, b], "version": 1}},
        lambda a, b: {"a.jsonl": a, "b.jsonl": b},
    ],
)
def test_conversations_are_found_among_other_files_and_wrappings(agent, saved, tmp_path):
    for name, content in saved(CHATS[agent]("a"), CHATS[agent]("b")).items():
        path = write(tmp_path / name, [content])
        if name.endswith(".zip"):
            with zipfile.ZipFile(path, "w") as archive:
                for member, value in content.items():
                    archive.writestr(member, json.dumps(value))
    assert [session.id for session in sessions(agent, tmp_path)] == ["a", "b"]
