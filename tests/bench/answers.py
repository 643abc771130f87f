"""Is the answer on the screen? A question counts if `palace search` prints its evidence in the first 4,000 characters.

A set has one corpus of sessions. Each question has `evidence`, the words that answer it, and the corpus has a list of
`unanswerable` questions beside its `queries`.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import mean

import corpus
from products import Palace

SCREEN_CHARS = 4_000  # with each run of white space as one

ASK = """
import json, sys
from palace import Palace
from palace.render import screen
palace, results = Palace(), []
for query in json.load(open("queries.json")):
    found = palace.find(query, limit=5)
    lines = screen.lines(found, palace.machine, None, marks=("«", "»"))
    text = "\\n".join("".join(piece for piece, _ in line) for line in lines)
    results.append({"first": found.hits[0].source.removeprefix("ses_"), "weak": found.weak, "screen": text})
json.dump(results, sys.stdout)
"""


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def is_answered(question: dict, screen: str) -> bool:
    visible = letters(" ".join(screen.split())[:SCREEN_CHARS])
    return any(letters(evidence) in visible for evidence in question["evidence"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, metavar="SET.json")
    parser.add_argument("--bin", type=Path, default=Path(".venv/bin"), help="where palace is installed")
    parser.add_argument("--home", type=Path, help="a scratch home to keep, so that the next run need not mine")
    args = parser.parse_args()
    [data] = corpus.load(args.set)
    with tempfile.TemporaryDirectory() as scratch:
        palace = Palace(args.bin.absolute(), (args.home or Path(scratch)).absolute())
        palace.put_sessions(data["sessions"])
        palace.run("palace-session", "--min-messages", 1)

        def ask(questions: list[dict]) -> list[dict]:
            (palace.home / "queries.json").write_text(json.dumps([question["query"] for question in questions]))
            return json.loads(palace.run("python", "-c", ASK).output)

        answered = list(zip(data["queries"], ask(data["queries"]), strict=True))
        told = mean(result["weak"] for result in ask(data["unanswerable"]))
    groups = {"all": answered, "odd": answered[::2], "even": answered[1::2]}
    for question, result in answered:
        groups.setdefault(question["kind"], []).append((question, result))
    for name, pairs in groups.items():
        shares = {
            "screen": mean(is_answered(question, result["screen"]) for question, result in pairs),
            "session@1": mean(result["first"] in question["gold"] for question, result in pairs),
            "weak": mean(result["weak"] for _, result in pairs),
        }
        print(json.dumps({"questions": name, "count": len(pairs)} | {key: round(x, 2) for key, x in shares.items()}))
    print(json.dumps({"questions": "unanswerable", "count": len(data["unanswerable"]), "weak": round(told, 2)}))


if __name__ == "__main__":
    main()
