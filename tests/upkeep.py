"""What the tests of crashes, damage and forgetting share."""

import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from palace import Palace
from palace.core import paths
from palace.core.files import files_under, locked
from palace.embedding.vectors import unpack
from palace.index import state
from palace.maintenance import update
from support import BIN, space, sql

WORDS = """anchor basket candle desert engine forest garden harbor island jacket kettle ladder magnet needle
orchard pepper quartz river saddle tunnel umbrella valley window yellow zebra bridge copper dragon"""


def sentence(rng: random.Random, words=7):
    return " ".join(rng.sample(WORDS.split(), words)).capitalize() + "."


def catalog_path(palace=None):
    return paths.palace_home(palace) / "catalog.sqlite3"


def run_update(palace=None, warnings=None):
    with space(warnings, palace) as opened:
        return update.update(opened)


def forget(id=None, **filters):
    with Palace() as palace:
        plan = palace.preview_forget(id, **filters)
        palace.forget(plan)
    return plan


def health(palace=None):
    with space(palace=palace) as opened, opened.reading() as catalog:
        return opened.index.health(catalog, deep=True)


def every_file(folder):
    return {path: path.read_bytes() for path, _ in files_under(folder)}


def live_vectors(palace=None):
    return dict(sql(catalog_path(palace), "SELECT hash, vector FROM vectors WHERE row IN (SELECT vector FROM drawers)"))


def assert_holds_the_catalog(collection, palace=None):
    found = collection.get(include=["embeddings"])
    held, wanted = dict(zip(found["ids"], found["embeddings"], strict=True)), live_vectors(palace)
    assert wanted.keys() <= held.keys()
    assert np.allclose([held[name] for name in wanted], unpack(list(wanted.values())), atol=1e-4)


def assert_index_is_whole():
    """Chroma itself reads a copy of the files, so that no code of palace's vouches for them."""
    import chromadb

    home = paths.palace_home()
    with tempfile.TemporaryDirectory() as scratch:
        with locked(home / "index.lock"):
            name = state.load(home / "index").name
            shutil.copytree(home / "index" / name, scratch, dirs_exist_ok=True)
        with closing(chromadb.PersistentClient(scratch)) as client:
            assert_holds_the_catalog(client.get_collection(name, embedding_function=None))
    assert [path.name for path in home.glob("index/palace-*")] == [name]


def group_is_gone(leader):
    """A zombie counts as gone: in a container, nothing may reap orphans."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            status, _, group = stat.read_text().rpartition(")")[2].split()[:3]
            if int(group) == leader and status != "Z":
                return False
    return True


class McpServer:
    """A real `palace mcp`, spoken to in plain JSON-RPC."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([BIN / "palace", "mcp"], text=True, start_new_session=True, **pipes)
        client = {"name": "test", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def call(self, tool, **arguments):
        result = self._ask("tools/call", name=f"palace_{tool}", arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def close(self):
        self.process.communicate(timeout=60)

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def _ask(self, method, **params):
        self._send(id=os.urandom(4).hex(), method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
