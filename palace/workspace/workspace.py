"""One process's hold on one palace: its settings, its catalog, and the model and index once they are needed."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from palace import embedding as model
from palace.core import config, paths
from palace.core.errors import IndexUnavailable, PalaceError, Warn
from palace.core.files import holding, open_lock
from palace.core.progress import Progress, silent
from palace.core.scope import EVERYTHING, Scope
from palace.store import database, shelves, vectors
from palace.store.catalog import Catalog
from palace.store.machine import adopt_this_machine

if TYPE_CHECKING:
    from palace.embedding.vectors import Model
    from palace.index.index import Index
    from palace.ingest.miner import Miner
    from palace.search.searcher import Searcher


class Workspace:
    """One that must leave the palace `untouched` reads an older format without upgrading it."""

    def __init__(
        self, home: str | Path | None, warn: Warn, progress: Progress = silent, *, untouched: bool = False
    ) -> None:
        self.untouched = untouched
        self.home, self.warn, self.progress = paths.palace_home(home), warn, progress
        self.config = self.load_config()
        self._reader: Catalog | None = None
        self._model: Model | None = None
        self._threads = threading.RLock()

    def close(self) -> None:
        with self._threads:
            if self._reader:
                self._reader.close()
            self._reader = None
            if "index" in self.__dict__:
                self.index.close()

    def load_config(self) -> config.Config:
        return config.load(paths.config_file(), config.Config)

    def claim(self, catalog: Catalog) -> None:
        """Settle which machine the catalog speaks for, before anything is written to it."""
        adopt_this_machine(catalog, self.machine)

    @property
    def machine(self) -> str:
        return self.config.machine or os.uname().nodename

    @cached_property
    def index(self) -> "Index":
        from palace.index.index import Index

        return Index(self.home, self.config.chroma)

    @cached_property
    def searcher(self) -> "Searcher":
        from palace.search.searcher import Searcher

        return Searcher(self.index, self.model, self.warn)

    def model(self, name: str) -> "Model":
        with self._threads:
            if self._model is None or self._model.name != name:
                self._model = model.load(name)
            return self._model

    def miner(self, catalog: Catalog, *, insist: bool = True) -> "Miner":
        """With the palace's own model. Mining `insist`s that it is the configured one; a note cannot wait."""
        from palace.ingest.miner import Miner

        wanted = model.canonical(self.config.model)
        filled_with = catalog.meta("model") or model.choose(wanted)
        if insist and not model.satisfies(filled_with, wanted):
            raise PalaceError(
                f"This palace was filled with the model {filled_with}, but the config names {wanted}, and models "
                "cannot be mixed. Run `palace repair --reembed` to move it, or change `model:` back."
            )
        return Miner(catalog, self.model(filled_with), self.machine)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """One thread at a time, and errors as sentences."""
        with self._threads:
            try:
                with database.explained(self.home):
                    yield
            except BrokenPipeError:
                raise
            except OSError as error:
                raise PalaceError(
                    f"Cannot use {error.filename or self.home}: {error.strerror or error}. What was stored is "
                    "unchanged. Check the path, its permissions and the free space, and run again."
                ) from error

    @contextmanager
    def reading(self, scope: Scope = EVERYTHING) -> Iterator[Catalog]:
        with self.explained():
            if self._reader is None or self._reader.stale:
                self.close()
                self._reader = Catalog(self.home, write=False, untouched=self.untouched)
            with self._reader.reading(scope):
                yield self._reader

    @contextmanager
    def writing(self) -> Iterator[Catalog]:
        """For a write that is one transaction. It waits for no mine."""
        with self.explained(), closing(Catalog(self.home, write=True)) as catalog:
            self.config = self.load_config()  # a server may have run for days
            self.claim(catalog)
            yield catalog

    @contextmanager
    def turn(self) -> Iterator[None]:
        descriptor = open_lock(self.home / "mine.lock")
        try:
            with holding(descriptor, wait=1) as held:
                if held:
                    yield
                    return
            self.warn("Waiting for another palace run to finish.")
            with holding(descriptor, wait=float("inf")):
                yield
        finally:
            os.close(descriptor)

    def embed_waiting(self, catalog: Catalog, miner: Callable[[], "Miner"]) -> None:
        """What this run has filed, and whatever an earlier one left. With nothing waiting, no model is loaded."""
        if vectors.count_waiting(catalog):
            miner().embed_waiting(self.progress)
        vectors.drop_released(catalog)

    def pack_shelves(self, catalog: Catalog) -> None:
        if shelves.unpacked(catalog):
            from palace.index.shelf import pack_full

            pack_full(catalog, self.progress)

    def tend_index(self, catalog: Catalog, *, fully: bool = False) -> None:
        """The catalog has everything by now, so trouble with the index is a warning."""
        self.pack_shelves(catalog)
        if self.config.vectors != "exact":
            try:
                self.index.catch_up(
                    catalog, self.progress, self.warn, fully=fully, insist=self.config.vectors == "hnsw"
                )
            except IndexUnavailable as error:
                self.warn(
                    f"{str(error).rstrip('.') or 'The index is in use'}. Search works, and the index catches up later."
                )

    def heal_forced_index(self) -> None:
        """Under `vectors: hnsw` the user wants the index, so a search that finds none builds it."""
        if self.config.vectors != "hnsw" or self.config.chroma or self.index.exists():
            return
        if os.access(self.home, os.W_OK) and database.file_identity(self.home / database.FILE_NAME):
            with suppress(PalaceError), self.writing() as catalog:  # the search has its answer by now
                self.tend_index(catalog)
