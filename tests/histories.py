"""Random histories, written as each local agent writes them, beside a plain model of what was said."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import NamedTuple

START = datetime(2026, 3, 1, 10, tzinfo=UTC)
SESSION = "11111111-2222-7333-8444-555555555555"
CWD = "/srv/shop"


class Exchange(NamedTuple):
    texts: tuple[str, ...]  # each is said only once in a history
    first: object  # the agent's name for its prompt
    last: object  # and for its last record


class History:
    """`branch` is the conversation as the terminal in use sees it."""

    def __init__(self, folder, random):
        self.folder, self.random = folder, random
        self.branch, self.said, self.calls = [], [], 0
        self.other = None  # the same for a second terminal
        self.damaged = False
        self.cut = set()  # what a truncation took out of the store
        self.went_on_without = set()  # the part of that which the conversation has since left behind
        self._numbers = count(1)
        self.time = START
        folder.mkdir(parents=True, exist_ok=True)
        self.begin()

    @property
    def live(self):
        return [text for exchange in self.branch for text in exchange.texts]

    def step(self, damage=False):
        moves = [self.talk] * 4 + [self.undo, self.undo, self.compact, self.tidy, self.rename, self.change_terminal]
        move = self.random.choice(moves + ([self.truncate, self.rot] if damage else [])) if self.branch else self.talk
        if move in (self.talk, self.undo, self.compact, self.change_terminal):
            self.went_on_without |= self.cut
        move()

    def talk(self):
        number = next(self._numbers)
        texts = (f"Question {number}?", f"Looking into {number}.", f"Answer {number}.")
        first = self.prompt(texts[0])
        self.reply(texts[1], command=f"make step{number}")
        self.branch.append(Exchange(texts, first, self.reply(texts[2])))
        self.said += texts
        self.calls += 2

    def undo(self):
        exchanges = self.random.randint(1, min(3, len(self.branch)))
        self.branch, left = self.branch[:-exchanges], self.branch[-exchanges:]
        self.go_back(left)
        self.talk()

    def change_terminal(self):
        """Where a store is a plain list, a second terminal only adds to it."""
        self.talk()

    def tick(self):
        self.time += timedelta(seconds=1)
        return self.time.isoformat()

    def name(self):
        return f"n{next(self._numbers):05}"


class LogHistory(History):
    def append(self, row):
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def truncate(self):
        """The last exchange's end never reached the disk. Its prompt did."""
        lines = self.path.read_text().splitlines(keepends=True)
        prompts = [number for number, line in enumerate(lines) if "Question" in line]
        if prompts:
            end = self.random.randint(prompts[-1] + 1, len(lines))
            self.path.write_text("".join(lines[:end]))
            self.cut |= {text for text in self.said if text in "".join(lines[end:])}
            self.damaged = True

    def rot(self):
        lines = self.path.read_text().splitlines(keepends=True)
        number = self.random.randrange(1, len(lines))
        lines[number] = "\0" * (len(lines[number]) - 1) + "\n"
        self.path.write_text("".join(lines))
        self.damaged = True


class TreeHistory(LogHistory):
    tip = None

    def go_back(self, left):
        self.tip = self.branch[-1].last if self.branch else None

    def change_terminal(self):
        if self.other is None:
            self.other = list(self.branch)
        else:
            self.branch, self.other = self.other, self.branch
            self.tip = self.branch[-1].last
        self.talk()


class ClaudeCode(TreeHistory):
    agent = "claude-code"

    def begin(self):
        self.store = self.path = self.folder / f"{SESSION}.jsonl"
        self.path.touch()

    def row(self, kind, **more):
        parent, self.tip = self.tip, self.name()
        row = {"type": kind, "uuid": self.tip, "parentUuid": parent, "sessionId": SESSION, "cwd": CWD}
        self.append(row | {"timestamp": self.tick()} | more)
        return self.tip

    def prompt(self, text):
        queue = {"type": "queue-operation", "sessionId": SESSION, "timestamp": self.tick()}
        self.append(queue | {"operation": "enqueue", "content": text.lower()})
        self.append(queue | {"operation": "popAll", "content": text.lower()})
        return self.row("user", message={"content": text})

    def reply(self, text, command=""):
        message = {"id": self.name(), "model": "coder-1", "usage": {"input_tokens": 100, "output_tokens": 10}}
        self.row("assistant", message=message | {"content": [{"type": "thinking", "thinking": "Hm."}]})
        self.row("assistant", message=message | {"content": [{"type": "text", "text": text}]})
        if command:
            call = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
            self.row("assistant", message=message | {"content": [call]})
            self.row("user", message={"content": [{"type": "tool_result", "tool_use_id": command, "content": "ok"}]})
        return self.tip

    def compact(self):
        self.row("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.tip)
        self.row("user", message={"content": f"Summary {self.name()}."}, isCompactSummary=True)

    def tidy(self):
        if self.other is None:  # the client hangs a row of its own on an old one, and goes on from it
            self.tip = self.random.choice(self.branch).last
        self.row(self.random.choice(["system", "progress", "not-yet-invented"]), note="A hook has run.")
        used = {"inputTokens": 100 * self.calls, "outputTokens": 10 * self.calls, "costUSD": 0.015 * self.calls}
        self.append({"type": "cost-state", "modelUsage": {"coder-1": used}})

    def rename(self):
        kind, key = self.random.choice([("custom-title", "customTitle"), ("ai-title", "aiTitle")])
        self.append({"type": kind, key: f"Title {self.name()}"})


class Pi(TreeHistory):
    agent = "pi"

    def begin(self):
        self.store = self.path = self.folder / f"{SESSION}.jsonl"
        self.append({"type": "session", "version": 3, "id": SESSION, "cwd": CWD, "timestamp": self.tick()})

    def row(self, kind, **more):
        parent, self.tip = self.tip, self.name()
        self.append({"type": kind, "id": self.tip, "parentId": parent, "timestamp": self.tick()} | more)
        return self.tip

    def prompt(self, text):
        return self.row("message", message={"role": "user", "content": text})

    def reply(self, text, command=""):
        calls = [{"type": "toolCall", "id": command, "name": "bash", "arguments": {"command": command}}]
        message = {"role": "assistant", "model": "coder-1", "usage": {"input": 100, "output": 10}}
        self.row("message", message=message | {"content": [text, *(calls if command else [])]})
        if command:
            self.row("message", message={"role": "toolResult", "toolCallId": command, "content": "ok"})
        return self.tip

    def compact(self):
        self.row("compaction", summary=f"Summary {self.name()}.", usage={"input": 100, "output": 10})
        self.calls += 1

    def tidy(self):
        tip, self.tip = self.tip, self.random.choice(self.branch).last
        self.row(self.random.choice(["label", "not-yet-invented"]), note="An extension has run.")
        self.tip = tip

    def rename(self):
        self.row("session_info", name=f"Title {self.name()}")


class Codex(LogHistory):
    """Undo starts a new file."""

    agent = "codex"

    def begin(self, suffix="", **more):
        self.store = self.folder
        self.path = self.folder / f"sessions/rollout-2026-03-01T10-00-00-{SESSION}{suffix}.jsonl"
        self.path.parent.mkdir(exist_ok=True)
        self.ordinal = more["history_base"]["end_ordinal_exclusive"] if more else 0
        self.row("session_meta", id=SESSION, cwd=CWD, **more)

    def row(self, kind, **payload):
        self.append({"timestamp": self.tick(), "ordinal": self.ordinal, "type": kind, "payload": payload})
        self.ordinal += 1
        return self.ordinal - 1

    def say(self, role, text):
        item = {"type": f"{role.title()}Message", "content": [{"type": "text", "text": text}]}
        return self.row("event_msg", type="item_completed", item=item)

    def pay(self):
        usage = {"input_tokens": 100, "output_tokens": 10}
        return self.row("token_usage_record", response_id=self.name(), usage=usage)

    def prompt(self, text):
        first = self.row("turn_context", model="coder-1")
        self.say("user", text)
        return first

    def reply(self, text, command=""):
        self.say("agent", text)
        if command:
            arguments = json.dumps({"cmd": command})
            self.row("response_item", type="function_call", name="exec_command", call_id=command, arguments=arguments)
            self.row("response_item", type="function_call_output", call_id=command, output="ok")
        return self.pay()

    def go_back(self, left):
        base = {"thread_id": SESSION, "end_ordinal_exclusive": left[0].first}
        self.begin(f"_22222222-2222-7333-8444-{next(self._numbers):012}", history_base=base)

    def compact(self):
        self.row("compacted", message=f"Summary {self.name()}.")

    def tidy(self):
        self.row("event_msg", type=self.random.choice(["task_complete", "not_yet_invented"]), note="A hook has run.")

    def rename(self):
        with (self.folder / "session_index.jsonl").open("a") as index:
            index.write(json.dumps({"id": SESSION, "thread_name": f"Title {self.name()}"}) + "\n")


class EarlyCodex(Codex):
    """Undo is an event, and usage a running total."""

    paid = 0

    def say(self, role, text):
        return self.row("event_msg", type=f"{role}_message", message=text)

    def pay(self):
        self.paid += 1
        total = {"input_tokens": 100 * self.paid, "output_tokens": 10 * self.paid}
        info = {"total_token_usage": total, "last_token_usage": {"input_tokens": 100, "output_tokens": 10}}
        self.row("event_msg", type="token_count", info=info)
        return self.row("event_msg", type="token_count", info=info)

    def go_back(self, left):
        self.row("event_msg", type="thread_rolled_back", num_turns=len(left))


class Gemini(LogHistory):
    agent = "gemini"

    def begin(self):
        self.store = self.path = self.folder / "session-1.jsonl"
        self.append({"sessionId": SESSION, "projectHash": "0", "lastUpdated": self.tick()})

    def message(self, kind, text, **more):
        row = {"id": self.name(), "timestamp": self.tick(), "type": kind, "content": text} | more
        self.append(row)
        return row

    def prompt(self, text):
        return self.message("user", text)["id"]

    def reply(self, text, command=""):
        row = self.message("gemini", text, model="coder-1", tokens={"input": 100, "output": 10})
        if command:
            self.append(row | {"toolCalls": [{"name": "run_shell_command", "args": {"command": command}}]})
        self.append({"$set": {"lastUpdated": self.tick()}})
        return row["id"]

    def go_back(self, left):
        self.append({"$rewindTo": left[0].first})

    def compact(self):
        self.message("user", f"<state_snapshot>Summary {self.name()}.</state_snapshot>")
        self.message("gemini", "Got it. Thanks for the additional context!")
        for kind, text in zip(("user", "gemini", "gemini"), self.branch[-1].texts, strict=True):
            self.message(kind, text)
        self.append({"$patch": {"removeIds": [name for _, *names in self.branch for name in names]}})

    def tidy(self):
        self.message(self.random.choice(["info", "not-yet-invented"]), "A hook has run.")

    def rename(self):
        self.append({"$set": {"summary": f"Title {self.name()}"}})


class Opencode(History):
    """Undo names a message, and the next prompt deletes it and the later ones."""

    agent = "opencode"

    def begin(self):
        self.store = self.folder / "opencode.db"
        self.sql("CREATE TABLE session (id, parent_id, directory, title, revert, time_created, time_updated)")
        self.sql("CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data)")
        self.sql("CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data)")
        self.sql("CREATE INDEX by_time ON message (session_id, time_created, id)")
        self.sql("CREATE INDEX by_message ON part (message_id, id)")
        self.sql("CREATE INDEX by_session ON part (session_id)")
        self.sql("INSERT INTO session VALUES (?, NULL, ?, '', NULL, ?, ?)", SESSION, CWD, *[self.now()] * 2)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.store)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, values).fetchall()

    def now(self):
        self.tick()
        return int(self.time.timestamp() * 1000)

    def message(self, data, *parts):
        name, now = self.name(), self.now()
        self.sql("INSERT INTO message VALUES (?, ?, ?, ?, ?)", name, SESSION, now, now, json.dumps(data))
        for part in parts:
            values = (self.name(), name, SESSION, now, now, json.dumps(part))
            self.sql("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", *values)
        self.sql("UPDATE session SET time_updated = ?", now)
        return name

    def prompt(self, text):
        return self.message({"role": "user"}, {"type": "text", "text": text})

    def reply(self, text, command=""):
        data = {"role": "assistant", "modelID": "coder-1", "tokens": {"input": 100, "output": 10}}
        tools = [{"type": "tool", "tool": "bash", "state": {"input": {"command": command}, "output": "ok"}}]
        return self.message(data, {"type": "text", "text": text}, *(tools if command else []))

    def delete_from(self, message):
        self.sql("DELETE FROM message WHERE id >= ?", message)
        self.sql("DELETE FROM part WHERE message_id >= ?", message)

    def go_back(self, left):
        self.delete_from(left[0].first)

    def compact(self):
        self.message({"role": "user"}, {"type": "compaction"})
        self.message({"role": "assistant", "summary": True}, {"type": "text", "text": f"Summary {self.name()}."})

    def tidy(self):
        """Old tool output is pruned."""
        (name,) = self.random.choice(self.sql("SELECT id FROM part"))
        pruned = """replace(data, '"ok"', '"pruned"')"""
        self.sql(f"UPDATE part SET data = {pruned}, time_updated = ? WHERE id = ?", self.now(), name)
        self.message({"role": "user"}, {"type": "not-yet-invented", "text": "A hook has run."})

    def rename(self):
        self.sql("UPDATE session SET title = ?", f"Title {self.name()}")

    def truncate(self):
        """A reply's parts never reached the disk."""
        self.sql("DELETE FROM part WHERE message_id = ?", self.branch[-1].last)
        self.cut.add(self.branch[-1].texts[-1])
        self.damaged = True

    def rot(self):
        table = self.random.choice(["message", "part"])
        (name,) = self.random.choice(self.sql(f"SELECT id FROM {table}"))
        self.sql(f"UPDATE {table} SET data = '{{', time_updated = ? WHERE id = ?", self.now(), name)
        self.damaged = True


HISTORIES = [ClaudeCode, Codex, EarlyCodex, Gemini, Opencode, Pi]
