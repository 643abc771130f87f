"""Claude Code's branches, its queue of prompts, and the sessions that it starts for itself."""

import pytest

from reading import claude_row, only, said, undone, write

OPENING = [
    claude_row("a", None, "user", "Caveat.", isMeta=True),
    claude_row("b", "a", "user", "Prices?"),
    claude_row("c", "b", "assistant", "Cents."),
    claude_row("d", "c", "user", "Rounding?"),
    claude_row("e", "d", "assistant", "To even."),
]
SAID = ["Prices?", "Cents.", "Rounding?", "To even."]
THINKING = [{"type": "thinking", "thinking": "Hm."}]


def read(tmp_path, *rows):
    return only("claude-code", write(tmp_path / "s1.jsonl", [*OPENING, *rows]))


@pytest.mark.parametrize("parent", [None, "a", "c", "missing"])
@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("user", "<bash-input>make</bash-input>"),
        ("user", "<command-name>/model</command-name>"),
        ("user", [{"type": "tool_result", "tool_use_id": "late", "content": "ok"}]),
        ("system", None),
        ("not-yet-invented", None),
    ],
)
def test_housekeeping_on_an_old_row_hides_nothing_even_when_the_talk_goes_on_from_it(kind, content, parent, tmp_path):
    row = claude_row("x", parent, kind, content)
    assert said(read(tmp_path, row)) == SAID
    assert said(read(tmp_path, row, claude_row("y", "x", "user", "Currency?"))) == [*SAID, "Currency?"]


def test_a_compaction_on_an_old_row_hides_nothing(tmp_path):
    boundary = claude_row("x", None, "system", None, subtype="compact_boundary", logicalParentUuid="c")
    summary = claude_row("y", "x", "user", "On prices.", isCompactSummary=True)
    session = read(tmp_path, boundary, summary, claude_row("z", "y", "user", "Currency?"))
    assert (said(session), session.undone) == ([*SAID, "On prices.", "Currency?"], False)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("user", "Tax?"),
        ("user", [{"type": "image"}]),
        ("user", "<command-message>tax</command-message>"),
        ("assistant", THINKING),
    ],
)
def test_a_new_prompt_or_reply_on_an_old_row_leaves_the_branch(kind, content, tmp_path):
    session = read(tmp_path, claude_row("x", "c", kind, content), claude_row("y", "x", "assistant", "Included."))
    assert (undone(session), said(session)[-1]) == (SAID[2:], "Included.")


def test_reasoning_alone_leaves_no_branch(tmp_path):
    assert said(read(tmp_path, claude_row("x", "b", "assistant", THINKING))) == SAID


def test_a_branch_that_goes_on_after_it_was_left_is_a_second_terminals(tmp_path):
    session = read(tmp_path, claude_row("x", "c", "user", "Tax?"), claude_row("y", "e", "user", "Currency?"))
    assert said(session) == [*SAID, "Tax?", "Currency?"]


def queue(operation, content=None):
    row = {"type": "queue-operation", "operation": operation, "sessionId": "s1", "timestamp": "2026-03-01T09:00:00Z"}
    return row | ({"content": content} if content else {})


TYPED = queue("enqueue", "Use euros.")
ATTACHED = claude_row("x", "e", "attachment", None, attachment={"type": "queued_command", "prompt": "Use euros."})
ROW = claude_row("x", "e", "user", "Use euros.")
REPLY = claude_row("r", "e", "assistant", "Working.")
LATER = claude_row("x", "r", "user", "Use euros.")


@pytest.mark.parametrize(
    ("rows", "times"),
    [
        ([TYPED], 0),
        ([TYPED, queue("dequeue")], 0),
        ([TYPED, queue("popAll", "Use euros."), REPLY], 0),
        ([TYPED, queue("remove"), REPLY], 1),
        ([TYPED, REPLY], 1),
        ([TYPED, queue("remove"), ATTACHED], 1),
        ([TYPED, ATTACHED, queue("remove")], 1),
        ([TYPED, queue("dequeue"), ROW], 1),
        ([TYPED, REPLY, queue("dequeue"), LATER], 1),
        ([TYPED, queue("enqueue", "Soon."), REPLY, claude_row("x", "r", "user", "Use euros.\nSoon.")], 1),
        ([TYPED, REPLY, claude_row("x", "r", "user", "<bash-input>Use euros.</bash-input>")], 0),
        ([TYPED, queue("remove"), REPLY, LATER], 2),
        ([queue("enqueue", "<task-notification>Use euros.</task-notification>"), queue("remove"), REPLY], 0),
    ],
)
def test_a_queued_prompt_is_kept_once_if_it_was_sent(rows, times, tmp_path):
    assert "\n".join(said(read(tmp_path, *rows))).count("Use euros.") == times


def test_a_queued_prompt_that_a_row_repeats_is_named_as_noise(tmp_path):
    early = read(tmp_path, TYPED, REPLY).turns[-2]
    assert (early.text, read(tmp_path, TYPED, REPLY, queue("dequeue"), LATER).noise) == ("Use euros.", {early.time})


def test_a_queued_prompt_is_undone_with_the_reply_that_took_it(tmp_path):
    session = read(tmp_path, TYPED, queue("remove"), REPLY, claude_row("x", "c", "user", "Tax?"))
    assert undone(session) == [*SAID[2:], "Use euros.", "Working."]


@pytest.mark.parametrize(
    ("name", "prompt", "internal"),
    [
        ("a1", "Survey the retries.", False),
        ("a1", "Warmup", True),
        ("acompact-1", "Summarise.", True),
        ("aprompt_suggestion-1", "Suggest.", True),
        ("aside_question-1", "By the way?", False),
    ],
)
def test_the_clients_own_sub_agents_are_internal(name, prompt, internal, tmp_path):
    write(tmp_path / f"agent-{name}.jsonl", [claude_row("a", None, "user", prompt, isSidechain=True, agentId=name)])
    assert only("claude-code", tmp_path).internal == internal


def test_a_branch_command_names_its_origin(tmp_path):
    rows = [*(row | {"forkedFrom": {"sessionId": "s0"}} for row in OPENING), claude_row("x", "e", "user", "Tax?")]
    session = only("claude-code", write(tmp_path / "s1.jsonl", rows))
    assert (session.forked_from, [turn.copied for turn in session.turns]) == ("s0", [True] * 4 + [False])


@pytest.mark.parametrize("frame", ["[Request interrupted by user]", "Base directory for this skill: /x\n\nSort."])
@pytest.mark.parametrize("step", [1, -1])
def test_a_clients_block_beside_a_typed_one_goes_alone(frame, step, tmp_path):
    content = [{"type": "text", "text": text} for text in (frame, "Tax?")[::step]]
    assert said(read(tmp_path, claude_row("x", "e", "user", content))) == [*SAID, "Tax?"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [("/tmp/a.log has it", True), ("<div> is off", True), ("/model opus", False), ("<agent-message>Hi", False)],
)
def test_a_queued_prompt_may_start_with_a_path_or_a_tag(text, kept, tmp_path):
    queue = {"type": "queue-operation", "timestamp": OPENING[0]["timestamp"]}
    session = read(tmp_path, queue | {"operation": "enqueue", "content": text}, queue | {"operation": "remove"})
    assert said(session) == ([*SAID, text] if kept else SAID)


@pytest.mark.parametrize("result", ["The user doesn't want to proceed.", "## Approved Plan:\nRound to even."])
def test_a_plan_that_is_only_in_its_file_is_a_reply_once(result, tmp_path):
    path = {"file_path": "/home/dev/.claude/plans/rounding.md"}
    calls = {
        "Write": path | {"content": "Round up."},
        "Edit": path | {"old_string": "up", "new_string": "to even"},
        "ExitPlanMode": {},
    }
    uses = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in calls.items()]
    answer = [{"type": "tool_result", "tool_use_id": "ExitPlanMode", "content": result}]
    session = read(tmp_path, claude_row("x", "e", "assistant", uses), claude_row("y", "x", "user", answer))
    assert said(session) == [*SAID, "Round to even."]


SIDECHAINS = [
    claude_row("p", None, "user", "Survey the taxes.", isSidechain=True),
    claude_row("w", None, "user", "Warmup", isSidechain=True),
    claude_row("q", "p", "assistant", "There are two.", isSidechain=True),
    claude_row("v", "w", "assistant", "Ready.", isSidechain=True),
]


@pytest.mark.parametrize("place", [0, 3, 5])
def test_sub_agents_in_their_parents_file_are_sessions_of_their_own(place, tmp_path):
    session = only("claude-code", write(tmp_path / "s1.jsonl", [*OPENING[:place], *SIDECHAINS, *OPENING[place:]]))
    assert (said(session), undone(session)) == (SAID, [])
    assert [(one.id, one.parent, one.internal, said(one)) for one in session.sub_agents] == [
        ("s1:agent-p", "s1", False, ["Survey the taxes.", "There are two."]),
        ("s1:agent-w", "s1", True, ["Warmup", "Ready."]),
    ]


def test_a_file_may_hold_nothing_but_sub_agents(tmp_path):
    session = only("claude-code", write(tmp_path / "s1.jsonl", SIDECHAINS))
    assert (session.id, session.turns, len(session.sub_agents)) == ("s1", (), 2)
