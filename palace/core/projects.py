"""Which project a folder belongs to. It reads git's files, so git need not be installed."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from palace.core.limits import NAME_CHARS
from palace.core.text import one_line

PROJECT_FILE = "palace.yaml"

_WORKTREES = re.compile(r"(?:(?P<project>.*[^._-])[._-]+|\.)?worktrees?")


def checkout_of(folder: Path) -> Path:
    """The top of the working tree; outside git, the nearest folder with a palace.yaml; else the folder."""
    # A home folder kept in git for its dotfiles does not make everything under it one project.
    above = [folder, *(parent for parent in folder.parents if not Path.home().is_relative_to(parent))]
    for marker in (".git", PROJECT_FILE):
        for candidate in above:
            try:
                if (candidate / marker).exists():
                    return candidate
            except OSError:
                continue
    return folder


def git_dir(checkout: Path) -> Path:
    """The repository that a checkout shares with its worktrees."""
    own = checkout / ".git"
    if link := _read(own).removeprefix("gitdir:").strip():
        own = checkout / link
    return (own / _read(own / "commondir").strip()).resolve()


def root_of(folder: Path) -> Path:
    """The main checkout, for a worktree too."""
    checkout = checkout_of(folder)
    repository = git_dir(checkout)
    if repository.name.startswith("."):  # .git, or a .bare beside its worktrees
        return repository.parent
    return repository if repository.suffix == ".git" and "modules" not in repository.parts else checkout


class Projects:
    """Names projects by their folder. An unrelated namesake also gets its parent folder's name."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self._names = dict(known)  # by root
        self._seen: dict[str, tuple[str, str]] = {}
        self._repositories: dict[str, str] = {"": ""}

    @property
    def roots(self) -> list[str]:
        return list(self._names)

    def repository(self, root: str) -> str:
        """Its remote, which is the same in every clone, without any user or password."""
        if root not in self._repositories:
            self._repositories[root] = _remote(Path(root)) if root.startswith("/") else ""
        return self._repositories[root]

    def identify(self, folder: str) -> tuple[str, str]:
        """The project's name and its root."""
        if not folder:
            return "", ""
        if folder not in self._seen:
            root = self._root(Path(folder).resolve()) if folder.startswith("/") else Path(folder.replace("\\", "/"))
            if str(root) not in self._names:
                self._names[str(root)] = self._free_name(root)
            self._seen[folder] = self._names[str(root)], str(root)
        return self._seen[folder]

    def _root(self, folder: Path) -> Path:
        root = root_of(folder)
        return (self._main_checkout(folder) or root) if root == folder and not os.path.exists(folder) else root  # noqa: PTH110 (it never raises)

    def _main_checkout(self, gone: Path) -> Path | None:
        """Of a worktree that has been removed: by git's own record of it, or by where tools put worktrees."""
        known = [Path(root) for root in self._names]
        for root in known:
            links = (_read(link).strip() for link in root.glob(".git/worktrees/*/gitdir"))
            if any(link and gone.is_relative_to(Path(link).parent) for link in links):
                return root
        for parent in gone.parents:
            if not (named := _WORKTREES.fullmatch(parent.name)):
                continue
            if named["project"]:  # shop.worktrees/feature, beside shop
                return parent.with_name(named["project"])
            for part in gone.relative_to(parent).parts[:2]:  # worktrees/shop/feature, or worktrees/1a2b/shop
                for root in (parent.with_name(part), *known):
                    if root.name == part and (root in known or os.path.exists(root / ".git")):  # noqa: PTH110
                        return root
        return None

    def _free_name(self, root: Path) -> str:
        name = root.name.removesuffix(".git") or "root"
        for parent in reversed(root.parent.parts[1:]):
            holders = [Path(other) for other, held in self._names.items() if held == name]
            if not any(_unrelated(root, other) for other in holders):
                break
            name = f"{name}-{parent}"
        return one_line(name, NAME_CHARS - len("wing_"))


def _unrelated(one: Path, other: Path) -> bool:
    """A folder that is gone has probably moved, and two clones of one remote are one project."""
    try:
        return one.is_dir() and other.is_dir() and not (_remote(one) and _remote(one) == _remote(other))
    except OSError:
        return False


def _remote(root: Path) -> str:
    found = re.search(r"^\s*url\s*=\s*(?:\w+://)?(?:\S+@)?(\S+)", _read(git_dir(root) / "config"), re.MULTILINE)
    return found[1].replace(":", "/").removesuffix(".git") if found else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
