"""Which of a repository's files are docs, and what is read of each."""

import json
from pathlib import Path

import pytest

from palace.core import limits
from palace_wrappers.docs.reading import NotFiled, read_doc
from support import configure, holding, mine_docs, search, write, write_tree

CELLS = [
    {"cell_type": "markdown", "source": ["# Prices\n", "We store cents. ![](data:image/png;base64,iVBORw0KGgo=)"]},
    {"cell_type": "code", "source": "price = 1", "outputs": [{"data": {"image/png": "A" * limits.DOC_BYTES}}]},
    {"cell_type": "hologram", "source": None},
    {"cell_type": "raw", "source": "\\newpage"},
    {"cell_type": "markdown", "source": "## Why\r\nFloats drift."},
]
PROSE = "# Prices\nWe store cents. ![](data:image/png;base64,…)\n\n## Why\nFloats drift."


def taken(folder, **options):
    configure()
    mine_docs(folder, **options)
    return {str(Path(hit.source).relative_to(folder)) for hit in holding("quokka")}


def test_a_notebook_is_read_by_its_prose_however_large_its_output(tmp_path):
    assert read_doc(write(tmp_path / "a.IPYNB", "\ufeff" + json.dumps({"cells": CELLS, "nbformat": 4}))) == PROSE
    cells = [{"cell_type": "heading", "level": 2, "source": "Why"}, {"cell_type": "code", "input": "x"}, CELLS[-1]]
    old = write(tmp_path / "old.ipynb", json.dumps({"worksheets": [{"cells": cells}], "nbformat": 3}))
    assert read_doc(old) == "## Why\n\n## Why\nFloats drift."


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.ipynb", '{"cells": [\n<<<<<<< HEAD', "not a valid notebook"),
        ("a.ipynb", '{"cells": [7]}', "not a valid notebook"),
        ("a.ipynb", '{"cells": [{"cell_type": "Markdown", "source": "x"}]}', "not a valid notebook"),
        ("a.ipynb", "[" * 100_000, "not a valid notebook"),
        ("a.ipynb", json.dumps({"cells": CELLS[1:3]}), "empty"),
        ("a.ipynb", json.dumps({"cells": [{"cell_type": "markdown", "source": "x " * limits.DOC_BYTES}]}), "over 2 MB"),
        ("release.tar.gz.asc", "-----BEGIN PGP SIGNATURE-----\n\niQEz\n", "not a doc"),
        ("heights.asc", "ncols 4\nnrows 6\n", "not a doc"),
        ("requirements.txt", "# pinned\r\n-r base.txt\r\nrich[jupyter]==15.0 \\\r\n  --hash=sha256:ab\r\n", "require"),
        ("frozen.txt", "rich==15.0\ntyper==0.20\n", "require"),
        ("Requirements/dev.txt", "pytest\nmypy >= 1 ; os_name == 'posix'\ngit+https://example.org/a\n", "require"),
    ],
    ids=lambda text: text[:20],
)
def test_what_only_has_a_docs_name_is_left_with_its_reason(tmp_path, name, text, reason):
    with pytest.raises(NotFiled, match=reason):
        read_doc(write(tmp_path / name, text))


def test_each_formats_suffixes_are_filed_and_a_notebooks_checkpoint_is_not(tmp_path):
    docs = "a.asc b.ad c.mdown d.Rmd e.qmd f.rest g.textile h.pod i.rdoc j.wiki requirements.txt".split()
    docs += ["l.mdtxt", "m.ronn", "n.wikitext", "o.pod6"]
    notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": "# Pets\n\nA quokka in a notebook."}]})
    files = {name: f"The shop must sell a quokka, says {name}." for name in docs}
    folder = write_tree(tmp_path / "shop", files | {"k.ipynb": notebook, ".ipynb_checkpoints/k.ipynb": notebook + " "})
    assert taken(folder) == {*docs, "k.ipynb"}
    assert search("quokka in a notebook")[0].text == "# Pets\n\nA quokka in a notebook."


def test_test_data_and_requirements_are_filed_only_when_asked_for(tmp_path):
    docs = ["tests/README.md", "tests/plan.rst", "docs/fixtures/how.md", "data/notes.md", "docs/tests/a.txt"]
    data = ["tests/fixtures/a.md", "pkg/testdata/b.md", "src/test/resources/c.md", "tests/d.yaml"]
    files = {name: f"A quokka in {name}." for name in docs + data}
    folder = write_tree(tmp_path / "tests/shop", files | {"requirements-dev.txt": "quokka==1.0"})
    assert taken(folder) == set(docs)
    asked = ("fixtures/", "tests/*.yaml", "requirements-dev.txt")
    assert taken(folder, include=asked) == {*docs, "tests/fixtures/a.md", "tests/d.yaml", "requirements-dev.txt"}
    mine_docs(folder / "pkg/testdata")
    assert taken(folder) == {*docs, "pkg/testdata/b.md"}
