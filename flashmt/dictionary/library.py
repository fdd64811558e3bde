"""The installed dictionaries: index files in a directory of their own, which backups and sync ignore."""

import re
import shutil
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
lazy from tempfile import TemporaryDirectory

from flashmt.dictionary.index import INDEX_SUFFIX, DamagedIndexError, DictionaryIndex, DictionaryInfo
from flashmt.dictionary.records import DictionaryMetadata
from flashmt.errors import FlashmtError
from flashmt.files import atomic_write
from flashmt.language.tags import get_base_language, get_language_name, normalize_language_tag
from flashmt.progress import ProgressCallback, ignore_progress, scale_progress
from flashmt.text import escape_control_characters
lazy from flashmt.bulk import disable_garbage_collection
lazy from flashmt.dictionary.download import download_pair
lazy from flashmt.dictionary.index_writer import write_index
lazy from flashmt.dictionary.lookup import Dictionary
lazy from flashmt.dictionary.readers.source import DAMAGE_ERRORS, read_dictionary
lazy from flashmt.language.detection import detect_language, get_locale_language

DICTIONARY_DIRECTORY_NAME = "dictionaries"

_MAX_NAME_LENGTH = 50
_READING_FRACTION = 0.7
_DOWNLOAD_FRACTION = 0.7
_MAX_SAMPLE_SIZE = 100
_WORK_DIRECTORY_PREFIX = ".work-"
_ABANDONED_WORK_SECONDS = 24 * 3600
_PAIR_PATTERN = re.compile(r"([a-z]{2,3})-([a-z]{2,3})", re.I)


class MissingDictionaryError(FlashmtError):
    """No dictionary is installed for `language`, or none at all if that is None.

    `pair` names the one to download, such as "es-en", or is None.
    """

    def __init__(self, language: str | None, native_language: str | None = None) -> None:
        self.language = language
        self.pair = language and suggest_pair(language, native_language)
        subject = f"no dictionary for {get_language_name(language)}" if language else "no dictionary yet"
        download = f"`flashmt dictionary add {self.pair or 'PAIR'}` downloads one from WikDict"
        super().__init__(
            f"There is {subject}. {download}{'' if self.pair else ' for a pair such as es-en'}, and "
            "`flashmt dictionary add FILE` reads a StarDict, dictd, Yomitan or Wiktionary file, or a table "
            "of words and meanings."
        )


def parse_pair(text: str) -> tuple[str, str] | None:
    """Return the tags in a `text` such as "es-en", or None if it does not have that form."""
    if not (match := _PAIR_PATTERN.fullmatch(text)):
        return None
    language, native_language = map(normalize_language_tag, match.groups())
    if language == native_language:
        raise FlashmtError(f"A pair needs two different languages, got “{text}”.")
    return language, native_language


def suggest_pair(language: str, native_language: str | None = None) -> str | None:
    """Return the pair to download for `language`, or None if no other language is likely to be native."""
    language = get_base_language(language)
    candidates = map(get_base_language, filter(None, (native_language, get_locale_language(), "en")))
    return next((f"{language}-{candidate}" for candidate in candidates if candidate != language), None)


class DictionaryLibrary:
    """The dictionaries of one data directory."""

    def __init__(self, data_directory: Path) -> None:
        self.directory = data_directory / DICTIONARY_DIRECTORY_NAME

    def list_dictionaries(self) -> tuple[list[DictionaryInfo], list[DamagedIndexError]]:
        """Return the dictionaries, the last added first, and an error for each index that cannot be read."""
        infos = []
        errors = []
        for path in sorted(self._list_paths(), key=lambda path: (-path.stat().st_mtime_ns, path.name)):
            try:
                with closing(DictionaryIndex(path)) as index:
                    infos.append(index.info)
            except DamagedIndexError as error:
                errors.append(error)
        return infos, errors

    def open_language(self, language: str, native_language: str | None = None) -> Dictionary:
        """Open the dictionaries of `language`.

        Those with meanings in `native_language` are chosen if there are any, else those with meanings in the
        same language as the last added.

        Raises:
            MissingDictionaryError: There is none.
        """
        language = normalize_language_tag(language)
        infos, errors = self.list_dictionaries()
        infos = [info for info in infos if get_base_language(info.language) == get_base_language(language)]
        if not infos:
            raise errors[0] if errors else MissingDictionaryError(language, native_language)
        native_languages = [get_base_language(info.native_language or "") for info in infos]
        preferences = (
            native_language and get_base_language(normalize_language_tag(native_language)),
            *native_languages,
        )
        chosen_language = next((tag for tag in preferences if tag and tag in native_languages), "")
        return Dictionary(
            [
                DictionaryIndex(self._get_path(info.name))
                for info, tag in zip(infos, native_languages, strict=True)
                if tag in (chosen_language, "")
            ]
        )

    def open_for_words(
        self, words: Sequence[str], language: str | None = None, native_language: str | None = None
    ) -> Dictionary:
        """Call `open_language`. If `language` is None, detect it, or choose the one with the most of `words`.

        Raises:
            FlashmtError: There is no dictionary, or several languages have as many of `words`.
        """
        return self.open_language(language or self._choose_language(words), native_language)

    def download(
        self, language: str, native_language: str, report: ProgressCallback = ignore_progress
    ) -> DictionaryInfo:
        """Download WikDict's dictionary from `language` to `native_language`, check it, and index it."""
        try:
            work_directory = self._create_work_directory()
        except OSError as error:
            raise FlashmtError(f"Cannot write in {self.directory}: {error.strerror}.") from error
        with work_directory as directory_name:
            path = download_pair(
                language, native_language, Path(directory_name), scale_progress(report, 0, _DOWNLOAD_FRACTION)
            )
            return self.add_file(
                path, language, native_language, scale_progress(report, _DOWNLOAD_FRACTION, 1)
            )

    def add_file(
        self,
        path: Path,
        language: str | None = None,
        native_language: str | None = None,
        report: ProgressCallback = ignore_progress,
    ) -> DictionaryInfo:
        """Index the dictionary at `path`. It replaces one of the same file name, title and languages."""
        filename = escape_control_characters(path.name.encode(errors="replace").decode()) or str(path)
        metadata = DictionaryMetadata(
            filename.lstrip(".").partition(".")[0],
            language=language and normalize_language_tag(language),
            native_language=native_language and normalize_language_tag(native_language),
        )
        try:
            with self._create_work_directory() as directory_name, disable_garbage_collection():
                index_path = Path(directory_name, f".index{INDEX_SUFFIX}")
                reading_report = scale_progress(report, 0, _READING_FRACTION)
                with closing(
                    read_dictionary(path, metadata, Path(directory_name), reading_report)
                ) as records:
                    write_index(index_path, records, metadata, scale_progress(report, _READING_FRACTION, 1))
                return self._install_index(index_path, filename)
        except FlashmtError as error:
            raise FlashmtError(escape_control_characters(f"Cannot add {filename}. {error}")) from error
        except (OSError, sqlite3.OperationalError) as error:
            reason = getattr(error, "strerror", None) or error
            raise FlashmtError(escape_control_characters(f"Cannot add {filename}: {reason}.")) from error
        except DAMAGE_ERRORS as error:
            message = f"Cannot add {filename}. The file is truncated or damaged: {str(error)[:200]}."
            raise FlashmtError(escape_control_characters(message)) from error

    def remove(self, name: str) -> None:
        """Delete the index of the dictionary `name`. Its source file and the notes made from it stay."""
        paths_by_name = {path.stem: path for path in self._list_paths()}
        if name not in paths_by_name:
            names = ", ".join(sorted(paths_by_name)) or "none"
            raise FlashmtError(
                escape_control_characters(f"There is no dictionary “{name}”. Installed: {names}.")
            )
        try:
            paths_by_name[name].unlink()
        except OSError as error:
            raise FlashmtError(f"Cannot remove {paths_by_name[name]}: {error.strerror}.") from error

    def _choose_language(self, words: Sequence[str]) -> str:
        infos, errors = self.list_dictionaries()
        languages = list(dict.fromkeys(get_base_language(info.language) for info in infos))
        sample = words[:: len(words) // _MAX_SAMPLE_SIZE + 1]
        if len(sample) > 1 and (detected_language := detect_language(sample)):
            return detected_language
        if not languages:
            raise errors[0] if errors else MissingDictionaryError(None)
        if len(languages) == 1:
            return languages[0]
        match_counts = {}
        for language in languages:
            with self.open_language(language) as dictionary:
                match_counts[language] = sum(map(bool, map(dictionary.look_up, sample)))
        best_count = max(match_counts.values())
        best_languages = [language for language in languages if match_counts[language] == best_count]
        if best_count and len(best_languages) > 1:
            names = " and ".join(map(get_language_name, best_languages))
            raise FlashmtError(f"The dictionaries of {names} match equally. Choose one with --language.")
        return best_languages[0]

    def _create_work_directory(self) -> TemporaryDirectory[str]:
        """Return a temporary directory on the library's file system, since `/tmp` may be small."""
        self.directory.mkdir(parents=True, exist_ok=True)
        for path in self.directory.glob(f"{_WORK_DIRECTORY_PREFIX}*"):  # A killed process leaves one.
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_WORK_SECONDS:
                    shutil.rmtree(path)
        return TemporaryDirectory(
            prefix=_WORK_DIRECTORY_PREFIX, dir=self.directory, ignore_cleanup_errors=True
        )

    def _install_index(self, index_path: Path, filename: str) -> DictionaryInfo:
        with closing(DictionaryIndex(index_path)) as index:
            info = index.info
        stem = f"wikdict-{filename}" if info.format_name == "WikDict" else filename
        base_name = re.sub(r"\W+", "-", stem.lstrip(".").partition(".")[0].lower()).strip("-")
        name = base_name = base_name[:_MAX_NAME_LENGTH] or info.language
        other_names = {
            other.name
            for other in self.list_dictionaries()[0]
            if (other.title, other.language, other.native_language)
            != (info.title, info.language, info.native_language)
        }
        for number in range(2, len(other_names) + 2):
            if name in other_names:
                name = f"{base_name}-{number}"
        with atomic_write(self._get_path(name)) as temporary_path:
            index_path.replace(temporary_path)
        return info._replace(name=name)

    def _list_paths(self) -> list[Path]:
        return list(self.directory.glob(f"[!.]*{INDEX_SUFFIX}"))

    def _get_path(self, name: str) -> Path:
        return self.directory / f"{name}{INDEX_SUFFIX}"
