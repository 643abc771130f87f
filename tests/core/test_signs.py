"""Token signs are small, and the same whether they were just made or come from format 1."""

import shutil

import numpy as np
import pytest

from palace.core import paths, signs
from support import FIXTURES, configure, run, sql

FORMAT_1 = FIXTURES / "palace-format-1"


@pytest.mark.parametrize("width", [384, 768, 100, 7])
def test_format_1_signs_become_those_of_the_tokens_themselves(width):
    tokens = np.random.default_rng(width).normal(size=(30, width))
    assert signs.from_format_1(np.packbits(tokens > 0, axis=1).tobytes(), width) == signs.pack(tokens)


def test_a_token_takes_half_its_signs_and_a_repeat_takes_nothing():
    rng = np.random.default_rng(0)
    tokens = rng.normal(size=(10, 384))
    repeated = np.vstack([tokens, tokens[:4] + rng.normal(scale=0.1, size=(4, 384))])
    assert signs.pack(repeated) == signs.pack(tokens) == np.packbits(tokens[:, :192] > 0, axis=1).tobytes()


@pytest.mark.parametrize(("data", "width"), [(b"", 384), (b"x" * 47, 384), (b"x" * 48, 0)])
def test_what_is_not_whole_tokens_gives_none(data, width):
    assert signs.from_format_1(data, width) == b""


@pytest.mark.parametrize("way", ["catalog", "sync"])
def test_format_1_vectors_are_taken_with_their_signs_packed_anew(way, tmp_path):
    configure()
    query = "SELECT hash, signs FROM vectors v JOIN tokens t ON t.vector = v.row"
    before = dict(sql(shutil.copytree(FORMAT_1 / "palace", tmp_path / "old") / "catalog.sqlite3", query))
    if way == "catalog":
        shutil.copytree(FORMAT_1 / "palace", paths.palace_home())
        run("palace", "status")
    else:
        run("palace", "sync", shutil.copytree(FORMAT_1 / "sync", tmp_path / "sync"))
    after = dict(sql(paths.palace_home() / "catalog.sqlite3", query))
    assert len(before.keys() & after.keys()) > 5
    assert all(after[name] == signs.from_format_1(before[name], 384) for name in before.keys() & after.keys())
