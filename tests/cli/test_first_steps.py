"""What a newcomer meets: an empty palace, and the shell's completion."""

import os
import subprocess

import pytest

from support import BIN, configure, install, run


def test_an_empty_palace_names_the_agents_found_and_the_command_to_run():
    assert "--agent NAME --path" in run("palace", "search", "cart").stderr
    install("pi"), install("codex")
    assert "Found codex, pi on this machine. Run `palace-session`" in run("palace", "search", "cart").stderr
    assert "Found codex, pi" in run("palace", "status").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("palace rec", "recap"),
        ("palace fact ''", "add end list"),
        ("palace search cart --undo", "--undone"),
        ("palace search --project ''", "shop"),
        ("palace usage --by mo", "month model"),
        ("palace-session --agent copilot-", "copilot-cli"),
    ],
)
def test_bash_completes(typed, offered):
    configure()
    if "--project" in typed:
        run("palace", "note", "Cents.", "--project", "shop")
        run("palace", "note", "Odd.", "--project", "$(touch pwned)")
    program = typed.split()[0]
    script = f"""eval "$({program} --show-completion; true)"
        COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        $(complete -p {program} | sed 's/.*-F //; s/ .*//') {program}; echo "${{COMPREPLY[*]}}" """
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True).split() == offered.split()


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-"])
def test_a_closed_stream_is_no_failure(closed):
    done = subprocess.run(f"{BIN}/palace status {closed}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
