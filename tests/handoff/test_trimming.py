from hypothesis import given
from hypothesis import strategies as st

from palace.core.records import Tool
from palace.core.results import Said
from palace.handoff.history import BUDGET, history


def said(role, text="", *tools):
    return Said(1, role, "2026-03-02T12:00:00Z", text, tools, False)


def pairs(*turns):
    return [(exchange.prompt, exchange.reply) for exchange in history(turns).exchanges]


def test_any_order_of_turns_becomes_prompts_and_replies():
    assert pairs(
        said("summary", "We chose Postgres."),
        said("user", "Run the tests."),
        said("user", "Quickly."),
        said("assistant", "", Tool("bash", "pytest", output="1 failed", failed=True), Tool("think")),
        said("assistant", "One fails."),
        said("user", "Why?"),
    ) == [
        ("(No prompt was recorded.)", "(A summary of the conversation so far.)\nWe chose Postgres."),
        ("Run the tests.\n\nQuickly.", "[bash failed] pytest\n1 failed\n\nOne fails."),
        ("Why?", "(No reply was recorded.)"),
    ]


def test_a_long_message_is_whole_while_there_is_room():
    long = "word " * 10_000 + "end"
    assert pairs(said("user", long), said("assistant", "Read.")) == [(long, "Read.")]


@given(st.lists(st.tuples(*[st.sampled_from([0, 10, 2_000, 20_000])] * 2), min_size=1, max_size=30))
def test_the_opening_ask_and_the_latest_exchanges_always_fit(sizes):
    turns = []
    for number, (asked, answered) in enumerate(sizes):
        turns += [said("user", f"ask {number} " + "word " * asked), said("assistant", "word " * answered + "done")]
    kept = history(turns)
    assert sum(exchange.size for exchange in kept.exchanges) <= BUDGET
    numbers = [int(exchange.prompt.split()[1]) for exchange in kept.exchanges]
    assert numbers == [0, *range(1 + kept.left_out, len(sizes))]
    assert numbers[-1] == len(sizes) - 1
    assert all(exchange.reply.endswith("done") for exchange in kept.exchanges)
    assert kept.trimmed == (kept.left_out > 0 or any("cut …]" in one.prompt + one.reply for one in kept.exchanges))
