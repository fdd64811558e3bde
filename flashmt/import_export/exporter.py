"""Export of cards and history, in the format that the file name's suffix selects."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import IO

import numpy as np

from flashmt.bulk import build_records_from_columns, disable_garbage_collection, find_indices
from flashmt.errors import FlashmtError
from flashmt.files import atomic_write
from flashmt.formats.anki.history_writer import AnkiTiming, classify_revlog_rows
from flashmt.formats.anki.package_writer import write_anki_package
from flashmt.formats.bundle import (
    INTERVAL_PSEUDO_RATING,
    RESET_PSEUDO_RATING,
    BundleCard,
    BundleFlag,
    BundleNote,
    BundleSchedule,
    NoteBundle,
    build_bundle_review_log,
)
from flashmt.formats.flat_notes import flatten_notes
from flashmt.formats.markdown.hashcards import iter_hashcards_lines
from flashmt.formats.media import find_media_references
from flashmt.formats.revlog_writer import write_revlog_csv
from flashmt.formats.tables.delimited_writer import write_delimited_text
from flashmt.import_export.matching import build_export_guid
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import build_deck_not_found_error
from flashmt.store.archive import ARCHIVE_SUFFIX, create_archive
from flashmt.store.database import Database
from flashmt.store.decks import DeckRow, list_deck_subtree, list_decks
from flashmt.store.events import EventKind
from flashmt.store.export_queries import (
    ExportCardColumns,
    read_export_cards,
    read_export_events,
    read_export_flags,
    read_export_notes,
    read_export_progress,
)
from flashmt.store.note_content import get_cached_note_type
from flashmt.timing import compute_study_timestamp

REVLOG_SUFFIX = "revlog.csv"
EXPORT_SUFFIXES = (REVLOG_SUFFIX, ".apkg", ".csv", ".tsv", ".md", ARCHIVE_SUFFIX)

_DEFAULT_ROLLOVER_HOUR = 4
_ANKI_RECORD_METADATA_NAME = "exported Anki note types"


@dataclass(frozen=True)
class ExportSummary:
    """The number of exported items of each kind. All are 0 for a `.flashmt` archive."""

    notes: int = 0
    cards: int = 0
    reviews: int = 0
    media: int = 0


@dataclass(frozen=True)
class Exporter:
    """Exports one deck with its subdecks, or all decks if `deck` is None."""

    db: Database
    media_directory: Path
    deck: str | None
    context: LearnerContext | None
    """The learner whose history is exported, if any."""
    report: ProgressCallback

    def export_file(self, path: Path, *, overwrite: bool) -> ExportSummary:
        """Write `path` atomically. Without `overwrite`, replace only an empty file or an earlier export."""
        suffix = next((suffix for suffix in EXPORT_SUFFIXES if path.name.lower().endswith(suffix)), None)
        if suffix is None:
            raise FlashmtError(f"The file name {path.name} must end in one of: {', '.join(EXPORT_SUFFIXES)}.")
        path = path.expanduser().resolve()
        metadata_name = f"export to {path}".encode(errors="replace").decode()
        try:
            # A file that is not an unmodified export may be the user's only copy.
            has_content = path.exists() and path.stat().st_size > 0
            if (
                has_content
                and not overwrite
                and self.db.get_metadata(metadata_name) != _get_file_signature(path)
            ):
                raise FlashmtError(f"{path} exists. Choose another name, or replace it with --overwrite.")
            with disable_garbage_collection(), atomic_write(path) as temp_path:
                self.report("Writing", 0)
                summary = self._write_file(suffix, temp_path)
                self.db.set_metadata(metadata_name, _get_file_signature(temp_path))
        except OSError as error:
            raise FlashmtError(f"Cannot write {path}: {error.strerror or error}.") from error
        return summary

    def _write_file(self, suffix: str, path: Path) -> ExportSummary:
        if suffix == ARCHIVE_SUFFIX:
            if self.deck is not None:
                raise FlashmtError(
                    f"A backup holds the whole collection, so it takes no deck, got “{self.deck}”."
                )
            create_archive(self.db.path.parent, path, self.report)
            return ExportSummary()
        with self.db.transaction(write=False):
            if suffix == REVLOG_SUFFIX:
                with path.open("w", newline="") as file:
                    return ExportSummary(reviews=self._write_revlog(file))
            bundle = self._build_bundle(include_history=suffix == ".apkg")
        if suffix == ".apkg":
            media_paths = self._iter_referenced_media(bundle)
            bundle.media_openers = {
                media_path.name: partial(io.FileIO, media_path) for media_path in media_paths
            }
            record = self.db.get_metadata(_ANKI_RECORD_METADATA_NAME)
            record = write_anki_package(bundle, path, self._build_anki_timing(), self.report, record)
            self.db.set_metadata(_ANKI_RECORD_METADATA_NAME, record)
        elif suffix == ".md":
            path.write_text("\n".join(iter_hashcards_lines(flatten_notes(bundle, self.report))))
        else:
            separator = "," if suffix == ".csv" else "\t"
            # Excel detects UTF-8 only by a byte order mark.
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                write_delimited_text(list(flatten_notes(bundle, self.report)), file, separator)
        review_count = int((bundle.review_log["rating"] > RESET_PSEUDO_RATING).sum())
        return ExportSummary(len(bundle.notes), len(bundle.cards), review_count, len(bundle.media_openers))

    def _build_anki_timing(self) -> AnkiTiming:
        rollover_hour = self.context.learner_row.day_starts if self.context else _DEFAULT_ROLLOVER_HOUR
        now = compute_study_timestamp(self.db.get_time_ms(), rollover_hour)
        return AnkiTiming(now.time, now.zone_offset, rollover_hour)

    def _select_decks(self) -> dict[int, DeckRow]:
        """Return the decks to export, by id."""
        if self.deck is None:
            decks = list_decks(self.db)
        elif not (decks := list_deck_subtree(self.db, self.deck)):
            raise build_deck_not_found_error(self.deck, [deck.name for deck in list_decks(self.db)])
        return {deck.id: deck for deck in decks}

    def _read_cards(self, deck_ids: Collection[int]) -> ExportCardColumns:
        cards = read_export_cards(self.db, deck_ids)
        if not len(cards.id):
            raise FlashmtError("There are no cards to export.")
        return cards

    def _build_bundle(self, *, include_history: bool) -> NoteBundle:
        decks = self._select_decks()
        cards = self._read_cards(decks)
        bundle = NoteBundle(deck_descriptions={deck.name: deck.description for deck in decks.values()})
        _, first_card_indices = np.unique(cards.note_id, return_index=True)
        note_ids = cards.note_id[np.sort(first_card_indices)]
        note_rows = read_export_notes(self.db, note_ids)
        type_ids, fields, tags, guids, edit_times, anki_ids, occurrences = zip(*note_rows, strict=True)
        type_indices_by_id = {
            type_id: bundle.register_note_type(get_cached_note_type(self.db, type_id))
            for type_id in dict.fromkeys(type_ids)
        }
        type_indices = map(type_indices_by_id.get, type_ids)
        export_guids = (
            guid or build_export_guid(note_id) for guid, note_id in zip(guids, note_ids.tolist(), strict=True)
        )
        line_numbers = repeat(None)
        bundle.notes = build_records_from_columns(
            BundleNote,
            type_indices,
            fields,
            tags,
            export_guids,
            line_numbers,
            edit_times,
            anki_ids,
            occurrences,
        )
        bundle.cards = build_records_from_columns(
            BundleCard,
            find_indices(note_ids, cards.note_id).tolist(),
            cards.ordinal.tolist(),
            [decks[deck_id].name for deck_id in cards.deck_id.tolist()],
            [anki_id or None for anki_id in cards.anki_id.tolist()],
        )
        if include_history and self.context:
            self.report("Reading the history", 0)
            bundle.schedules, bundle.suspension_times = _read_schedules(self.context, cards.id)
            bundle.flags = _read_flags(self.context, cards.id)
            bundle.review_log = _read_review_log(self.context, cards.id)
        return bundle

    def _iter_referenced_media(self, bundle: NoteBundle) -> Iterator[Path]:
        """Yield the files that fields or templates reference, and the "_" files that templates name."""
        referenced_names = {name for note in bundle.notes for name in find_media_references(note.fields)}
        # A note from Anki may name a file such as `a%20b.png` without encoding it.
        encoded_fields = (note.fields for note in bundle.notes if "%" in note.fields)
        referenced_names.update(
            name for fields in encoded_fields for name in find_media_references(fields, is_literal=True)
        )
        template_text = "".join(
            note_type.css + "".join(template.front + template.back for template in note_type.templates)
            for note_type in bundle.note_types
        )
        referenced_names.update(find_media_references(template_text))
        # Some files are not named literally: a script may compute a name, and LaTeX images are named by hash.
        included_prefixes: tuple[str, ...] = ()
        if "<script" in template_text:
            included_prefixes += ("_",)
        if any("[$" in note.fields or "[latex]" in note.fields for note in bundle.notes):
            included_prefixes += ("latex-",)
        for path in sorted(self.media_directory.glob("*")):
            is_template_asset = path.name.startswith("_") and path.name in template_text
            if path.name in referenced_names or is_template_asset or path.name.startswith(included_prefixes):
                yield path

    def _write_revlog(self, file: IO[str]) -> int:
        """Write the learner's reviews in the `revlog.csv` format, and return their count."""
        if self.context is None:
            raise FlashmtError(
                f"{REVLOG_SUFFIX} is one learner's history, so history_of must name a learner."
            )
        cards = self._read_cards(self._select_decks())
        log = read_export_events(self.db, self.context.learner_id, cards.id)
        revlog_types, _, is_first_review = classify_revlog_rows(
            log.card_index, log.day, log.kind == EventKind.RESET
        )
        columns = {
            "card_id": cards.id[log.card_index],
            "review_time": log.time,
            "review_rating": log.rating,
            "review_duration": log.duration,
            "note_id": cards.note_id[log.card_index],
            "deck_id": cards.deck_id[log.card_index],
            # State 0 is "new". The other states are Anki's revlog types plus one.
            "review_state": np.where(is_first_review, 0, revlog_types + 1),
        }
        is_review = log.kind <= EventKind.PROBE
        if not is_review.any():
            raise FlashmtError("There are no reviews to export.")
        write_revlog_csv({name: column[is_review] for name, column in columns.items()}, file, self.report)
        return int(is_review.sum())


def _read_schedules(
    context: LearnerContext, card_ids: np.ndarray
) -> tuple[list[BundleSchedule], dict[int, int]]:
    """Return the bundle's `schedules` and `suspension_times` for `card_ids`."""
    progress = read_export_progress(context.db, context.learner_id)
    card_indices = find_indices(card_ids, progress.card_id)
    is_exported = card_indices >= 0
    suspended_indices = card_indices[is_exported & (progress.suspended != 0)].tolist()
    suspension_times = dict.fromkeys(suspended_indices, context.db.get_time_ms())
    due_days = np.where(progress.due, progress.due, context.get_timestamp().day)
    interval_days = np.where(progress.last_day, due_days - progress.last_day, 0).clip(min=0)
    has_schedule = is_exported & ((progress.last_day | progress.due) != 0)
    schedules = build_records_from_columns(
        BundleSchedule,
        card_indices[has_schedule].tolist(),
        due_days[has_schedule].tolist(),
        interval_days[has_schedule].tolist(),
        [time or None for time in progress.pinned_at_ms[has_schedule].tolist()],
    )
    return schedules, suspension_times


def _read_flags(context: LearnerContext, card_ids: np.ndarray) -> dict[int, BundleFlag]:
    """Return the bundle's `flags` for `card_ids`."""
    flagged_ids, numbers = read_export_flags(context.db, context.learner_id)
    pairs = zip(find_indices(card_ids, flagged_ids).tolist(), numbers.tolist(), strict=True)
    now_ms = context.db.get_time_ms()
    return {card_index: BundleFlag(number, now_ms) for card_index, number in pairs if card_index >= 0}


def _read_review_log(context: LearnerContext, card_ids: np.ndarray) -> np.ndarray:
    """Return the bundle's `review_log` for `card_ids`, without showings, which Anki cannot represent."""
    log = read_export_events(context.db, context.learner_id, card_ids)
    ratings = np.select(
        [log.kind == EventKind.RESET, log.kind == EventKind.INTERVAL],
        [RESET_PSEUDO_RATING, INTERVAL_PSEUDO_RATING],
        log.rating,
    )
    columns = log.card_index, log.time, ratings, log.duration.clip(min=0)
    is_exported = log.kind != EventKind.SHOWING
    return build_bundle_review_log(*(column[is_exported] for column in columns))


def _get_file_signature(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_mtime_ns]
