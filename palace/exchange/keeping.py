"""What the config keeps at home, out of every sync folder and off every server."""

from palace.core import config
from palace.store import names, sources
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace


def stays_home(catalog: Catalog, settings: config.Sync, row: sources.Row) -> bool:
    """An imported copy stays with its original."""
    originals = sources.by_name(catalog, row.copy_of) if row.copy_of else []
    return any(settings.keeps(one.wing, one.project) for one in (row, *originals))


def warn_of_idle_names(space: Workspace, catalog: Catalog) -> None:
    """A slip of the pen here would send what should stay."""
    settings = space.config.syncing
    idle = {*settings.keep_wings, *settings.keep_projects}
    for wing, project in names.wings_and_projects(catalog):
        idle -= settings.keeping(wing, project)
    for name in sorted(idle):
        space.warn(f"The config keeps {name!r} at home, but no wing or project has that name. Check its spelling.")
