"""What notes, diary entries and facts share: their project, and being filed in one transaction."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from palace.core import config, limits
from palace.core.errors import UsageError
from palace.core.projects import PROJECT_FILE, Projects, checkout_of
from palace.core.records import Source
from palace.ingest.scrub import scrub
from palace.store import blocks, sources
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace


class Project(NamedTuple):
    name: str
    root: str
    wing: str


def project_of(catalog: Catalog, name: str | None = None, folder: Path | None = None) -> Project:
    """The one that is named, else the folder's. The home folder is no project."""
    if name:
        known = catalog.value("SELECT project FROM sources WHERE project = ? COLLATE NOCASE", config.label(name))
        docs = catalog.value("SELECT wing FROM sources WHERE project = ? AND kind = 'doc'", known)
        return Project(known or name, "", docs or config.wing_name(known or name))
    try:
        folder = (folder or Path.cwd()).resolve()
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted. Go to another, or name the project.") from None
    if Path.home().resolve().is_relative_to(folder):
        return Project("", "", "wing_general")
    name, root = Projects(sources.project_names(catalog)).identify(str(folder))
    settings = config.load(checkout_of(folder) / PROJECT_FILE, config.ProjectConfig)
    return Project(name, root, config.wing_name(settings.wing or name))


def checked(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty. Give its text.")
    if len(text) > limits.WRITTEN_CHARS:
        raise UsageError(f"The {what} is over {limits.WRITTEN_CHARS:,} characters. Save it as a doc instead.")
    return text.strip()


def file(space: Workspace, catalog: Catalog, written: Sequence[Source]) -> list[sources.Row]:
    """All of them or none. Writing something again lifts the block that forgetting it left."""
    written = [scrub(source, space.config) for source in written]
    with space.miner(catalog, insist=False) as miner:
        prepared = [miner.prepare(source) for source in written]
        miner.commit()
        with catalog.transaction():
            for chunked in prepared:
                mark = blocks.source_marks(chunked.source)[0]
                # Ending or replacing what a killed purge left behind is not writing it again.
                fact, left_behind = chunked.source.fact, sources.by_key(catalog, chunked.source.key)
                retiring = left_behind and (chunked.source.replaced_by or (fact and fact.valid_to))
                if not retiring and catalog.value("SELECT active FROM blocks WHERE mark = ?", mark):
                    blocks.set_marks(catalog, [mark], "", active=False)
                miner.save(chunked)
            return [row for source in written for row in sources.select(catalog, "key = ?", source.key)]
