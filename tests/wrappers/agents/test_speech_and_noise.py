"""What an agent writes for the person is speech, even through a tool. What a client injects is not."""

import json
from random import Random

import pytest

from histories import HISTORIES, ClaudeCode, Codex, EarlyCodex, Gemini, Opencode, Pi
from palace.core.records import Tool
from reading import FIXTURES, only, said, sessions, tools

OPTIONS = [{"label": "Half to even", "description": "As banks do"}, {"label": "Half up"}]
QUESTIONS = {
    "questions": [{"id": "a", "question": 'Which "rounding"?', "options": OPTIONS}, {"id": "b", "question": "When?"}]
}
ASKED = 'Which "rounding"?\n- Half to even: As banks do\n- Half up\n\nWhen?'
ANSWERED = '> Which "rounding"?\n\nHalf to even\n\n> When?\n\nNow, please.'
SENTENCE = (
    'User has answered your questions: "Which "rounding"?"="Half to even", "When?"="Now, please.". '
    "You can now continue with the user's answers in mind."
)
PLAN = "# Plan\nRound half to even."


def use_tool(history, name, arguments, output, failed=False):
    if history.agent == "claude-code":
        history.row(
            "assistant", message={"content": [{"type": "tool_use", "id": "t", "name": name, "input": arguments}]}
        )
        result = {"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": failed}
        history.row("user", message={"content": [result]})
    elif history.agent == "codex":
        history.row("response_item", type="function_call", name=name, call_id="t", arguments=json.dumps(arguments))
        history.row("response_item", type="function_call_output", call_id="t", output=output)
    elif history.agent == "gemini":
        result = [{"functionResponse": {"response": {"output": output}}}]
        history.message("gemini", "", toolCalls=[{"name": name, "args": arguments, "result": result}])
    elif history.agent == "opencode":
        state = {"input": arguments} | ({"status": "error", "error": output} if failed else {"output": output})
        history.message({"role": "assistant"}, {"type": "tool", "tool": name, "state": state})
    else:
        call = {"type": "toolCall", "id": "t", "name": name, "arguments": arguments}
        history.row("message", message={"role": "assistant", "content": [call]})
        history.row("message", message={"role": "toolResult", "toolCallId": "t", "content": output})


def around(kind, folder, act):
    """The session in which `act` follows a first prompt, and a last reply follows that."""
    history = kind(folder, Random(0))
    history.prompt("Go.")
    act(history)
    history.reply("Done.")
    session = only(history.agent, history.store)
    assert (said(session)[0], said(session)[-1], session.undone) == ("Go.", "Done.", False)
    return session


def between(session):
    return [(turn.role, turn.text) for turn in session.turns[1:-1] if turn.text]


@pytest.mark.parametrize(
    ("kind", "name", "output"),
    [
        (ClaudeCode, "AskUserQuestion", SENTENCE),
        (ClaudeCode, "mcp__host__AskUserQuestion", SENTENCE),
        (Opencode, "question", SENTENCE),
        (
            Codex,
            "request_user_input",
            '{"answers": {"b": {"answers": ["Now", "please."]}, "a": {"answers": ["Half to even"]}}}',
        ),
        (Gemini, "ask_user", '{"answers": {"0": "Half to even", "1": "Now, please."}}'),
        (Pi, "questionnaire", "Q1: user selected: 1. Half to even\nQ2: user wrote: Now, please."),
    ],
)
def test_a_question_is_a_reply_and_its_answer_a_prompt(kind, name, output, tmp_path):
    session = around(kind, tmp_path, lambda history: use_tool(history, name, QUESTIONS, output))
    assert between(session) == [("assistant", ASKED), ("user", ANSWERED)]
    assert tools(session) == [Tool(name)]


def test_a_recorded_claude_code_session_with_a_question_a_plan_and_a_prompt_typed_during_a_reply():
    session = only("claude-code", FIXTURES / "interactive/claude-code")
    assert [(turn.role, turn.text) for turn in session.turns[1:7]] == [
        ("assistant", "Asking.\n\nWhich rounding?\n- Even: as banks do\n- Up: simple"),
        ("user", "> Which rounding?\n\nEven"),
        ("assistant", "Writing."),
        ("assistant", f"Ready.\n\n{PLAN}"),
        ("assistant", "Running."),
        ("user", "Typed during the reply."),
    ]
    assert (len(session.turns), session.unknown, session.undone, session.damaged) == (9, {}, False, False)
    assert sum(call.cost for call in session.calls) == pytest.approx(0.000144)


def test_a_recorded_codex_session_in_code_mode_with_a_question_a_plan_and_a_review():
    session, reviewer = sessions("codex", FIXTURES / "interactive/codex")
    assert said(session)[1:5] == ["Asking.\n\nWhich rounding?", "> Which rounding?\n\nEven", PLAN, "Here it is."]
    assert repr(session).count("Loop ends early") == 1
    assert [(tool.command, tool.output[:9], tool.failed) for tool in tools(session)] == [
        ("echo printed; exit 3", "printed", True),
        ("", "TypeError", True),
    ]
    assert (session.unknown, session.internal, reviewer.internal) == ({}, False, True)


def test_an_answer_in_an_unknown_form_stays_as_the_tools_output(tmp_path):
    session = around(ClaudeCode, tmp_path, lambda history: use_tool(history, "AskUserQuestion", QUESTIONS, "Even."))
    assert (between(session), tools(session)) == ([("assistant", ASKED)], [Tool("AskUserQuestion", output="Even.")])


def test_an_answer_that_was_asked_for_as_a_secret_is_not_kept(tmp_path):
    asked = {"questions": [{"id": "a", "question": "Passphrase?", "isSecret": True}]}
    given = '{"answers": {"a": {"answers": ["open sesame"]}}}'
    assert "sesame" not in repr(around(Codex, tmp_path, lambda it: use_tool(it, "request_user_input", asked, given)))


@pytest.mark.parametrize(
    ("kind", "name", "arguments", "output"),
    [
        (ClaudeCode, "ExitPlanMode", {"plan": PLAN}, f"User has approved your plan.\n\n## Approved Plan:\n{PLAN}"),
        (ClaudeCode, "ExitPlanMode", {}, f"Approved.\n\n## Approved Plan (edited by user):\n{PLAN}"),
        (ClaudeCode, "exit_plan_mode", {"plan": PLAN}, ""),
        (ClaudeCode, "SendUserMessage", {"message": PLAN}, ""),
        (Gemini, "write_file", {"file_path": "/home/dev/.gemini/tmp/shop/1/plans/a.md", "content": PLAN}, ""),
        (Opencode, "write", {"filePath": "/srv/shop/.opencode/plans/1-a.md", "content": PLAN}, ""),
    ],
)
def test_a_plan_is_a_reply_once(kind, name, arguments, output, tmp_path):
    session = around(kind, tmp_path, lambda history: use_tool(history, name, arguments, output))
    assert between(session) == [("assistant", PLAN)]
    assert repr(session).count("half to even") == 1


def test_another_file_that_is_written_is_no_speech(tmp_path):
    arguments = {"filePath": "/srv/shop/docs/plans/a.md", "content": PLAN}
    assert between(around(Opencode, tmp_path, lambda history: use_tool(history, "write", arguments, ""))) == []


@pytest.mark.parametrize(
    ("kind", "output"),
    [
        (
            ClaudeCode,
            "The user doesn't want to proceed with this tool use. The tool use was rejected. To tell you how to "
            "proceed, the user said:\nKeep the table.\n\nNote: The user's next message may contain a correction.",
        ),
        (
            Opencode,
            "The user rejected permission to use this specific tool call with the following feedback: Keep the table.",
        ),
        (Gemini, "Plan rejected. User feedback: Keep the table.\n\nThe plan is stored at: a.md"),
    ],
)
def test_the_reason_for_refusing_a_call_is_a_prompt(kind, output, tmp_path):
    session = around(kind, tmp_path, lambda history: use_tool(history, "bash", {"command": "drop"}, output, True))
    assert between(session) == [("user", "Keep the table.")]
    assert [tool.command for tool in tools(session)] == ["drop"]


@pytest.mark.parametrize(
    ("name", "arguments", "spoken"),
    [
        ("update_plan", {"explanation": "Cents come first.", "plan": [{"step": "Migrate"}]}, "Cents come first."),
        ("message_compose_v1", {"variants": [{"subject": "Prices", "body": "In cents."}]}, "Prices\n\nIn cents."),
    ],
)
def test_the_reason_for_a_checklist_and_a_drafted_message_are_replies(name, arguments, spoken, tmp_path):
    session = around(Codex, tmp_path, lambda history: use_tool(history, name, arguments, "Done."))
    assert between(session) == [("assistant", spoken)]


def test_a_codex_block_of_context_does_not_take_the_prompt_along(tmp_path):
    content = [{"type": "text", "text": text} for text in ("<environment_context></environment_context>", "Why?")]
    session = around(Codex, tmp_path, lambda history: history.row("event_msg", type="user_message", message=content))
    assert between(session) == [("user", "Why?")]


def test_a_codex_plan_is_a_reply_once(tmp_path):
    def plan(history):
        history.row("event_msg", type="item_completed", item={"type": "Plan", "text": PLAN})

    def in_a_reply_too(history):
        history.say("agent", f"<proposed_plan>\n{PLAN}\n</proposed_plan>")
        plan(history)

    for act in (plan, in_a_reply_too):
        assert between(around(EarlyCodex, tmp_path / act.__name__, act)) == [("assistant", PLAN)]


def test_a_codex_review_is_a_reply_once(tmp_path):
    history = EarlyCodex(tmp_path, Random(0))
    found = {"overall_explanation": "One fault.", "findings": [{"title": "Off by one", "body": "The loop ends early."}]}
    history.row("event_msg", type="exited_review_mode", review_output=found)
    assert said(only("codex", tmp_path)) == ["One fault.\n\nOff by one\nThe loop ends early."]
    history.say("agent", "One fault: the loop ends early.")
    assert said(only("codex", tmp_path)) == ["One fault: the loop ends early."]


@pytest.mark.parametrize(
    ("kind", "stored", "typed"),
    [
        (ClaudeCode, "<ide_diagnostics>2 warnings</ide_diagnostics>Why?", "Why?"),
        (ClaudeCode, "<user-memory-input>Use tabs.</user-memory-input>", "Use tabs."),
        (
            ClaudeCode,
            "Implement the following plan:\n\nA.\n\nIf this plan can be broken down into tasks, do.",
            "Implement the following plan:\n\nA.",
        ),
        (ClaudeCode, "Base directory for this skill: /x\n\nAlways sort imports.", ""),
        (ClaudeCode, "Caveat: The messages below were generated by the user while running local commands.", ""),
        (ClaudeCode, "<tick>10:00</tick>", ""),
        (ClaudeCode, "Tool loaded.", ""),
        (ClaudeCode, "<bash-input>ls</bash-input>\n<bash-stdout>a.py</bash-stdout>\nWhy?", "Why?"),
        (ClaudeCode, "<command-name>/cost</command-name>\n<command-hue>red</command-hue>", ""),
        (ClaudeCode, "<command-line> is in the log.", "<command-line> is in the log."),
        (Codex, "\n# Files mentioned by the user:\n\n## a.csv: /a.csv\n\n## My request for Codex:\nWhy?\n", "Why?"),
        (Codex, "<in-app-browser-context>a page</in-app-browser-context>\n## My request:\nWhy?", "Why?"),
        (
            Codex,
            "# Diff comments:\nToo slow.\n## My request for Codex:\nFix it.",
            "# Diff comments:\nToo slow.\n\nFix it.",
        ),
        (EarlyCodex, "<environment_context>\n<cwd>/x</cwd>\n</environment_context>", ""),
        (EarlyCodex, "<user_instructions>\nUse tabs.\n</user_instructions>", ""),
        (
            Pi,
            '<skill name="tidy" location="/x/SKILL.md">\nSort imports.\n</skill>\n\nClean up.',
            "/skill:tidy Clean up.",
        ),
        (Pi, '<skill name="tidy" location="/x/SKILL.md">\nSort imports.\n</skill>', "/skill:tidy"),
        (Pi, '<file name="/a.xml">\n<file>\n</file>\nbody\n</file>\n<file name="/b.png"></file>\nWhy?', "Why?"),
        (Pi, '<file name="/a.md">\nbody\n</file>\n', ""),
        (Pi, 'What is <file name="a">x</file> for?', 'What is <file name="a">x</file> for?'),
        (Pi, '<file name="/a.md">\nbody\n</file>\nWhat does </file> close?', "What does </file> close?"),
        (Gemini, "Here is a summary of changes in the user's editor context, in JSON format.", ""),
        (Gemini, "System: Potential loop detected. Details: none.", ""),
        (Gemini, "This is the Gemini CLI. We are setting up the context for our chat.", ""),
    ],
)
def test_a_prompt_is_what_was_typed_and_one_dropped_whole_is_named_as_noise(kind, stored, typed, tmp_path):
    session = around(kind, tmp_path, lambda history: history.prompt(stored))
    assert between(session) == ([("user", typed)] if typed else [])
    assert [session.turns[0].time < time < session.turns[-1].time for time in session.noise] == [True] * (not typed)


@pytest.mark.parametrize(
    ("kind", "stored", "spoken"),
    [
        *[(kind, "<think>Hm.</think>\n\nCents.", "Cents.") for kind in (ClaudeCode, Codex, Gemini, Opencode, Pi)],
        (Gemini, "It prints\n--- Content from referenced files", "It prints\n--- Content from referenced files"),
        (Codex, "See \ue200url\ue202the rule\ue202https://example.org\ue201.", "See [the rule](https://example.org)."),
        (Codex, "See \ue200url\ue202the rule\ue202turn0search1\ue201.", "See the rule."),
        (Pi, "It writes <think>Hm.</think> first.", "It writes <think>Hm.</think> first."),
        (Codex, "Cents.【F:a.py†L1-L9】\ue200cite\ue202turn0search1\ue201 【注】", "Cents. 【注】"),
        (Codex, "Cents.\n<oai-mem-citation>MEMORY.md:1</oai-mem-citation>", "Cents."),
    ],
)
def test_a_reply_loses_its_reasoning_and_citation_marks(kind, stored, spoken, tmp_path):
    assert between(around(kind, tmp_path, lambda history: history.reply(stored))) == [("assistant", spoken)]


NEW = {"type": "hologram", "text": "Round half to even."}


@pytest.mark.parametrize(
    ("kind", "act", "name"),
    [
        (ClaudeCode, lambda history: history.row("assistant", message={"content": [NEW]}), "block/hologram"),
        (
            ClaudeCode,
            lambda history: history.row("attachment", attachment={"type": "aside", "prompt": "Is it so?"}),
            "attachment/aside",
        ),
        (Codex, lambda history: history.row("event_msg", type="item_completed", item=NEW), "event_msg/hologram"),
        (Codex, lambda history: history.row("event_msg", type="user_message", message=[NEW]), "block/hologram"),
        (Codex, lambda history: history.row("response_item", **NEW), "response_item/hologram"),
        (Gemini, lambda history: history.message("gemini", [{"hologram": NEW}]), "part/hologram"),
        (Opencode, lambda history: history.message({"role": "assistant"}, NEW), "part/hologram"),
        (Opencode, lambda history: history.message({"role": "oracle", "text": "Yes."}), "message/oracle"),
        (Opencode, lambda history: history.message({"role": "oracle"}, NEW | {"type": "text"}), "message/oracle"),
        (Pi, lambda history: history.row("message", message={"role": "assistant", "content": [NEW]}), "block/hologram"),
        (Pi, lambda history: history.row("message", message={"role": "oracle", "content": "Yes."}), "message/oracle"),
    ],
)
def test_text_of_an_unknown_kind_is_counted_at_any_depth(kind, act, name, tmp_path):
    assert around(kind, tmp_path, act).unknown == {name: 1}


@pytest.mark.parametrize("kind", HISTORIES)
def test_an_ordinary_session_has_nothing_unknown_and_is_not_internal(kind, tmp_path):
    session = around(kind, tmp_path, lambda history: history.talk())
    assert (session.unknown, session.noise, session.internal) == ({}, frozenset(), False)
