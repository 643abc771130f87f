"""From a source to its drawers. The same source always gives the same drawers, with the same ids."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from palace.core.records import ID_LENGTH, WRITTEN, Source, Turn, digest
from palace.core.words import inner_words
from palace.embedding.vectors import Model
from palace.ingest.cutting import cut
from palace.ingest.headings import sections
from palace.store.sources import TOOL, Drawer, Touch

VERSION = 1
TEXT_TOKENS = 160
CONTEXT_TOKENS = 32
PAUSE = timedelta(hours=1)  # turns further apart than this never share a drawer, which has one time

_FORK_SUFFIX = re.compile(r" \(fork #\d+\)$")


class _Piece(NamedTuple):
    first: int
    last: int
    time: datetime
    text: str
    context: str = ""
    speakers: str = ""
    copied: bool = False
    tokens: int = 0


def embedded_text(drawer: Drawer) -> str | None:
    """What goes through the model. Titles and file names stay out, so renaming embeds nothing."""
    return None if drawer.speakers == TOOL else f"{drawer.context}\n{drawer.text}".strip()


class Chunker:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._context_tokens = min(CONTEXT_TOKENS, model.window // 5)
        # A word that is cut in two can take more tokens than it did whole.
        self._budget = min(TEXT_TOKENS, model.window - self._context_tokens - 12)

    def drawers(self, source: Source) -> list[Drawer]:
        pieces = self._conversation(source.turns) if source.kind == "session" else self._document(source)
        label = _FORK_SUFFIX.sub("", source.title)
        seen: Counter[str] = Counter()
        drawers = []
        for position, piece in enumerate(sorted(pieces, key=lambda piece: piece.first)):
            seen[piece.text] += 1
            extra = piece.context if piece.speakers == TOOL else f"{label}\n{piece.context}"
            own_id = digest(source.id, piece.text, str(seen[piece.text]))[:ID_LENGTH]
            drawers.append(
                Drawer(
                    id=source.id if source.kind in WRITTEN and not position else own_id,
                    position=position,
                    first=piece.first,
                    last=piece.last,
                    time=int(piece.time.timestamp()),
                    speakers=piece.speakers,
                    copied=piece.copied or bool(source.copy_of),
                    context=piece.context,
                    text=piece.text,
                    keywords=f"{extra}\n{inner_words(piece.text + ' ' + extra)}".strip(),
                )
            )
        return drawers

    def _document(self, source: Source) -> Iterator[_Piece]:
        line, counted_to = 1, 0
        for offset, end, trail in sections(source.name if source.kind == "doc" else "", source.text):
            section = source.text[offset:end]
            for n, (start, stop, _) in enumerate(cut(section, self._model.spans(section), self._budget)):
                line += source.text.count("\n", counted_to, offset + start)
                counted_to, text = offset + start, section[start:stop]
                above = [heading for heading in trail if n or heading not in text]
                context = self._trimmed(" > ".join(above), keep_end=True)
                yield _Piece(line, line + text.count("\n"), source.time, text, context)

    def _conversation(self, turns: Sequence[Turn]) -> Iterator[_Piece]:
        """A prompt shares a drawer with its reply; a reply that needs more carries the prompt as context."""
        before = ""
        for exchange in _exchanges(turns):
            packed: list[_Piece] = []
            opener = exchange[0][1]
            for number, turn in exchange:
                # Beside a short prompt, the start of a long reply keeps the question from standing alone.
                room = self._budget - packed[0].tokens if len(packed) == 1 else 0
                room *= room >= self._budget // 2
                for start, end, tokens in cut(turn.text, self._model.spans(turn.text), self._budget, room):
                    text = turn.text[start:end]
                    piece = _Piece(number, number, turn.time, text, "", f"0:{turn.role}", turn.copied, tokens)
                    if packed and self._joins(packed[-1], piece):
                        packed[-1] = _joined(packed[-1], piece)
                    else:
                        packed.append(piece)
                yield from _tool_work(number, turn)
            if packed:
                question = self._trimmed(opener.text) if len(packed) > 1 and opener.role == "user" else ""
                yield packed[0]._replace(context=self._trimmed(before, keep_end=True))
                yield from (piece._replace(context=question) for piece in packed[1:])
                before = next(turn.text for _, turn in reversed(exchange) if turn.text)

    def _joins(self, held: _Piece, piece: _Piece) -> bool:
        return (
            held.last != piece.first
            and held.tokens + piece.tokens <= self._budget
            and held.copied == piece.copied
            and abs(piece.time - held.time) <= PAUSE
        )

    def _trimmed(self, text: str, *, keep_end: bool = False) -> str:
        near = " ".join((text[-400:] if keep_end else text[:400]).split())
        spans = self._model.spans(near)
        if len(spans) <= self._context_tokens:
            return near
        if keep_end:
            return near[spans[-self._context_tokens][0] :].split(" ", 1)[-1]
        return near[: spans[self._context_tokens][0]].rsplit(" ", 1)[0]


def touches(source: Source) -> list[Touch]:
    return [
        Touch(posixpath.normpath(posixpath.join(source.cwd, path)), number, exchange[0][0], exchange[-1][0])
        for exchange in _exchanges(source.turns)
        for number, turn in exchange
        for tool in turn.tools
        for path in tool.paths
    ]


def _exchanges(turns: Sequence[Turn]) -> list[list[tuple[int, Turn]]]:
    """Numbered turns, in runs that each begin with a prompt. A summary stands alone."""
    exchanges: list[list[tuple[int, Turn]]] = []
    for number, turn in enumerate(turns, 1):
        if turn.role != "assistant" or not exchanges or exchanges[-1][0][1].role == "summary":
            exchanges.append([])
        exchanges[-1].append((number, turn))
    return exchanges


def _joined(held: _Piece, piece: _Piece) -> _Piece:
    speaker = piece.speakers.removeprefix("0")
    new_voice = "" if held.speakers.endswith(speaker) else f" {len(held.text) + 2}{speaker}"
    return held._replace(
        last=piece.last,
        text=f"{held.text}\n\n{piece.text}",
        speakers=held.speakers + new_voice,
        tokens=held.tokens + piece.tokens,
    )


def _tool_work(number: int, turn: Turn) -> Iterator[_Piece]:
    for tool in turn.tools:
        if text := tool.text:
            for n, (start, end, _) in enumerate(cut(text, (), 1)):
                context = text[:80].split("\n")[0] if n else ""
                yield _Piece(number, number, turn.time, text[start:end], context, TOOL, turn.copied)
