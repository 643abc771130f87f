"""The import rules of ARCHITECTURE.md."""

import ast
import subprocess
import sys

import pytest

import palace
from support import ROOT, configure, mine_sessions, put_session

FRONTS = ("palace.cli", "palace.mcp", "palace.api")
ABOVE_THE_CORE = (
    *FRONTS,
    "palace.workspace.workspace",
    "palace.maintenance.update",
    "palace.maintenance",
    "palace.exchange",
    "palace.memory",
)
FORBIDDEN = {
    "palace_wrappers": (*ABOVE_THE_CORE, "palace.store", "palace.index", "palace.search", "palace.embedding"),
    "palace_wrappers.readers": ("palace.ingest", "palace.ingest.stage"),
    "palace.store": (
        *ABOVE_THE_CORE,
        "palace_wrappers",
        "palace.ingest",
        "palace.index",
        "palace.search",
        "palace.embedding",
    ),
    "palace.embedding": (
        *ABOVE_THE_CORE,
        "palace_wrappers",
        "palace.ingest",
        "palace.index",
        "palace.search",
        "palace.store",
    ),
    "palace.ingest": (*ABOVE_THE_CORE, "palace_wrappers", "palace.index", "palace.search"),
    "palace.index": (*ABOVE_THE_CORE, "palace_wrappers", "palace.ingest", "palace.search"),
    "palace.search": (*ABOVE_THE_CORE, "palace_wrappers", "palace.ingest"),
    "palace.memory": FRONTS,
    "palace.maintenance": FRONTS,
    "palace.exchange": FRONTS,
}
OWNERS = {
    "chromadb": "palace.index.worker",
    "onnxruntime": "palace.embedding.onnx",
    "tokenizers": "palace.embedding.onnx",
    "sentence_transformers": "palace.embedding.sentence_transformer",
    "huggingface_hub": "palace.embedding.download",
    "mcp": "palace.mcp.tools",
    "typer": "palace.cli",
    "rich": "palace.cli.output",
}


def within(module, package):
    return f"{module}.".startswith(f"{package}.")


def imports():
    for base, package in ((ROOT, "palace"), (ROOT / "wrappers", "palace_wrappers")):
        for path in (base / package).rglob("*.py"):
            module = ".".join(path.relative_to(base).with_suffix("").parts)
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((module, prefix + alias.name) for alias in node.names)


IMPORTS = list(imports())


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way(package):
    own = [(module, target) for module, target in IMPORTS if within(module, package)]
    assert own and not [pair for pair in own if any(within(pair[1], other) for other in FORBIDDEN[package])]


@pytest.mark.parametrize("library", OWNERS)
def test_each_heavy_library_has_one_owner(library):
    users = {module for module, target in IMPORTS if within(target, library)}
    assert users and all(within(module, OWNERS[library]) for module in users)


@pytest.mark.parametrize(
    ("entry", "arguments", "spared"),
    [
        ("wrappers import session_main", [], {"numpy", "onnxruntime", "chromadb", "rich"}),
        ("main import main", ["wake-up"], {"numpy", "onnxruntime", "chromadb", "mcp"}),
        ("main import main", ["search", "cart"], {"chromadb", "mcp", "rich", "torch"}),
    ],
)
def test_a_command_imports_only_what_it_needs(entry, arguments, spared):
    configure(vectors="auto")
    put_session("a", "Is the cart slow?", "Yes.", "Hm.")
    mine_sessions()
    code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); from palace.cli.{entry} as go; go()"
    loaded = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).splitlines()[-1].split()
    assert "palace.workspace.workspace" in loaded and not spared & set(loaded)


def test_the_public_names():
    assert palace.__all__ == ["Hit", "Palace", "PalaceError"] and all(hasattr(palace, name) for name in palace.__all__)
