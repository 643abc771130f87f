"""Helpers and made-up records that the readers' tests share."""

import json
from pathlib import Path

from palace_wrappers.agents import spec

FIXTURES = Path(__file__).parent / "fixtures/sessions"
TIME = "2026-03-01T10:00:00Z"
TRANSCRIPTS = {
    "claude-code": next(FIXTURES.glob("claude-code/projects/*/668bac29*.jsonl")),
    "codex": next(FIXTURES.glob("codex/sessions/**/*f9b4*.jsonl")),
    "pi": next(FIXTURES.glob("pi/sessions/*/*951c*.jsonl")),
    "gemini": next(FIXTURES.glob("gemini/tmp/*/chats/*89e07864.jsonl")),
}


def refuse(warning):
    raise AssertionError(f"unexpected warning: {warning}")


def listed(agent, store, warn=refuse):
    return list(spec(agent).entries(store, warn))


def sessions(agent, store, warn=refuse):
    return [entry.read() for entry in spec(agent).entries(store, warn)]


def only(agent, store, warn=refuse):
    (session,) = sessions(agent, store, warn)
    return session


def said(session):
    return [turn.text for turn in session.turns if turn.text and not turn.undone]


def undone(session):
    return [turn.text for turn in session.turns if turn.text and turn.undone]


def tools(session):
    return [tool for turn in session.turns for tool in turn.tools]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
    return path


def claude_row(uuid, parent, kind, content, **more):
    row = {"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "timestamp": TIME}
    return row | {"message": {"content": content}} | more


def codex_row(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def claude_ai_chat(uuid="c1", prompt="Which queue?"):
    def message(name, parent, sender, content, minute):
        time = f"2026-03-01T10:0{minute}:00.000000Z"
        links = {"uuid": name, "parent_message_uuid": parent}
        return links | {"sender": sender, "created_at": time, "text": "mixed-in thought", "content": content}

    reply = [
        {"type": "thinking", "thinking": "a thought"},
        {"type": "tool_use", "name": "web_search", "input": {"query": "skip locked"}},
        {"type": "tool_result", "name": "web_search", "content": [{"type": "text", "text": "3 results"}]},
        {"type": "text", "text": "Postgres."},
    ]
    chat = [
        message("m1", "00000000-0000-4000-8000-000000000000", "human", [{"type": "text", "text": prompt}], 1),
        message("m2", "m1", "assistant", [{"type": "text", "text": "Regenerated away."}], 2),
        message("m3", "m1", "assistant", reply, 3),
    ]
    times = {"created_at": TIME, "updated_at": "2026-03-01T10:09:00Z"}
    return {"uuid": uuid, "name": "Queues", **times, "chat_messages": chat}


def chatgpt_chat(uuid="c1", prompt="Which queue?"):
    start = 1772359200.0

    def node(parent, role, parts, minute, kind="text", **more):
        content = {"content_type": kind, "parts": parts}
        message = {"author": {"role": role}, "create_time": start + 60 * minute, "content": content}
        return {"parent": parent, "message": message | more}

    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", ["injected"], 0, metadata={"is_visually_hidden_from_conversation": True}),
        "asked": node("hidden", "user", [{"content_type": "image_asset_pointer"}, prompt], 1, "multimodal_text"),
        "thought": node("asked", "assistant", ["a thought"], 2, "thoughts"),
        "call": node("thought", "assistant", ["a call"], 2, recipient="web"),
        "result": node("call", "tool", ["a page"], 2),
        "answer": node("result", "assistant", ["Postgres.\ue200cite\ue202turn0search1\ue201"], 3),
        "other": node("asked", "assistant", ["Regenerated away."], 4),
    }
    times = {"create_time": start, "update_time": start + 540}
    return {"id": uuid, "title": "Queues", **times, "current_node": "answer", "mapping": mapping}


CHATS = {"claude-ai": claude_ai_chat, "chatgpt": chatgpt_chat}
