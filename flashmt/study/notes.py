"""`collection.notes`: adding and editing notes, which all learners of a collection share."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from flashmt.errors import FlashmtError
from flashmt.formats.limits import MAX_NOTE_BYTES, check_size_limit
from flashmt.rendering.fallback import infer_field_mapping
from flashmt.rendering.fields import (
    FIELD_SEPARATOR,
    convert_html_to_text,
    convert_text_to_html,
    join_fields,
    split_fields,
)
from flashmt.rendering.notetype import (
    BASIC_NOTE_TYPE,
    CLOZE_NOTE_TYPE,
    REVERSE_ORDINAL,
    FieldMapping,
    NoteType,
)
from flashmt.scheduler.deck_config import add_required_reverse_cards
from flashmt.store.cards import LearnerCardRow, get_learner_card
from flashmt.store.database import Database
from flashmt.store.decks import ensure_decks, get_deck_name
from flashmt.store.deletions import undelete_cards
from flashmt.store.ids import derive_card_id, derive_id
from flashmt.store.import_queries import has_note_type
from flashmt.store.note_content import (
    build_search_text,
    compute_edit_time,
    derive_text_key,
    get_cached_note_type,
    replace_note_fields,
)
from flashmt.store.notes import (
    CardRow,
    NoteRow,
    UsedNoteIds,
    find_note_ids_by_field,
    get_next_card_position,
    get_note_rows,
    list_note_cards,
    list_note_ids_for_cards,
    move_cards,
    set_cards_deleted,
    upsert_cards,
    upsert_note_type,
    upsert_notes,
)
lazy from flashmt.import_export.note_types import ensure_note_type
lazy from flashmt.study.deletions import DeletedCard, list_deleted_cards

MISSING_SIDE_MESSAGE = "A card needs both a front and a back."


@dataclass(frozen=True)
class NoteField:
    """A field of a note, in editable form."""

    name: str
    text: str
    """Plain text, or HTML if plain text would lose formatting or media."""
    is_html: bool

    @property
    def plain_text(self) -> str:
        """The text without HTML markup."""
        return convert_html_to_text(self.text) if self.is_html else self.text


@dataclass(frozen=True)
class Note:
    """A snapshot of a note. `deck` is the deck of its first card."""

    id: int
    fields: tuple[NoteField, ...]
    tags: tuple[str, ...]
    deck: str
    card_ids: tuple[int, ...]


class NoteManager:
    """Operations on notes and their cards. Available as `Collection.notes`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, note_id: int) -> Note:
        """Return the note `note_id`. Raise `FlashmtError` if it is missing or deleted."""
        note, cards = self._load_rows(note_id)
        field_names = get_cached_note_type(self._db, note.note_type_id).fields
        html_by_name = dict.fromkeys(field_names, "")
        html_by_name.update(zip(field_names, split_fields(note.fields), strict=False))
        return Note(
            id=note.id,
            fields=tuple(_build_editable_field(name, html) for name, html in html_by_name.items()),
            tags=tuple(note.tags.split()),
            deck=get_deck_name(self._db, cards[0].deck_id),
            card_ids=tuple(card.id for card in cards),
        )

    def add(self, deck: str, front: str, back: str = "", tags: Iterable[str] = ()) -> Note:
        """Add a note from plain text, creating `deck` if it is missing.

        A `front` with cloze deletions such as `{{c1::text}}` creates cloze cards, and needs no `back`.
        """
        check_size_limit("The note", len(front) + len(back), MAX_NOTE_BYTES)
        front_html = convert_to_field_html(front)
        back_html = convert_to_field_html(back)
        note_type = CLOZE_NOTE_TYPE if CLOZE_NOTE_TYPE.list_card_ordinals([front_html]) else BASIC_NOTE_TYPE
        if not front_html or not (back_html or note_type.cloze):
            raise FlashmtError(MISSING_SIDE_MESSAGE)
        with self._db.transaction():
            note_type_id = derive_built_in_type_id(note_type)
            return self.insert_note(deck, note_type_id, note_type, [front_html, back_html], tags)

    def add_fields(self, deck: str, note_type: NoteType, fields: list[str], tags: Iterable[str] = ()) -> Note:
        """Add a note of `note_type` from its HTML `fields`, which start with the front and the back."""
        check_size_limit("The note", sum(map(len, fields)), MAX_NOTE_BYTES)
        if not all(fields[:2]):
            raise FlashmtError(MISSING_SIDE_MESSAGE)
        with self._db.transaction():
            return self.insert_note(deck, ensure_note_type(self._db, note_type), note_type, fields, tags)

    def insert_note(
        self, deck: str, note_type_id: int, note_type: NoteType, fields: list[str], tags: Iterable[str]
    ) -> Note:
        """Insert a note from validated HTML `fields`, and its type if missing. Call it in a transaction."""
        if not has_note_type(self._db, note_type_id):  # A stored one may have another field mapping.
            upsert_note_type(self._db, note_type_id, note_type.to_dict())
        deck_id = ensure_decks(self._db, [deck])[deck]
        search_text = build_search_text(fields)
        note = NoteRow(
            id=derive_id("note", deck_id, join_fields(fields), used_ids=UsedNoteIds(self._db)),
            note_type_id=note_type_id,
            fields=join_fields(fields),
            tags=_join_unique_tags(tags),
            search=search_text,
            source="",
            guid=None,
            key=derive_text_key(search_text),
            former_keys="",
            edited=self._db.get_time_ms(),
            creator=self._db.device_id,
        )
        upsert_notes(self._db, [note])
        ordinals = note_type.list_card_ordinals(fields)
        self._add_cards(note.id, note_type, ordinals, deck_id, get_next_card_position(self._db))
        return self.get(note.id)

    def find_duplicates(self, front: str) -> list[Note]:
        """Return the notes with a field that equals `front`, ignoring case and whitespace."""
        if not (query_words := _normalize_words(front)):
            return []
        search_text = build_search_text([convert_to_field_html(" ".join(query_words))])
        # The search text has no diacritics, so the candidates need an exact comparison.
        candidates = map(self.get, find_note_ids_by_field(self._db, search_text))
        return [
            note
            for note in candidates
            if any(_normalize_words(field.plain_text) == query_words for field in note.fields)
        ]

    def edit(
        self, note_id: int, fields: Mapping[str, str] | None = None, tags: Iterable[str] | None = None
    ) -> Note:
        """Update a note and return it. Its cards keep their progress.

        Args:
            note_id: The note to update.
            fields: New text by field name: HTML if that `NoteField.is_html` is true, else plain text.
            tags: The complete new set of tags. None leaves them unchanged.
        """
        fields = fields or {}
        with self._db.transaction():
            note, cards = self._load_rows(note_id)
            current_fields = self.get(note_id).fields
            if unknown_names := set(fields) - {field.name for field in current_fields}:
                raise FlashmtError(f"This note has no field “{min(unknown_names)}”.")
            old_values = [_serialize_field(field, field.text) for field in current_fields]
            new_values = [
                _serialize_field(field, fields.get(field.name, field.text)) for field in current_fields
            ]
            check_size_limit("The note", sum(map(len, new_values)), MAX_NOTE_BYTES)
            note_type = get_cached_note_type(self._db, note.note_type_id)
            if new_values != old_values:
                old_ordinals = set(note_type.list_card_ordinals(old_values))
                new_ordinals = set(note_type.list_card_ordinals(new_values))
                if old_ordinals and not new_ordinals:
                    raise FlashmtError("This edit would leave the note without a card.")
                note = replace_note_fields(note, new_values, self._db.get_time_ms())
                self._add_cards(
                    note_id, note_type, new_ordinals - old_ordinals, cards[0].deck_id, cards[0].position
                )
                removed_ordinals = old_ordinals - new_ordinals
                set_cards_deleted(
                    self._db, [card.id for card in cards if card.ordinal in removed_ordinals], True
                )
            if tags is not None:
                edit_time = compute_edit_time(note, self._db.get_time_ms())
                note = note._replace(tags=_join_unique_tags(tags), edited=edit_time)
            upsert_notes(self._db, [note])
            return self.get(note_id)

    def tag(self, card_ids: Collection[int], tags: Collection[str]) -> None:
        """Add `tags` to the notes of `card_ids`."""
        self._update_tags(card_ids, lambda old_tags: [*old_tags, *tags])

    def untag(self, card_ids: Collection[int], tags: Collection[str]) -> None:
        """Remove `tags`, ignoring case, from the notes of `card_ids`."""
        removed_tags = set(_join_unique_tags(tags).casefold().split())
        self._update_tags(
            card_ids, lambda old_tags: [tag for tag in old_tags if tag.casefold() not in removed_tags]
        )

    def move(self, card_ids: Collection[int], deck: str) -> None:
        """Move `card_ids` to `deck`, creating it if it is missing."""
        with self._db.transaction():
            move_cards(self._db, card_ids, ensure_decks(self._db, [deck])[deck])
            add_required_reverse_cards(self._db)

    def delete(self, card_ids: Collection[int]) -> None:
        """Delete `card_ids` for every learner. A note is deleted with its last card."""
        set_cards_deleted(self._db, card_ids, True)

    def restore(self, card_ids: Collection[int]) -> None:
        """Undelete `card_ids`, with their history and their decks."""
        with self._db.transaction():
            undelete_cards(self._db, card_ids)
            add_required_reverse_cards(self._db)

    def list_deleted(
        self, query: str = "", deck: str | None = None, *, include_decks: bool = False
    ) -> list[DeletedCard]:
        """Return the deleted cards, newest first.

        Args:
            query: Words that a card's note must all contain, ignoring case and diacritics.
            deck: Only the cards that were in this deck or its sub-decks.
            include_decks: Whether to include the cards that were deleted together with their deck.
        """
        return list_deleted_cards(self._db, query, deck, include_decks=include_decks)

    def get_field_mapping(self, card_id: int) -> FieldMapping:
        """Return the fields on each side of a card. They are inferred if it is rendered from a template."""
        card = self._get_card_row(card_id)
        note_type = get_cached_note_type(self._db, card.note_type_id)
        stored_mapping = note_type.get_template(card.ordinal).sides
        return stored_mapping or infer_field_mapping(note_type, split_fields(card.fields), card.ordinal)

    def set_field_mapping(self, card_id: int, front: Sequence[str], back: Sequence[str]) -> None:
        """Show the fields named in `front` and `back` on all cards with the template of `card_id`.

        The first element of `back` is the answer.
        """
        with self._db.transaction():
            card = self._get_card_row(card_id)
            note_type = get_cached_note_type(self._db, card.note_type_id)
            if unknown_names := [name for name in (*front, *back) if name not in note_type.fields]:
                raise FlashmtError(f"This note has no field “{unknown_names[0]}”.")
            if not front or not (back or note_type.cloze):
                raise FlashmtError(MISSING_SIDE_MESSAGE)
            mapping = FieldMapping(tuple(front), tuple(back[:1]), tuple(back[1:]))
            if note_type.is_table and card.ordinal:
                mapping = mapping.swap_sides()
            note_type = note_type.replace_field_mapping(mapping, card.ordinal)
            upsert_note_type(self._db, card.note_type_id, note_type.to_dict())

    def _get_card_row(self, card_id: int) -> LearnerCardRow:
        """Return the card without progress: no learner has the id 0."""
        return get_learner_card(self._db, 0, card_id)

    def _load_rows(self, note_id: int) -> tuple[NoteRow, list[CardRow]]:
        if not (cards := list_note_cards(self._db, note_id)):
            raise FlashmtError(f"There is no note {note_id}. It may have been deleted.")
        return get_note_rows(self._db, [note_id])[0], cards

    def _add_cards(
        self, note_id: int, note_type: NoteType, ordinals: Iterable[int], deck_id: int, position: int
    ) -> None:
        cards = [
            CardRow(
                id=derive_card_id(note_id, ordinal),
                note_id=note_id,
                ordinal=ordinal,
                deck_id=deck_id,
                position=position,
                reverse=ordinal == REVERSE_ORDINAL if note_type.is_table else None,
            )
            for ordinal in ordinals
        ]
        upsert_cards(self._db, cards)
        add_required_reverse_cards(self._db, note_id)

    def _update_tags(
        self, card_ids: Collection[int], transform_tags: Callable[[list[str]], list[str]]
    ) -> None:
        with self._db.transaction():
            now_ms = self._db.get_time_ms()
            changed_notes = [
                note._replace(tags=tags, edited=compute_edit_time(note, now_ms))
                for note in get_note_rows(self._db, list_note_ids_for_cards(self._db, card_ids))
                if (tags := _join_unique_tags(transform_tags(note.tags.split()))) != note.tags
            ]
            upsert_notes(self._db, changed_notes)


def derive_built_in_type_id(note_type: NoteType) -> int:
    """Return the id under which `BASIC_NOTE_TYPE` or `CLOZE_NOTE_TYPE` is stored."""
    return derive_id("note type", note_type.name)


def convert_to_field_html(text: str) -> str:
    """Return the field for the plain `text` that a user entered."""
    return convert_text_to_html(text.replace(FIELD_SEPARATOR, " ").strip())


def _build_editable_field(name: str, html: str) -> NoteField:
    """Return the field as plain text if that converts back to exactly `html`, else as HTML."""
    plain_text = convert_html_to_text(html)
    if convert_to_field_html(plain_text) == html:
        return NoteField(name, plain_text, is_html=False)
    return NoteField(name, html, is_html=True)


def _serialize_field(field: NoteField, text: str) -> str:
    return text.replace(FIELD_SEPARATOR, " ") if field.is_html else convert_to_field_html(text)


def _normalize_words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split()


def _join_unique_tags(tags: Iterable[str]) -> str:
    """Join `tags` with spaces, keeping the first of those that differ only in case."""
    tags_by_key: dict[str, str] = {}
    for tag in (tags if isinstance(tags, str) else " ".join(tags)).split():
        tags_by_key.setdefault(tag.casefold(), tag)
    return " ".join(tags_by_key.values())
