"""Work in many steps, such as a mine. Such runs take turns, so none embeds what another has just done."""

from collections.abc import Iterator
from contextlib import contextmanager

from palace.store.catalog import Catalog
from palace.workspace import purge
from palace.workspace.workspace import Workspace


@contextmanager
def mining(space: Workspace) -> Iterator[Catalog]:
    """It first finishes a purge that was cut off."""
    with space.writing() as catalog, space.turn():
        if purge.is_demanded(catalog):
            purge.finish(space, catalog)
        yield catalog
