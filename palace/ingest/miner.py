"""Chunk, embed and commit. Embedding runs ahead on other threads; each source lands whole or not at all."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

from palace.core.errors import PalaceError
from palace.core.records import Source, Version, digest
from palace.embedding.vectors import Model, pack, quantize, unpack
from palace.ingest import chunker
from palace.store import sources
from palace.store.catalog import Catalog
from palace.store.sources import Drawer

STEP = 96  # texts between commits, and so the most that a kill can cost
WAITING_CHARS = 2_000_000

Packed = tuple[str, bytes, bytes]  # the hash, the vector and the token signs


class Chunked(NamedTuple):
    source: Source
    drawers: list[Drawer]
    hashes: list[str | None]


class Miner:
    def __init__(self, catalog: Catalog, model: Model, machine: str) -> None:
        self.embedded = 0
        self._catalog, self._model, self._machine = catalog, model, machine
        self._chunker = chunker.Chunker(model)
        self._pool = ThreadPoolExecutor(model.workers)
        self._running: deque[Future[list[Packed]]] = deque()
        self._unstored: set[str] = set()
        self._waiting: deque[tuple[Chunked, Version | None, Callable[[], None]]] = deque()

    def __enter__(self) -> "Miner":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After Ctrl-C, what is embedded by then is still committed."""
        self._pool.shutdown(cancel_futures=kind is not None)
        self._running = deque(future for future in self._running if not future.cancelled())
        if kind in (None, KeyboardInterrupt):
            self.commit()

    def add(
        self,
        source: Source,
        version: Version | None = None,
        then: Callable[[], None] = lambda: None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """File a source soon. `then` runs in its transaction. A `version` means that it was filed elsewhere."""
        self._waiting.append((self.prepare(source, progress), version, then))
        held = sum(len(drawer.text) for chunked, *_ in self._waiting for drawer in chunked.drawers)
        if len(self._waiting) >= STEP or held >= WAITING_CHARS:
            self.commit()

    def prepare(self, source: Source, progress: Callable[[float], None] = lambda share: None) -> Chunked:
        """Cut a source up, and start on the texts that have no vector yet."""
        chunked = self.chunk(source)
        missing = list(self._missing(chunked).items())
        for start in range(0, len(missing), self._model.batch):
            batch = missing[start : start + self._model.batch]
            self._unstored.update(text_hash for text_hash, _ in batch)
            self._running.append(self._pool.submit(self._embed, batch))
            if len(self._unstored) >= 2 * STEP:
                self.commit(leave=STEP)
                progress(start / len(missing))
        return chunked

    def adopt(self, packed: Sequence[Packed]) -> None:
        """Take vectors that another machine made with this model, so long as they have its shape."""
        vector_size, token_size = self._sizes
        fitting = [
            (text_hash, vector, signs)
            for text_hash, vector, signs in packed
            if len(vector) == vector_size and any(vector) and signs and not len(signs) % token_size
        ]
        with self._catalog.transaction():
            self._insert(fitting)

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        vector, signs = pack("", self._model.embed([""])[0])
        return len(vector), len(signs)

    def chunk(self, source: Source) -> Chunked:
        drawers = self._chunker.drawers(source)
        texts = map(chunker.embedded_text, drawers)
        return Chunked(source, drawers, [text and digest(self._model.name, text) for text in texts])

    def commit(self, leave: int = 0) -> None:
        """Store vectors until only `leave` are outstanding, and file the sources that then have all theirs."""
        done: list[Packed] = []
        while self._running and len(self._unstored) - len(done) > leave:
            done += self._running[0].result()
            self._running.popleft()
        with self._catalog.transaction():
            self._store(done)
            unstored = self._unstored - {text_hash for text_hash, *_ in done}
            while self._waiting and unstored.isdisjoint(self._waiting[0][0].hashes):
                chunked, version, then = self._waiting.popleft()
                self.save(chunked, version)
                then()
        self._unstored = unstored

    def save(self, chunked: Chunked, version: Version | None = None) -> None:
        """Inside a transaction."""
        catalog, source = self._catalog, chunked.source
        if catalog.meta("model") is None:
            catalog.set_meta("model", self._model.name)
            catalog.set_meta("chunker", chunker.VERSION)
        if catalog.meta("model") != self._model.name:
            raise PalaceError(f"The palace moved to {catalog.meta('model')} during this command. Run it again.")
        if version and (stored := sources.by_key(catalog, source.key)) and stored.version > version:
            return  # a note was changed here while this copy waited for its vectors
        if missing := self._missing(chunked):
            self._store(self._embed(list(missing.items())))
        query = "SELECT row, vector FROM vectors WHERE hash = ?"
        vectors = [catalog.rows(query, text_hash)[0] if text_hash else (None, None) for text_hash in chunked.hashes]
        row = sources.save(catalog, source, version or sources.next_version(catalog, source, self._machine))
        drawers = [(drawer, vector) for drawer, (vector, _) in zip(chunked.drawers, vectors, strict=True)]
        sources.set_drawers(catalog, row, drawers, chunker.touches(source))
        catalog.run("DELETE FROM gists WHERE source = ?", row)
        if blobs := [blob for _, blob in vectors if blob]:
            catalog.put("gists", [(row, quantize(unpack(blobs).sum(axis=0)))])

    def _missing(self, chunked: Chunked) -> dict[str, str]:
        return {
            text_hash: chunker.embedded_text(drawer) or ""
            for drawer, text_hash in zip(chunked.drawers, chunked.hashes, strict=True)
            if text_hash
            and (self._catalog.db.in_transaction or text_hash not in self._unstored)
            and not self._catalog.value("SELECT 1 FROM vectors WHERE hash = ?", text_hash)
        }

    def _embed(self, batch: Sequence[tuple[str, str]]) -> list[Packed]:
        embeddings = self._model.embed([text for _, text in batch])
        return [(text_hash, *pack(text, one)) for (text_hash, text), one in zip(batch, embeddings, strict=True)]

    def _store(self, packed: Sequence[Packed]) -> None:
        self._insert(packed)
        self.embedded += len(packed)

    def _insert(self, packed: Sequence[Packed]) -> None:
        tag = sources.model_tag(self._model.name)
        for text_hash, vector, signs in packed:
            insert = "INSERT OR IGNORE INTO vectors (hash, model, vector) VALUES (?, ?, ?) RETURNING row"
            if row := self._catalog.value(insert, text_hash, tag, vector):
                self._catalog.put("tokens", [(row, signs)])
