"""Media files that a Markdown file references elsewhere in its hashcards collection or Logseq graph."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from flashmt.formats.media import encode_src_attribute, find_media_references, find_referenced_media_files

_HASHCARDS_ROOT_PREFIX = "@/"
_HASHCARDS_DATABASE_NAME = "hashcards.db"
_LOGSEQ_ASSETS_PREFIX = "../assets/"
_LOGSEQ_PAGE_DIRECTORY_NAMES = ("pages", "journals")


def find_collection_media_files(
    directory: Path, note_fields: Iterable[str]
) -> dict[str, Callable[[], IO[bytes]]]:
    """Return an opener for each `@/name` and `../assets/name` that `note_fields` reference, by reference.

    `directory` contains the Markdown file. `@/` is its nearest ancestor with a hashcards database, or else
    `directory` itself.
    """
    directory = directory.resolve()
    ancestors = (directory, *directory.parents)
    root = next((path for path in ancestors if (path / _HASHCARDS_DATABASE_NAME).is_file()), directory)
    directory_by_prefix = {_HASHCARDS_ROOT_PREFIX: root}
    if directory.name in _LOGSEQ_PAGE_DIRECTORY_NAMES:
        directory_by_prefix[_LOGSEQ_ASSETS_PREFIX] = directory.parent / "assets"
    openers = {}
    for reference in {name for fields in note_fields for name in find_media_references(fields)}:
        for prefix, media_directory in directory_by_prefix.items():
            if reference.startswith(prefix):
                field = f'<img src="{encode_src_attribute(reference.removeprefix(prefix))}">'
                for opener in find_referenced_media_files(media_directory, [field]).values():
                    openers[reference] = opener
    return openers
