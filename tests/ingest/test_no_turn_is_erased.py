"""Random histories, mined at random moments: a filed turn stays, and is undone only if it left the conversation."""

import os
import shutil
from random import Random

import pytest

from histories import HISTORIES, SESSION, Opencode
from machines import Machine, quick_palace, records  # noqa: F401
from support import mine_sessions

SEEDS = range(int(os.environ.get("HISTORIES", "2")))
STEPS = 14


def mine(machine, history, store=None):
    with machine.active():
        return mine_sessions(history.agent, path=store or history.store, min_messages=1)


def filed(machine):
    """Whether each text is live. What two machines each went on with may live on as a fork."""
    live = {}
    for source in machine.records():
        for turn in source.turns:
            live[turn.text] = live.get(turn.text, False) or not turn.undone
    return live


def check(machine, history, before):
    """Returns what is filed now."""
    now = filed(machine)
    assert before.keys() - now.keys() == set()
    assert [text for text in history.live if now.get(text) is False and text not in history.went_on_without] == []
    if not history.damaged:
        (source,) = machine.records()
        assert [turn.text for turn in source.turns if turn.text in history.live] == history.live
    if not history.damaged and history.other is None:
        assert [text for text in history.said if now.get(text)] == history.live
    return now


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", HISTORIES)
def test_on_one_machine(kind, seed, tmp_path):
    random, machine, known = Random(seed), Machine(tmp_path / "a"), {}
    history = kind(tmp_path / "store", random)
    for step in range(STEPS):
        history.step(damage=bool(seed % 3))
        if random.random() < 0.6 or step == STEPS - 1:
            mine(machine, history)
            known = check(machine, history, known)
    assert [source.name for source in machine.records()] == [SESSION]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", HISTORIES)
def test_across_sync(kind, seed, tmp_path):
    """The second machine gets copies of the agent's store, and may mine one long after it was taken."""
    random = Random(seed)
    here, there = (Machine(tmp_path / name, tmp_path / "sync") for name in "ab")
    history, copy = kind(tmp_path / "store", random), tmp_path / "copy"
    known = {here: {}, there: {}}
    for _ in range(STEPS):
        history.step(damage=bool(seed % 3))
        if random.random() < 0.4 or not copy.exists():
            shutil.copytree(history.folder, copy, dirs_exist_ok=True)
        machine = random.choice([here, there])
        if random.random() < 0.7:
            mine(machine, history, None if machine is here else copy / history.store.relative_to(history.folder))
        ever = known[machine] | filed(machine)
        if random.random() < 0.5:
            machine.sync()
        known[machine] = filed(machine)
        assert ever.keys() - known[machine].keys() == set()
    mine(here, history)
    ever = known[here] | known[there] | filed(here)
    for machine in (there, here, there, here):
        machine.sync()
    assert here.records() == there.records()
    now = filed(there)
    assert ever.keys() - now.keys() == set()
    assert [text for text in history.live if now.get(text) is False and text not in history.went_on_without] == []
    # opencode deletes what was undone, so a copy that still has it looks like another machine's own ending.
    if not history.damaged and history.other is None and kind is not Opencode:
        assert {text for text in history.said if now.get(text)} == set(history.live)
