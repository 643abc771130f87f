import pytest

from editor_stores import amp_thread, at, found, ms, save, speech, tokens, work


def read(*messages):
    save(".local/share/amp/threads/T-1.json", amp_thread(*messages))
    return found("amp")["T-1"]


def use(name, **arguments):
    return {"type": "tool_use", "id": name, "name": name, "input": arguments}


def result(name, value):
    return {"type": "tool_result", "toolUseID": name, "run": {"status": "done", "result": value}}


def test_a_thread():
    counts = {"inputTokens": 3, "outputTokens": 9, "cacheCreationInputTokens": 100, "cacheReadInputTokens": 50}
    uses = [use("Read", path="queue.py"), use("Bash", cmd="make"), use("Task", description="Find the queue")]
    results = [
        result("Read", {"content": "a dump"}),
        result("Bash", {"output": "no rule", "exitCode": 2}),
        result("Task", "It is in jobs/."),
    ]
    shell = {"type": "manual_bash_invocation", "args": {"cmd": "ls"}, "toolRun": {"result": {"output": "jobs"}}}
    session = read(
        {"role": "user", "content": [{"type": "text", "text": "Which queue?"}], "meta": {"sentAt": ms(1)}},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "a thought"}, *uses],
            "usage": counts | {"model": "claude-opus-4-6", "timestamp": at(2).isoformat()},
        },
        {"role": "user", "content": results},
        {
            "role": "assistant",
            "content": "Postgres.",
            "usage": counts | {"model": "gpt-5", "timestamp": at(3).isoformat()},
        },
        {"role": "info", "content": [shell, shell | {"hidden": True}, {"type": "text", "text": "Cancelled."}]},
        {"role": "info", "content": [{"type": "summary", "summary": {"summary": "We chose a queue."}}]},
        {"role": "assistant", "content": [{"type": "canvas", "text": "A new kind."}]},
        {"role": "assistant", "content": "Half a sen", "state": {"type": "streaming"}},
    )
    assert speech(session) == [("user", "Which queue?"), ("assistant", "Postgres."), ("summary", "We chose a queue.")]
    assert work(session) == [
        "[Read] queue.py",
        "[Bash failed] make\nno rule",
        "[Task] Find the queue",
        "[Bash] ls\njobs",
    ]
    assert [turn.time for turn in session.turns[:3]] == [at(1), at(2), at(3)]
    assert tokens(session) == [("claude-opus-4-6", 3, 9, 50, 100), ("gpt-5", 103, 9, 50, 0)]
    assert (session.title, session.unknown) == ("Queues", {"content/canvas": 1})
    (child,) = session.sub_agents
    assert (child.id, child.parent, child.cwd) == ("T-1:Task", "T-1", session.cwd)
    assert speech(child) == [("user", "Find the queue"), ("assistant", "It is in jobs/.")]


def test_a_fork_has_copied_what_is_older_than_itself_and_has_none_of_its_origins_sub_agents():
    asked = {"role": "user", "content": "Which queue?", "meta": {"sentAt": ms(-2)}}
    later = {"role": "user", "content": "Why?", "meta": {"sentAt": ms(1)}}
    reply = {"role": "assistant", "content": [use("Task", prompt="Look")], "usage": {"timestamp": at(-1).isoformat()}}
    fork = read(asked, reply, later)
    assert ([turn.copied for turn in fork.turns], fork.sub_agents) == ([True, True, False], ())
    assert [turn.copied for turn in read(asked, later).turns] == [False, False]


@pytest.mark.parametrize("time", [ms(1), ms(1) // 1000, ms(1) * 1000, str(ms(1))])
def test_a_time_in_another_unit_or_as_text_is_the_same_time(time):
    assert read({"role": "user", "content": "Which queue?", "meta": {"sentAt": time}}).turns[0].time == at(1)
