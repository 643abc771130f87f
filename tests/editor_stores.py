"""Stores of the agents that live in editors: recorded ones, and made-up ones in the shapes of their clients."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import zstandard

from palace_wrappers.agents import spec, stores_of
from reading import refuse

RECORDED = Path(__file__).parent / "fixtures/editors"
START = 1772359200000  # 2026-03-01 10:00 UTC
CURSOR_DATABASE = ".config/Cursor/User/globalStorage/state.vscdb"
CURSOR_TRANSCRIPTS = ".cursor/projects/home-dev-src-my-shop/agent-transcripts"
CHATS = ".config/Code/User/workspaceStorage/0a1b/chatSessions"
ROO = ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline"
ZED_DATABASE = ".local/share/zed/threads/threads.db"
SHOP = "/home/dev/src/my shop"
SHOP_URI = "file:///home/dev/src/my%20shop"


def ms(minute):
    return START + 60_000 * minute


def at(minute):
    return datetime.fromtimestamp(ms(minute) / 1000, UTC)


def save(name, content):
    """A file in the home: text as it is, a tuple as JSON Lines, and anything else as JSON."""
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, tuple):
        content = "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in content)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def install(store):
    shutil.copytree(RECORDED / store, Path.home(), dirs_exist_ok=True)


def found(agent, warn=refuse):
    """Every session that the agent has in this home, by id."""
    sessions = [entry.read() for store in stores_of(agent) for entry in spec(agent).entries(store, warn)]
    by_id = {session.id: session for session in sessions if session}
    assert len(by_id) == len(list(filter(None, sessions))), "a session was given twice"
    return by_id


def stamps(agent):
    return {entry.place: entry.stamp for store in stores_of(agent) for entry in spec(agent).entries(store, refuse)}


def speech(session, *, undone=False):
    return [(turn.role, turn.text) for turn in session.turns if turn.text and turn.undone == undone]


def work(session):
    return [tool.text for turn in session.turns for tool in turn.tools]


def tokens(session):
    return [(call.model, call.input, call.output, call.cache_read, call.cache_write) for call in session.calls]


def key_values(name, table, rows):
    """Add to a database of VS Code's kind, making it if need be."""
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        for each in ("ItemTable", "cursorDiskKV"):
            db.execute(f"CREATE TABLE IF NOT EXISTS {each} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        values = [(key, json.dumps(value) if isinstance(value, dict) else value) for key, value in rows.items()]
        db.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)
    return path


def bubble(kind, minute, text="", **more):
    return {
        "type": {"user": 1, "assistant": 2}.get(kind, kind),
        "createdAt": at(minute).isoformat(),
        "text": text,
    } | more


def composer(chat, bubbles, live=None, **more):
    """`bubbles` is by id. All are live, in that order, unless `live` lists some."""
    listed = [{"bubbleId": name} for name in (bubbles if live is None else live)]
    header = {"composerId": chat, "createdAt": ms(0), "lastUpdatedAt": ms(9), "fullConversationHeadersOnly": listed}
    rows = {f"bubbleId:{chat}:{name}": row for name, row in bubbles.items()}
    return key_values(CURSOR_DATABASE, "cursorDiskKV", rows | {f"composerData:{chat}": header | more})


def cursor_row(role, *content):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    return {"role": role, "message": {"content": blocks}}


def request(minute, prompt, *parts, **more):
    response = [{"value": part} if isinstance(part, str) else part for part in parts]
    asked = {"requestId": f"request_{minute}", "timestamp": ms(minute), "modelId": "copilot/gpt-4o"}
    return asked | {"message": {"text": prompt}, "response": response} | more


def chat(*requests, **more):
    return {"version": 3, "sessionId": "c1", "creationDate": ms(0), "requests": list(requests)} | more


def task(*rows):
    """Each row is a kind, its text and perhaps more fields. They are a minute apart."""
    return [
        {"ts": ms(minute), "type": "say", "say": kind, "text": text if isinstance(text, str) else json.dumps(text)}
        | (more[0] if more else {})
        for minute, (kind, text, *more) in enumerate(rows)
    ]


def zed_thread(thread, saved, *, data_type="zstd", **columns):
    path = Path.home() / ZED_DATABASE
    path.parent.mkdir(parents=True, exist_ok=True)
    data = saved if isinstance(saved, bytes) else json.dumps(saved).encode()
    if data_type == "zstd" and data is not saved:
        data = zstandard.ZstdCompressor(write_content_size=False).compress(data)
    row = {"id": thread, "summary": "Queues", "updated_at": at(9).isoformat(), "data_type": data_type, "data": data}
    row |= columns
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS threads "
            "(id TEXT PRIMARY KEY, summary, updated_at, data_type, data, parent_id, folder_paths, created_at)"
        )
        db.execute(f"REPLACE INTO threads ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))
    return path


def amp_thread(*messages):
    trees = {"initial": {"trees": [{"uri": SHOP_URI}]}}
    return {"id": "T-1", "created": ms(0), "title": "Queues", "env": trees, "messages": list(messages)}


def make_up(store):
    """One session that asks "Which queue?" and answers "Postgres.". Gives its agent and its file."""
    if store == "cursor-editor":
        bubbles = {"b": bubble("user", 1, "Which queue?"), "a": bubble("assistant", 2, "Postgres.")}
        return "cursor", composer("c1", bubbles, workspaceIdentifier={"uri": {"fsPath": SHOP}})
    if store == "cursor-cli":
        read = {"type": "tool_use", "name": "Read", "input": {"path": f"{SHOP}/queue.py"}}
        asked = cursor_row("user", "<user_query>\nWhich queue?\n</user_query>")
        return "cursor", save(f"{CURSOR_TRANSCRIPTS}/c1/c1.jsonl", (asked, cursor_row("assistant", "Postgres.", read)))
    if store in ("copilot", "copilot-log"):
        save(f"{CHATS}/../workspace.json", {"folder": SHOP_URI})
        whole = chat(request(1, "Which queue?", "Postgres."))
        if store == "copilot":
            return "copilot", save(f"{CHATS}/c1.json", whole)
        return "copilot", save(f"{CHATS}/c1.jsonl", ({"kind": 0, "v": whole},))
    if store in ("roo", "kilo-tasks"):
        folder = ROO if store == "roo" else ROO.replace("rooveterinaryinc.roo-cline", "kilocode.kilo-code")
        save(f"{folder}/tasks/t1/history_item.json", {"id": "t1", "workspace": SHOP})
        rows = task(("text", "Which queue?"), ("text", "Postgres."))
        return store.removesuffix("-tasks"), save(f"{folder}/tasks/t1/ui_messages.json", rows)
    messages = ({"role": "user", "content": "Which queue?"}, {"role": "assistant", "content": "Postgres."})
    return "amp", save(".local/share/amp/threads/T-1.json", amp_thread(*messages))


MADE_UP = ("cursor-editor", "cursor-cli", "copilot", "copilot-log", "roo", "kilo-tasks", "amp")
