"""The storage interface that a sync needs, and its implementation on a directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final, Literal, Protocol, override
from urllib.parse import quote, unquote

from flashmt.errors import FlashmtError
from flashmt.files import write_atomically
from flashmt.sync.changeset import CHANGESET_NAME_PATTERN

type ObjectNamespace = Literal["parcels", "media"]

# These values are stored, as directory names and in PostgreSQL rows.
CHANGESET_NAMESPACE: Final = "parcels"
MEDIA_NAMESPACE: Final = "media"

_LEARNER_DIRECTORY_PREFIX = "flashmt-"


class ObjectStore(Protocol):
    """Named, immutable byte strings, each of which is written atomically."""

    def list_names(self, namespace: ObjectNamespace) -> set[str]:
        """Return the names of the objects in `namespace`."""

    def get_object(self, namespace: ObjectNamespace, name: str) -> bytes | None:
        """Return an object's contents, or None if it does not exist."""

    def put_object(self, namespace: ObjectNamespace, name: str, data: bytes) -> None:
        """Store `data` under `name`."""

    def discard_object(self, namespace: ObjectNamespace, name: str) -> None:
        """Stop listing a corrupt object, so that a device that has its contents uploads them again."""


class PersonalStore(ObjectStore, Protocol):
    """One learner's objects on a personal target."""

    def list_learner_names(self) -> list[str]:
        """Return the names of all learners with changesets on the target."""


class DirectoryStore(PersonalStore):
    """A personal store with one file for each object.

    Two devices never write the same file, so it needs no locks and a file-sync service may mirror it.
    """

    def __init__(self, root_directory: Path, learner_name: str) -> None:
        self._root_directory = root_directory
        self._learner_directory = root_directory / (_LEARNER_DIRECTORY_PREFIX + quote(learner_name, safe=""))

    @override
    def list_learner_names(self) -> list[str]:
        paths = sorted(self._root_directory.glob(f"{_LEARNER_DIRECTORY_PREFIX}*/{CHANGESET_NAMESPACE}"))
        return [unquote(path.parent.name.removeprefix(_LEARNER_DIRECTORY_PREFIX)) for path in paths]

    @override
    def list_names(self, namespace: ObjectNamespace) -> set[str]:
        with (
            self._translate_os_errors(),
            suppress(FileNotFoundError),
            os.scandir(self._learner_directory / namespace) as entries,
        ):
            return {
                entry.name
                for entry in entries
                if namespace == MEDIA_NAMESPACE or _is_complete_changeset_file(entry)
            }
        return set()

    @override
    def get_object(self, namespace: ObjectNamespace, name: str) -> bytes | None:
        with self._translate_os_errors(), suppress(FileNotFoundError):
            return (self._learner_directory / namespace / name).read_bytes()
        return None

    @override
    def put_object(self, namespace: ObjectNamespace, name: str, data: bytes) -> None:
        directory = self._learner_directory / namespace
        with self._translate_os_errors():
            self._learner_directory.mkdir(mode=0o700, exist_ok=True)
            directory.mkdir(exist_ok=True)
            # An object that a power failure removes is uploaded again, so its directory is not flushed.
            write_atomically(directory / name, data, batched=True)

    @override
    def discard_object(self, namespace: ObjectNamespace, name: str) -> None:
        directory = self._learner_directory / namespace
        with self._translate_os_errors():
            (directory / name).replace(directory / f"{name}.damaged")

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FlashmtError(
                f"Cannot use the directory {self._root_directory}: {error.strerror}."
            ) from error


def _is_complete_changeset_file(entry: os.DirEntry[str]) -> bool:
    """Return whether the file has the size in its name, which a partly mirrored file does not."""
    match = CHANGESET_NAME_PATTERN.fullmatch(entry.name)
    return match is not None and int(match["size"]) == entry.stat().st_size
