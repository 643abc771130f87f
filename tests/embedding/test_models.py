"""Other models, and moving a palace from one to another. The tests marked `st` need the extra."""

import shutil
from importlib.util import find_spec

import pytest

from palace import Palace, PalaceError
from palace import embedding as model
from palace.core.config import DEFAULT_MODEL
from palace.embedding import download
from palace.ingest.chunker import embedded_text
from palace.maintenance import repair
from support import configure, contents, holding, mine_docs, run, run_json, search, space, write_tree

MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2 (PyTorch)"
DOCS = {
    "backup.md": "Die Datenbank wird jede Nacht um zwei Uhr gesichert.",
    "lunch.md": "Freitags essen wir gemeinsam Pizza.",
    "deploy.md": "新しいバージョンは毎週火曜日に公開されます。",
}


@pytest.fixture
def local_copy(tmp_path):
    """To a palace it is another model."""
    return str(shutil.copytree(download.default_model(), tmp_path / "model"))


def test_a_palace_refuses_to_mix_models_but_is_still_searched_and_written_to(tmp_path, local_copy):
    configure()
    folder = write_tree(tmp_path / "d", {"a.md": "A quokka."})
    mine_docs(folder)
    configure(model=local_copy)
    write_tree(folder, {"b.md": "A numbat."})
    assert "palace repair --reembed" in run("palace-docs", folder, code=1).stderr
    run("palace", "note", "A wombat.")
    assert holding("quokka") and holding("wombat")
    run("palace", "repair", "--reembed")
    assert run_json("palace", "status")["model"] == local_copy and mine_docs(folder).counts["new"] == 1
    assert search("marsupial", limit=3)[2].text in ("A quokka.", "A numbat.", "A wombat.")


def test_a_move_resumes_where_it_stopped_and_search_works_meanwhile(tmp_path, local_copy):
    configure()
    mine_docs(write_tree(tmp_path / "d", {f"{n}.md": f"Kite number {n}." for n in range(400)}))
    before = contents()
    configure(model=local_copy)

    def stop_late(step, done, total):
        if done == 300:
            assert search("number 399")[0].text == "Kite number 399."
            raise KeyboardInterrupt

    with space() as opened, pytest.raises(KeyboardInterrupt):
        opened.progress = stop_late
        repair.reembed(opened)
    with Palace() as palace, space() as opened:
        assert palace.status()["model"] == DEFAULT_MODEL and palace.search("number 7")[0].text == "Kite number 7."
        assert 100 <= repair.reembed(opened) < 300
        assert palace.status()["model"] == local_copy and palace.search("number 7")[0].text == "Kite number 7."
    assert contents() == before


@pytest.mark.skipif(find_spec("sentence_transformers") is not None, reason="the extra is installed")
def test_another_model_asks_for_the_extra(tmp_path):
    configure(model=MULTILINGUAL)
    with pytest.raises(PalaceError, match=r"\[st\] extra"):
        mine_docs(write_tree(tmp_path / "d", DOCS))


@pytest.mark.st
def test_the_onnx_path_agrees_with_the_library():
    from palace.embedding.sentence_transformer import TorchModel

    texts = ["Why not a Redis lock?", "def vat(amount, rate): return amount * rate", "Words go on. " * 50]
    ours, theirs = model.load(DEFAULT_MODEL), TorchModel(DEFAULT_MODEL)
    assert ours.window == theirs.window
    for one, other in zip(ours.embed(texts), theirs.embed(texts), strict=True):
        assert one.vector @ other.vector > 0.97 and one.spans == other.spans
        assert ((one.tokens > 0) == (other.tokens > 0)).mean() > 0.9


@pytest.mark.st
def test_a_multilingual_model_searches_across_languages_within_its_own_window(tmp_path):
    configure()
    mine_docs(write_tree(tmp_path / "d", DOCS | {"long.md": "Ein Satz über gar nichts Besonderes. " * 80}))
    configure(model=MULTILINGUAL)
    with space() as opened:
        repair.reembed(opened)
        loaded = opened.model(model.canonical(MULTILINGUAL))
    with Palace() as palace:
        assert palace.search("when do we back up the database")[0].title == "backup.md"
        assert palace.search("on which day are releases published")[0].title == "deploy.md"
    sizes = [len(loaded.spans(embedded_text(drawer))) for *_, drawers in contents() for drawer in drawers]
    assert 60 < max(sizes) <= loaded.window < 128


@pytest.mark.st
def test_a_local_folder_is_used_with_its_prompts(tmp_path):
    from sentence_transformers import SentenceTransformer

    library = SentenceTransformer(DEFAULT_MODEL, prompts={"query": "query: ", "document": "passage: "})
    library.save(str(tmp_path / "mine"))
    loaded = model.load(str(tmp_path / "mine"))
    for query, prompt in ((True, "query: "), (False, "passage: ")):
        [embedding] = loaded.embed(["red kites"], query=query)
        assert embedding.vector @ library.encode(f"{prompt}red kites") > 0.9999
        assert "red" in ["red kites"[start:end] for start, end in embedding.spans if start >= 0]
