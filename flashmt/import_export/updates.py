"""Merges the notes of a file into the stored notes that they match."""

from collections import defaultdict
from dataclasses import dataclass, field

from flashmt.formats.bundle import ImportNotice, NoteBundle
from flashmt.import_export.columns import (
    ColumnMap,
    append_extra_fields,
    infer_column_map,
    inherit_field_mappings,
)
from flashmt.import_export.content import NoteContent, load_imported_content
from flashmt.import_export.lookup import NoteMatch, NoteMatches
from flashmt.import_export.merge import MergedContent, merge_content
from flashmt.import_export.note_types import ensure_note_type
from flashmt.import_export.notices import build_note_notice, format_fields_excerpt
from flashmt.import_export.origin import ImportOrigin, load_source_state
from flashmt.rendering.fields import split_fields
from flashmt.store.database import Database
from flashmt.store.import_queries import list_previous_note_values
from flashmt.store.note_content import get_cached_note_type, replace_note_fields
from flashmt.store.notes import NoteRow, upsert_notes


@dataclass
class NoteUpdateResult:
    """The result of `NoteUpdater.update_notes`."""

    undeleted_count: int = 0
    updated_count: int = 0
    unchanged_count: int = 0
    previous_rows: list[NoteRow] = field(default_factory=list)
    """The rows that were overwritten with other values."""
    changes: list[ImportNotice] = field(default_factory=list)
    """The old and new text of each note whose fields changed."""
    notices: list[ImportNotice] = field(default_factory=list)


class NoteUpdater:
    """Updates the matched notes of one file. With `has_field_override`, the file's sides replace theirs."""

    def __init__(
        self,
        db: Database,
        bundle: NoteBundle,
        matches: NoteMatches,
        origin: ImportOrigin,
        *,
        has_field_override: bool,
    ) -> None:
        self._db = db
        self._bundle = bundle
        self._matches = matches
        self._origin = origin
        self._has_field_override = has_field_override
        self._now_ms = db.get_time_ms()
        self._result = NoteUpdateResult()
        self._type_ids: dict[tuple[int, int | None, tuple[str, ...]], int] = {}
        self._column_maps: dict[tuple[int, int], ColumnMap] = {}
        self._indices_by_type_pair: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for index, match in matches.by_index.items():
            if match.is_revision and not match.stored.is_discarded:
                type_pair = bundle.notes[index].note_type_index, match.stored.note.note_type_id
                self._indices_by_type_pair[type_pair].append(index)

    def update_notes(self) -> NoteUpdateResult:
        """Write the matched notes that changed, and undelete the deleted ones."""
        result = self._result
        imported_rows = []
        changed_rows = []
        for index, match in self._matches.by_index.items():
            stored = match.stored.note
            row = self._build_updated_note(index, match)
            occurrences = self._bundle.notes[index].occurrences
            if occurrences is not None and occurrences != row.occurrences:
                row = row._replace(occurrences=occurrences)
            if match.stored.is_deleted:
                result.undeleted_count += 1
            elif row is stored or _get_visible_columns(row) == _get_visible_columns(stored):
                result.unchanged_count += 1
            else:
                result.updated_count += 1
            if row != stored:
                result.previous_rows.append(stored)
            if row != stored or match.stored.is_deleted:
                changed_rows.append(row)
            if row.imported != stored.imported:
                incoming = self._bundle.notes[index]
                if (row.fields, row.tags) != (incoming.fields, incoming.tags):
                    imported_rows.append(row._replace(fields=incoming.fields, tags=incoming.tags))
        # Writing the file's content first puts it in the value history, as the base of the next merge.
        upsert_notes(self._db, imported_rows)
        upsert_notes(self._db, changed_rows)
        return result

    def ensure_type_for_new_notes(self, type_index: int) -> int:
        """Return the type id for new notes of the bundle's type, with the sides of its matched notes."""
        match_counts = {
            type_id: len(indices)
            for (index, type_id), indices in self._indices_by_type_pair.items()
            if index == type_index
        }
        return self._ensure_type(type_index, max(match_counts, key=match_counts.__getitem__, default=None))

    def _build_updated_note(self, index: int, match: NoteMatch) -> NoteRow:
        """Return the row to store for a matched note."""
        incoming = self._bundle.notes[index]
        stored = match.stored.note
        if match.stored.is_discarded:
            type_id = self.ensure_type_for_new_notes(incoming.note_type_index)
            row = self._replace_content(index, stored, NoteContent(incoming.fields, incoming.tags))
            return row._replace(note_type_id=type_id)
        has_other_guid = incoming.guid and stored.guid and incoming.guid != stored.guid
        if has_other_guid and (incoming.fields == stored.fields or not match.is_revision):
            self._add_notice(
                index, "is likely a duplicate under another GUID; the card here keeps its progress"
            )
        if not match.is_revision:
            return stored

        digest = self._matches.digests[index]
        is_identical = (incoming.fields, incoming.tags) == (stored.fields, stored.tags)
        # Anki stores edit times in whole seconds.
        is_older = incoming.edited_at_ms is not None and incoming.edited_at_ms < stored.edited // 1000 * 1000
        if is_older and not self._is_edited_since_last_import(index, stored):
            if not is_identical and digest != stored.imported:
                self._add_notice(index, "is older than the note here, which stays as it is")
                return stored
            if not self._has_field_override:
                return stored

        row = stored
        retained_names: tuple[str, ...] = ()
        if not is_identical:
            merged = self._merge_note(index, match, prefer_local=is_older)
            retained_names = merged.retained_names
            if merged.content != (stored.fields, stored.tags):
                row = self._replace_content(index, stored, merged.content)
            if row.fields != stored.fields:
                reason = f"was “{format_fields_excerpt(stored.fields)}”, and is now"
                change = ImportNotice(incoming.line_number, reason, format_fields_excerpt(row.fields))
                self._result.changes.append(change)
        # Another file with the local edits, such as an export, must not become the base of the next merge.
        if row.imported != digest and self._origin.has_same_name(stored.source):
            row = row._replace(imported=digest)
        type_id = self._ensure_type(incoming.note_type_index, stored.note_type_id, retained_names)
        return row if type_id == row.note_type_id else row._replace(note_type_id=type_id)

    def _is_edited_since_last_import(self, index: int, stored: NoteRow) -> bool:
        """Return whether Anki changed the note after the last import, although a local edit is newer."""
        incoming = self._bundle.notes[index]
        last_edit_ms = self._db.memoize(load_source_state, stored.source).last_edit_ms
        return (
            last_edit_ms is not None
            and (incoming.edited_at_ms or 0) > last_edit_ms
            and incoming.fields not in list_previous_note_values(self._db, stored.id, "fields")
        )

    def _merge_note(self, index: int, match: NoteMatch, *, prefer_local: bool) -> MergedContent:
        """Merge the bundle's note `index`, with the local edits of its duplicate, into the stored note."""
        incoming = self._bundle.notes[index]
        content = NoteContent(incoming.fields, incoming.tags)
        if match.duplicate:
            duplicate_content, names, _ = self._merge_into(
                index, match.duplicate, content, prefer_local=False
            )
            content = content._replace(tags=duplicate_content.tags) if names else duplicate_content
        merged = self._merge_into(index, match.stored.note, content, prefer_local=prefer_local)
        if merged.has_conflict:
            predicate = "is older than an edit made here, which stays"
            self._add_notice(index, predicate if prefer_local else "replaces an edit made here")
        return merged

    def _merge_into(
        self, index: int, stored: NoteRow, content: NoteContent, *, prefer_local: bool
    ) -> MergedContent:
        return merge_content(
            load_imported_content(self._db, stored),
            NoteContent(stored.fields, stored.tags),
            content,
            get_cached_note_type(self._db, stored.note_type_id),
            self._get_column_map(self._bundle.notes[index].note_type_index, stored.note_type_id),
            prefer_local=prefer_local,
        )

    def _replace_content(self, index: int, stored: NoteRow, content: NoteContent) -> NoteRow:
        """Return `stored` with `content`, as imported from the bundle's note `index`."""
        incoming = self._bundle.notes[index]
        row = replace_note_fields(stored, split_fields(content.fields), self._now_ms)
        has_local_edits = content != (incoming.fields, incoming.tags)
        return row._replace(
            tags=content.tags,
            source=self._origin.source_key,
            imported=self._matches.digests[index],
            guid=stored.guid and (incoming.guid or stored.guid),
            edited=row.edited if has_local_edits else incoming.edited_at_ms or row.edited,
        )

    def _get_column_map(self, type_index: int, old_type_id: int) -> ColumnMap:
        type_pair = type_index, old_type_id
        if type_pair not in self._column_maps:
            rows = (
                (
                    load_imported_content(self._db, self._matches.by_index[index].stored.note).fields,
                    self._bundle.notes[index].fields,
                )
                for index in self._indices_by_type_pair.get(type_pair, ())
            )
            old_type = get_cached_note_type(self._db, old_type_id)
            self._column_maps[type_pair] = infer_column_map(
                old_type, self._bundle.note_types[type_index], rows
            )
        return self._column_maps[type_pair]

    def _ensure_type(
        self, type_index: int, old_type_id: int | None, retained_names: tuple[str, ...] = ()
    ) -> int:
        """Store the bundle's type with the sides of `old_type_id` and `retained_names`, and return its id."""
        cache_key = type_index, old_type_id, retained_names
        if cache_key not in self._type_ids:
            note_type = self._bundle.note_types[type_index]
            old_type = None if old_type_id is None else get_cached_note_type(self._db, old_type_id)
            if old_type and old_type_id is not None and not self._has_field_override:
                column_map = self._get_column_map(type_index, old_type_id)
                note_type = inherit_field_mappings(old_type, note_type, column_map)
            note_type = append_extra_fields(note_type, retained_names)
            if old_type_id is not None and note_type == old_type:
                self._type_ids[cache_key] = old_type_id
            else:
                self._type_ids[cache_key] = ensure_note_type(self._db, note_type)
        return self._type_ids[cache_key]

    def _add_notice(self, index: int, predicate: str) -> None:
        self._result.notices.append(build_note_notice(self._bundle.notes[index], predicate))


def _get_visible_columns(note: NoteRow) -> tuple[int, str, str, float | None]:
    return note.note_type_id, note.fields, note.tags, note.occurrences
