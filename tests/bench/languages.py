"""Recall of each model on German and Japanese notes, asked in their own language and in English.

The notes, the questions and their labels in language_sets/ are a model's. docs/models.md has the figures.
"""

import argparse
import json
import tempfile
from pathlib import Path

import corpus
from products import Palace
from recall import ranks

SETS = Path(__file__).parent / "language_sets"


def measure(bin_dir: Path, model: str, data: dict) -> dict[str, list[float]]:
    in_english = [question | {"query": question["english"]} for question in data["queries"]]
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, ".config/palace/config.yaml")
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"model": model, "vectors": "exact"}))
        found = ranks(Palace(bin_dir, Path(home)), data | {"queries": data["queries"] + in_english})
    return {data["id"]: found[: len(in_english)], "english": found[len(in_english) :]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL", help="as `model:` takes it")
    parser.add_argument("--bin", type=Path, default=Path(".venv/bin"), help="where palace is installed")
    args = parser.parse_args()
    for model in args.models:
        for path in sorted(SETS.glob("*.json")):
            [data] = corpus.load(path)
            for language, found in measure(args.bin.absolute(), model, data).items():
                scores = {f"hit@{k}": round(sum(rank <= k for rank in found) / len(found), 2) for k in (1, 5)}
                print(json.dumps({"model": model, "notes": data["id"], "asked_in": language} | scores), flush=True)


if __name__ == "__main__":
    main()
