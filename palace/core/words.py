"""What a word is, for the keyword index and for queries alike."""

import re
import unicodedata
from collections.abc import Iterator

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could d did didn do does
    doesn doing don for from had has have having he her here hers him his how i if in into is isn it its just
    ll m me my of on or our ours re s she should so some such t than that the their theirs them then there
    these they this those to us ve was wasn we were what when where which while who whom whose why will with
    would you your yours""".split()
)

# Kana, Han, Hangul and Thai: written without spaces, or with endings joined on.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\u0e00-\u0e7f\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*")  # with any combining accents
RUN = re.compile(f"[{_UNSPACED}]+|[^{_UNSPACED}]+")
# FTS5 takes accents off, but these are letters of their own.
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"} | dict(zip("łŁøØđĐı", "lLoOdDi", strict=True))
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def content_spans(text: str) -> Iterator[tuple[int, int]]:
    return (word.span() for word in WORD.finditer(text) if word[0].lower() not in STOP_WORDS)


def parts(word: str) -> list[str]:
    """`parseHTTPHeader` gives its three words, and CJK its characters, where FTS5 would see one word."""
    if word.isascii():
        return [word] if word.islower() or len(word) > 80 else _HUMP.split(word)
    runs = RUN.findall(unicodedata.normalize("NFKC", word))
    split = (part for run in runs for part in (run if UNSPACED.match(run) else _HUMP.split(run)))
    return [part.translate(_PLAIN_LETTERS) for part in split]


def inner_words(text: str) -> str:
    """The parts or the plain spelling of every word that has some, to be indexed beside the text."""
    spellings = ((word, " ".join(parts(word))) for word in dict.fromkeys(WORD.findall(text)))
    return " ".join(other for word, other in spellings if other != word)
