"""A full disk and a read-only folder."""

import os
import random
import resource
import shutil
import subprocess

import pytest

from palace.core import paths
from support import BIN, configure, contents, mine_docs, run, write, write_tree
from upkeep import every_file, health, run_update, sentence


@pytest.fixture
def docs(home):
    configure(vectors="hnsw")
    folder = write_tree(home / "docs", {"port.md": "Prod DB port is 6543."})
    mine_docs(folder)
    rng = random.Random(0)
    write(folder / "port.md", "".join(f"# {sentence(rng)}\nYes.\n\n" for _ in range(100)))
    return folder


def capped(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def assert_refused(done, reason):
    assert done.returncode in (1, 3) and reason in done.stderr, done
    assert "Traceback" not in done.stderr and "palace failed" not in done.stderr


def test_writes_that_do_not_fit_leave_the_old_state(docs):
    before = contents()
    for size in (0, 40_000):
        assert_refused(run("palace-docs", docs, code=None, **capped(size)), "disk")
        assert_refused(run("palace", "note", "Too late.", code=None, **capped(size)), "disk")
    assert_refused(run("palace", "repair", code=None, **capped(40_000)), "disk")
    assert contents() == before
    assert health().state == "ok"
    assert "6543" in run("palace", "search", "database port", **capped(0)).stdout
    assert run_update().counts["changed"] == 1


def test_a_disk_that_is_really_full(docs, home):
    namespace = ["unshare", "--map-root-user", "--mount"]
    mounting = [*namespace, "mount", "-t", "tmpfs", "none", home]
    if not shutil.which("unshare") or subprocess.run(mounting, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    before, (small, after) = contents(), (home / "small", home / "after")
    small.mkdir()
    script = f"""mount -t tmpfs -o size=4m none {small}; cp -a {paths.palace_home()} {small}/palace
        export PALACE_HOME={small}/palace; cat /dev/zero >{small}/filler 2>/dev/null
        {BIN}/palace search 'database port'; truncate -s -100K {small}/filler
        {BIN}/palace repair; echo "repair: $?"; {BIN}/palace-docs {docs}; echo "docs: $?"
        cp -a $PALACE_HOME {after}"""
    done = subprocess.run([*namespace, "sh", "-c", script], capture_output=True, text=True)
    assert "6543" in done.stdout and "repair: 1" in done.stdout and "docs: 1" in done.stdout, done
    assert done.stderr.count("disk space") >= 2 and "palace failed" not in done.stderr, done.stderr
    assert contents(after) == before


def test_a_read_only_palace_is_searched_and_never_changed(docs):
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (not os.geteuid())
    if as_a_user and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be refused anything")

    def palace(*arguments):
        return subprocess.run([*as_a_user, BIN / "palace", *arguments], capture_output=True, text=True)

    home = paths.palace_home()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        before = every_file(home)
        found = palace("search", "database port")
        assert "6543" in found.stdout and not found.stderr
        assert palace("status").returncode == 0
        for command in (["note", "No."], ["update"], ["repair"], ["forget", "--wing", "docs", "--yes"]):
            assert_refused(palace(*command), "read-only")
        assert f"chmod -R u+w {home}" in palace("doctor").stdout
        assert every_file(home) == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
