"""The import pipeline: read all files, copy their media, and write their content in one transaction.

For each file, the transaction runs `match_notes`, `write_notes`, `write_cards`, `write_reviews`,
`write_flags` and `write_goals`. The summary is built from their results. The learner's memory cache is marked
stale in the transaction and rebuilt after the commit, so that the replay does not hold the write lock.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, NamedTuple, Unpack

from flashmt.bulk import disable_garbage_collection
from flashmt.errors import FlashmtError
from flashmt.formats.bundle import RESET_PSEUDO_RATING, ImportNotice, NoteBundle, ReadOptions
from flashmt.formats.reader import SUPPORTED_IMPORT_SUFFIXES, open_note_bundle
from flashmt.formats.tables.bare_words import BareWordListError
from flashmt.import_export.cards import write_cards
from flashmt.import_export.flags import write_flags
from flashmt.import_export.goals import write_goals
from flashmt.import_export.history import write_reviews
from flashmt.import_export.journal import JournalRecorder
from flashmt.import_export.lookup import match_notes
from flashmt.import_export.media import MediaCopyResult, MediaImporter
from flashmt.import_export.notes import write_notes
from flashmt.import_export.origin import ImportOrigin
from flashmt.import_export.preview import build_preview
from flashmt.import_export.suggestions import (
    accept_corrections,
    describe_suggestions,
    discard_duplicates,
    update_source_state,
)
from flashmt.import_export.types import ImportOptions, ImportSummary
from flashmt.language.detection import DeckLanguages
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.pending_rebuild import mark_memory_caches_stale, run_pending_rebuild
from flashmt.scheduler.scheduler import Scheduler
from flashmt.scheduler.subscriptions import ensure_subscribed
from flashmt.store.archive import ARCHIVE_SUFFIX
from flashmt.store.database import Database
from flashmt.store.decks import ensure_decks, split_deck_name, validate_deck_name
from flashmt.store.events import get_last_event_id
from flashmt.store.language_assignment import (
    LanguageChoice,
    detect_and_save_languages,
    parse_language_choice,
    set_languages,
)
from flashmt.store.languages import get_deck_languages
from flashmt.text import escape_control_characters, pluralize
lazy from flashmt.import_export.bare_words import complete_bare_words

_DEFAULT_DECK_NAME = "Words"
_DOWNLOAD_COUNTER_PATTERN = re.compile(r" ?\(\d{1,2}\)$")  # Browsers append it to a repeated download.


@dataclass(frozen=True)
class _ImportRequest:
    """The arguments of `Importer.import_files` that apply to every file."""

    deck: str | None
    scheduler: Scheduler | None
    report: ProgressCallback
    confirm_history: Callable[[ImportSummary], bool]
    read_options: ReadOptions
    reverse: bool
    dry_run: bool
    corrections: bool | Collection[int]
    language_choice: LanguageChoice | None


class _ParsedFile(NamedTuple):
    bundle: NoteBundle
    origin: ImportOrigin
    summary: ImportSummary
    """Describes only the file, and not yet the result of importing it."""
    language_choice: LanguageChoice | None


class Importer:
    """Imports files into one collection."""

    SUPPORTED_SUFFIXES = SUPPORTED_IMPORT_SUFFIXES
    """The suffixes that a file picker offers."""

    def __init__(self, db: Database, media_directory: Path) -> None:
        self._db = db
        self._media_directory = media_directory

    def import_files(
        self,
        sources: Sequence[Path | IO[bytes]],
        deck: str | None = None,
        history_for: Scheduler | None = None,
        report: ProgressCallback = ignore_progress,
        confirm_history: Callable[[ImportSummary], bool] = lambda summary: True,
        **options: Unpack[ImportOptions],
    ) -> list[ImportSummary]:
        """Import all of `sources` or none, and return a summary for each.

        Args:
            sources: Paths or binary streams.
            deck: The target deck. By default, the file's decks or its name are used.
            history_for: The scheduler of the learner who receives the reviews and subscribes to the decks.
            report: Called only before the commit, so an exception that it raises cancels the entire import.
            confirm_history: Called for each file with a history. If it returns false, the history is skipped.
            **options: See `ImportOptions`.
        """
        dry_run = options.pop("dry_run", False)
        reverse = options.pop("reverse", False)
        corrections = options.pop("apply_corrections", False)
        language_choice = parse_language_choice(
            options.pop("language", None), options.pop("native_language", None)
        )
        read_options = ReadOptions(**options)  # type: ignore[misc]
        if deck is not None:
            validate_deck_name(deck)
        if corrections and corrections is not True and len(sources) > 1:
            raise FlashmtError(f"Corrections can be selected by number for one file, got {len(sources)}.")
        request = _ImportRequest(
            deck,
            history_for,
            report,
            confirm_history,
            read_options,
            reverse,
            dry_run,
            corrections,
            language_choice,
        )
        with disable_garbage_collection():
            # The bundles are freed when this call returns, which lowers the peak memory of the replay.
            summaries = self._read_and_commit(sources, request)
            if history_for and not dry_run:
                # The import is committed, so it must not be reported as failed. If the rebuild fails, as on a
                # full disk, it stays pending, and its next attempt raises the error.
                with suppress(FlashmtError):
                    run_pending_rebuild(history_for)
        return summaries

    def _read_and_commit(
        self, sources: Sequence[Path | IO[bytes]], request: _ImportRequest
    ) -> list[ImportSummary]:
        media_importer = MediaImporter(self._db, self._media_directory, dry_run=request.dry_run)
        with ExitStack() as stack:
            request.report("Reading", 0)
            files = [_read_file(self._db, source, request, stack) for source in sources]
            history_flags = [_is_history_accepted(file.summary, request) for file in files]
            try:
                media_results = []
                for file in files:
                    with _add_filename_to_errors(file.summary.filename):
                        media_results.append(media_importer.copy_files(file.bundle, request.report))
                media_importer.flush_copied_files()
                with self._db.transaction(rollback=request.dry_run):
                    media_importer.record_files()
                    summaries = self._write_files(files, media_results, history_flags, request)
            except BaseException:
                media_importer.delete_copied_files()
                raise
        return summaries

    def _write_files(
        self,
        files: list[_ParsedFile],
        media_results: list[MediaCopyResult],
        history_flags: list[bool],
        request: _ImportRequest,
    ) -> list[ImportSummary]:
        """Write all `files` in the open transaction, and record the changes for an undo."""
        db = self._db
        last_event_id = get_last_event_id(db)
        recorder = JournalRecorder(
            db, [file.summary.filename for file in files], [file.origin.source_key for file in files]
        )
        summaries = [
            self._write_file(file, media, request, recorder, include_history=include_history)
            for file, media, include_history in zip(files, media_results, history_flags, strict=True)
        ]
        if get_last_event_id(db) != last_event_id:
            request.report("Learning from the history", 0)
            mark_memory_caches_stale(db, after_event_id=last_event_id)
        if not request.dry_run:
            recorder.save_journal()
        return summaries

    def _write_file(
        self,
        file: _ParsedFile,
        media: MediaCopyResult,
        request: _ImportRequest,
        recorder: JournalRecorder,
        *,
        include_history: bool,
    ) -> ImportSummary:
        """Run the database stages for one file, and build its summary."""
        db = self._db
        bundle = media.bundle
        has_field_override = bool(request.read_options.front or request.read_options.back)
        request.report("Adding cards", 0)
        with _add_filename_to_errors(file.summary.filename):
            matches = accept_corrections(db, match_notes(db, bundle, file.origin), request.corrections)
            request.report("Adding cards", 0.2)
            notes = write_notes(db, bundle, matches, file.origin, has_field_override=has_field_override)
            request.report("Adding cards", 0.7)
            cards = write_cards(db, bundle, matches, notes.note_ids, reverse=request.reverse)
            languages = _assign_languages(db, cards.deck_names, file.language_choice)
            recorder.add_changes(notes.updates.previous_rows, discard_duplicates(db, matches))
            file.origin.save_directory(db)
            update_source_state(db, bundle, file.origin, matches, notes.note_ids)
        preview = build_preview(bundle, matches.deck_names)
        review_count = 0
        goal_notices: list[ImportNotice] = []
        if request.scheduler:
            context = request.scheduler.context
            if include_history and (file.summary.has_history or bundle.suspension_times):
                review_count = write_reviews(
                    context, bundle, cards.card_ids, request.report, dry_run=request.dry_run
                )
            if include_history and bundle.flags:
                write_flags(context, bundle.flags, cards.card_ids)
            ensure_subscribed(context, cards.deck_names)
            if include_history and bundle.deck_goals:
                goal_changes, goal_notices = write_goals(
                    db, context.learner_id, bundle.deck_goals, matches.deck_names, cards.deck_names
                )
                recorder.add_goal_changes(goal_changes)

        notices = [*bundle.notices, *media.notices, *goal_notices]
        if not include_history:
            notices += _describe_omitted_settings(bundle)
        notices += notes.notices
        if request.reverse and not any(note_type.is_table for note_type in bundle.note_types):
            notices.append(ImportNotice(None, "only a word list's rows can be reversed, and it has none"))
        return replace(
            file.summary,
            notes=notes.added_count,
            cards=cards.added_count,
            reviews=review_count,
            media=media.added_count,
            updated=notes.updates.updated_count,
            unchanged=notes.updates.unchanged_count,
            changes=_escape_notices(notes.updates.changes),
            suggestions=describe_suggestions(bundle, matches),
            remarks=_escape_notices(notices),
            fallbacks=preview.fallbacks,
            decks=cards.deck_names,
            languages=languages,
            preview_cards=preview.cards,
            is_history_imported=include_history and file.summary.has_history,
        )


def _read_file(
    db: Database, source: Path | IO[bytes], request: _ImportRequest, stack: ExitStack
) -> _ParsedFile:
    """Parse `source`. It stays open, for its media, until `stack` is closed."""
    if isinstance(source, Path):
        source = source.expanduser()
        filename = escape_control_characters(source.name.encode(errors="replace").decode()) or str(source)
        stem = _DOWNLOAD_COUNTER_PATTERN.sub("", Path(filename).stem)
        name = stem if split_deck_name(stem) else _DEFAULT_DECK_NAME
        origin = ImportOrigin(name, request.deck, str(source.absolute().parent))
    else:
        filename = "standard input"
        origin = ImportOrigin(_DEFAULT_DECK_NAME, request.deck, None)
    with _add_filename_to_errors(filename):
        if filename.lower().endswith(ARCHIVE_SUFFIX):
            raise FlashmtError(
                f"A {ARCHIVE_SUFFIX} file is a backup of a whole collection. Use `flashmt restore FILE`."
            )
        language_choice = request.language_choice
        try:
            bundle = stack.enter_context(open_note_bundle(source, origin.name, request.read_options))
        except BareWordListError as error:
            deck_name = request.deck or origin.name
            bundle, language_choice = complete_bare_words(
                db, error, deck_name, language_choice, request.report
            )
    review_count = int((bundle.review_log["rating"] > RESET_PSEUDO_RATING).sum())
    summary = ImportSummary(
        filename,
        bundle.format_name,
        bundle.encoding,
        bundle.separator,
        bundle.table_layout,
        skipped=_escape_notices(bundle.skipped_notices),
        remarks=_escape_notices(bundle.notices),
        file_review_count=review_count,
        has_history=bool(review_count or bundle.schedules),
        may_be_shared=bundle.is_possibly_shared,
    )
    return _ParsedFile(bundle, origin, summary, language_choice)


def _assign_languages(
    db: Database, deck_names: Collection[str], choice: LanguageChoice | None
) -> list[DeckLanguages]:
    """Set or detect the languages of `deck_names`, and return the distinct ones."""
    deck_ids = ensure_decks(db, deck_names).values()
    if choice:
        set_languages(db, deck_ids, choice)
    else:
        detect_and_save_languages(db, set(deck_ids))
    languages_by_id = get_deck_languages(db)
    return list(
        dict.fromkeys(languages_by_id[deck_id] for deck_id in deck_ids if languages_by_id[deck_id].language)
    )


def _is_history_accepted(summary: ImportSummary, request: _ImportRequest) -> bool:
    """Return whether to import the file's events and goals. A file without answers needs no confirmation."""
    return request.scheduler is not None and (not summary.has_history or request.confirm_history(summary))


def _describe_omitted_settings(bundle: NoteBundle) -> list[ImportNotice]:
    """Return a notice that names the learner's settings in `bundle`, or none if it has none."""
    counts_by_noun = {"flag": len(bundle.flags), "suspension": len(bundle.suspension_times)}
    names = [pluralize(count, noun) for noun, count in counts_by_noun.items() if count]
    if bundle.deck_goals:
        names.append("new-card limits and desired retention")
    return [ImportNotice(None, "these are imported only with the history", ", ".join(names))] if names else []


def _escape_notices(notices: Iterable[ImportNotice]) -> list[ImportNotice]:
    return [
        ImportNotice(line, escape_control_characters(reason), escape_control_characters(text))
        for line, reason, text in notices
    ]


@contextmanager
def _add_filename_to_errors(filename: str) -> Iterator[None]:
    try:
        yield
    except FlashmtError as error:
        raise FlashmtError(escape_control_characters(f"Cannot import {filename}. {error}")) from error
    except OSError as error:
        raise FlashmtError(f"Cannot import {filename}: {error.strerror or error}.") from error
