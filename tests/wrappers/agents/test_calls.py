"""The tokens of each call to a model, against what the recorded clients were sent."""

import json
import shutil
from random import Random

import pytest

from histories import ClaudeCode, Codex, Gemini, Opencode, Pi
from reading import FIXTURES, claude_row, codex_row, only, sessions, write

RECORDED = json.loads((FIXTURES / "calls.json").read_text())
COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


@pytest.mark.parametrize("name", RECORDED["stores"])
def test_each_recorded_call_counts_once_in_the_session_that_made_it(name, tmp_path):
    expected, store = RECORDED["stores"][name], FIXTURES / name
    found = filter(
        None, sessions(expected["client"], shutil.copy(store, tmp_path / "a.db") if store.is_file() else store)
    )
    calls = {session.id: session.calls for session in found if session.calls}
    sums = {key: [len(own), sum(c.input for c in own), sum(c.output for c in own)] for key, own in calls.items()}
    assert sums == expected["sessions"]
    every = [call for own in calls.values() for call in own]
    assert len({call.id for call in every}) == len(every)
    assert {call.model for call in every} == {expected["model"]}
    assert sum(call.cost or 0 for call in every) == pytest.approx(expected["own_cost_usd"])


@pytest.mark.parametrize("probe", RECORDED["probes"], ids=lambda probe: "-".join(list(probe.values())[:3]))
def test_cached_and_reasoning_tokens_are_counted_once(probe, tmp_path):
    stored, agent = probe["stored"], probe["client"]
    (history,) = [
        kind(tmp_path, Random(0)) for kind in (ClaudeCode, Codex, Gemini, Opencode, Pi) if kind.agent == agent
    ]
    history.prompt("Hello?")
    {
        "claude-code": lambda: history.row("assistant", message={"id": "m", "content": "Hi.", "usage": stored}),
        "codex": lambda: history.row("token_usage_record", response_id="r", usage=stored),
        "gemini": lambda: history.message("gemini", "Hi.", tokens=stored),
        "opencode": lambda: history.message({"role": "assistant"} | stored, {"type": "text", "text": "Hi."}),
        "pi": lambda: history.row("message", message={"role": "assistant", "content": "Hi.", "usage": stored}),
    }[agent]()
    (call,) = only(agent, history.store).calls
    assert {name: getattr(call, name) for name in COUNTS} == probe["expected"]
    assert call.cost == (stored["cost"]["total"] if agent == "pi" else stored.get("cost"))


def claude_reply(uuid, parent, usage, name="msg_0123456789abcdefghij", **more):
    message = {"id": name, "model": "coder-1", "content": uuid, "usage": usage}
    return claude_row(uuid, parent, "assistant", None, message=message, **more)


def test_claude_keeps_the_largest_output_of_a_reply_and_counts_its_advisor(tmp_path):
    advisor = {"type": "advisor_message", "model": "sage-2", "input_tokens": 7, "output_tokens": 3}
    rows = [
        claude_reply("a", None, {"input_tokens": 5, "output_tokens": 1}),
        claude_reply("b", "a", {"input_tokens": 5, "output_tokens": 90, "speed": "fast", "iterations": [advisor]}),
        claude_reply("c", "b", {"input_tokens": 1}, "msg_1", requestId="first"),
        claude_reply("d", "c", {"input_tokens": "2"}, "msg_1", requestId="second"),
        claude_reply("e", "d", {"input_tokens": "many"}, "msg_2"),
        claude_reply("f", None, {"input_tokens": 3}, "msg_3", isSidechain=True),
    ]
    calls = only("claude-code", write(tmp_path / "s1.jsonl", rows)).calls
    assert [(call.model, call.input, call.output, call.tier) for call in calls] == [
        ("coder-1", 5, 90, "fast"),
        ("sage-2", 7, 3, ""),
        *[("coder-1", tokens, 0, "") for tokens in (1, 2, 3)],
    ]


def test_each_rise_of_claudes_running_cost_goes_to_the_calls_that_led_to_it(tmp_path):
    def cost(tokens, dollars):
        return {"type": "cost-state", "modelUsage": {"coder-1[1m]": {"inputTokens": tokens, "costUSD": dollars}}}

    def reply(number, tokens):
        return claude_reply(f"u{number}", f"u{number - 1}", {"input_tokens": tokens}, f"m{number}")

    rows = [reply(1, 10), reply(2, 30), cost(40, 4), reply(3, 10), cost(50, 9), reply(4, 10), cost(10, 2), reply(5, 5)]
    assert [call.cost for call in only("claude-code", write(tmp_path / "s1.jsonl", rows)).calls] == [1, 3, 5, 2, 1]
    assert [call.cost for call in only("claude-code", write(tmp_path / "s1.jsonl", rows[:1])).calls] == [None]


def test_claudes_cost_reaches_a_call_that_a_gateway_answered_under_another_name(tmp_path):
    cost = {"type": "cost-state", "modelUsage": {"asked-for": {"inputTokens": 10, "costUSD": 2}}}
    rows = [claude_reply("a", None, {"input_tokens": 10}, requestedModel="asked-for"), cost]
    (call,) = only("claude-code", write(tmp_path / "s1.jsonl", rows)).calls
    assert (call.model, call.cost) == ("coder-1", 2)


def test_a_codex_call_has_the_model_and_tier_of_its_turn(tmp_path):
    def settings(**more):
        return codex_row("event_msg", type="thread_settings_applied", thread_settings={"model_provider_id": "x"} | more)

    def paid(name):
        return codex_row("token_usage_record", response_id=name, usage={"input_tokens": 1})

    rows = [codex_row("session_meta", id="t"), settings(model="a", service_tier="fast"), paid("1")]
    rows += [settings(), codex_row("turn_context", model="b"), paid("2")]
    calls = only("codex", write(tmp_path / "rollout.jsonl", rows)).calls
    assert [(call.provider, call.model, call.tier) for call in calls] == [("x", "a", "priority"), ("x", "b", "")]


def test_an_early_opencode_message_counts_each_of_its_steps(tmp_path):
    history = Opencode(tmp_path, Random(0))
    steps = [{"type": "step-finish", "tokens": {"input": tokens}} for tokens in (10, 20)]
    history.message({"role": "assistant", "tokens": {"input": 20}}, {"type": "text", "text": "Hi."}, *steps)
    assert [call.input for call in only("opencode", history.store).calls] == [10, 20]
