"""Reader for an Anki database of schema 11 (configuration as JSON) or later (in tables, as protobuf)."""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import count, repeat
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import Any, NamedTuple

from flashmt.bulk import build_records_from_columns, build_records_from_rows
from flashmt.errors import FlashmtError
from flashmt.formats.anki.history_reader import add_anki_history
from flashmt.formats.anki.notetype_conversion import convert_note_type_from_anki
from flashmt.formats.anki.notetype_settings import encode_anki_settings
from flashmt.formats.anki.options_reader import add_anki_options
from flashmt.formats.anki.protobuf import (
    DeckKindMessage,
    FieldConfigMessage,
    NoteTypeConfigMessage,
    TemplateConfigMessage,
    convert_message_to_dict,
    parse_protobuf_message,
)
from flashmt.formats.bundle import BundleCard, BundleNote, ImportNotice, NoteBundle, truncate_excerpt
from flashmt.rendering.fields import FIELD_SEPARATOR, convert_html_to_text, join_fields, split_fields
from flashmt.rendering.notetype import CardTemplate, NoteType
from flashmt.text import escape_control_characters

_MAX_SCHEMA_VERSION = 18
_CLOZE_NOTE_TYPE_KIND = 1
_DECK_NAME_SEPARATOR = "\x1f"
_REQUIRED_TABLES = frozenset({"col", "notes", "cards", "revlog"})
_VALID_ORDINAL_SQL = "CAST(ord AS INTEGER) BETWEEN 0 AND 999"
_MALFORMED_DATA_ERRORS = (EOFError, ValueError, LookupError, TypeError, AttributeError, OverflowError)


class _AnkiDeck(NamedTuple):
    name: str
    description: str


def read_anki_collection(path: Path, *, is_whole_collection: bool = True) -> NoteBundle:
    """Read the database at `path`, which must be a copy: opening it can modify it."""
    try:
        with closing(sqlite3.connect(path)) as db:
            db.text_factory = methodcaller("decode", "utf-8", "replace")
            # The tables with a name column cannot be read without Anki's collation.
            db.create_collation("unicase", compare_ignoring_case)
            db.execute("PRAGMA trusted_schema = OFF")
            bundle = read_anki_database(db)
            add_anki_options(db, bundle, is_whole_collection=is_whole_collection)
            return bundle
    except (sqlite3.Error, RecursionError, *_MALFORMED_DATA_ERRORS) as error:
        raise FlashmtError(f"The Anki database is damaged ({error}).") from error


def compare_ignoring_case(left: str, right: str) -> int:
    """Approximate Anki's `unicase` collation, which is sufficient for reading."""
    return (left.lower() > right.lower()) - (left.lower() < right.lower())


def read_anki_database(db: sqlite3.Connection) -> NoteBundle:
    """Read an open database. The Anki sync shadows `notes`, `cards` and `revlog` to read only a subset."""
    object_types = dict(db.execute("SELECT name, type FROM sqlite_master"))
    # A query on a view that replaces a table might never terminate.
    if "view" in object_types.values() or not object_types.keys() >= _REQUIRED_TABLES:
        raise FlashmtError(
            "The file is an SQLite database, but not an Anki collection. "
            "If it has the look-ups of a Kindle or KOReader, use `flashmt mine`, or M in the app."
        )
    schema_version, creation_seconds, *json_columns = db.execute(
        "SELECT ver, crt, conf, models, decks FROM col"
    ).fetchone()
    if schema_version > _MAX_SCHEMA_VERSION:
        raise FlashmtError(
            f"The collection is from a newer Anki: its schema version is {schema_version}, "
            f"and flashmt reads up to {_MAX_SCHEMA_VERSION}. Export an .apkg from Anki."
        )
    if "notetypes" in object_types:
        config_rows = db.execute(
            "SELECT key, val FROM config WHERE key IN ('schedVer', 'creationOffset', 'rollover')"
        )
        config = {key: json.loads(value) for key, value in config_rows}
        note_types = read_note_types(db)
        decks = _read_decks(db)
    else:
        config, json_models, json_decks = (json.loads(text or "{}") for text in json_columns)
        note_types = {int(key): _parse_json_note_type(int(key), model) for key, model in json_models.items()}
        decks = {int(key): _parse_json_deck(deck) for key, deck in json_decks.items()}

    descriptions = {
        deck.name: escape_control_characters(convert_html_to_text(deck.description))
        for deck in decks.values()
        if deck.description
    }
    bundle = NoteBundle(deck_descriptions=descriptions)
    note_index_by_id = _add_notes(db, note_types, bundle)
    card_index_by_id = _add_cards(db, note_index_by_id, decks, bundle)
    add_anki_history(db, card_index_by_id, int(creation_seconds), config, bundle)
    return bundle


def _replace_surrogates(value: object) -> str:
    """Convert `value` to text without unpaired surrogates, which JSON allows and UTF-8 does not."""
    return str(value).encode(errors="replace").decode()


def _parse_json_deck(deck: dict[str, Any]) -> _AnkiDeck:
    return _AnkiDeck(_replace_surrogates(deck["name"]), _replace_surrogates(deck.get("desc") or ""))


def _parse_json_note_type(type_id: int, model: dict[str, Any]) -> NoteType:
    fields = sorted(model["flds"], key=lambda field: field.get("ord") or 0)
    templates = sorted(model["tmpls"], key=lambda template: template.get("ord") or 0)
    return NoteType(
        name=_replace_surrogates(model["name"]),
        fields=tuple(_replace_surrogates(field["name"]) for field in fields),
        templates=tuple(
            CardTemplate(
                _replace_surrogates(template["name"]),
                _replace_surrogates(template["qfmt"]),
                _replace_surrogates(template["afmt"]),
            )
            for template in templates
        ),
        cloze=model.get("type") == _CLOZE_NOTE_TYPE_KIND,
        css=_replace_surrogates(model.get("css") or ""),
        anki_id=type_id,
        anki_settings=encode_anki_settings(model, fields, templates),
    )


def read_note_types(db: sqlite3.Connection) -> dict[int, NoteType]:
    """Return the note types of a schema 18 database, unconverted, by id."""
    field_names = defaultdict(list)
    field_settings = defaultdict(list)
    for type_id, name, blob in db.execute("SELECT ntid, name, config FROM fields ORDER BY ntid, ord"):
        field_names[type_id].append(str(name))
        field_settings[type_id].append(
            convert_message_to_dict(parse_protobuf_message(FieldConfigMessage, blob))
        )
    templates = defaultdict(list)
    template_settings = defaultdict(list)
    for type_id, name, blob in db.execute("SELECT ntid, name, config FROM templates ORDER BY ntid, ord"):
        config = parse_protobuf_message(TemplateConfigMessage, blob)
        templates[type_id].append(CardTemplate(str(name), config.front, config.back))
        template_settings[type_id].append(convert_message_to_dict(config))
    note_types = {}
    for type_id, name, blob in db.execute("SELECT id, name, config FROM notetypes"):
        config = parse_protobuf_message(NoteTypeConfigMessage, blob)
        note_types[type_id] = NoteType(
            name=str(name),
            fields=tuple(field_names[type_id]),
            templates=tuple(templates[type_id]),
            cloze=config.kind == _CLOZE_NOTE_TYPE_KIND,
            css=config.css,
            anki_id=type_id,
            anki_settings=encode_anki_settings(
                convert_message_to_dict(config), field_settings[type_id], template_settings[type_id]
            ),
        )
    return note_types


def _read_decks(db: sqlite3.Connection) -> dict[int, _AnkiDeck]:
    decks = {}
    for deck_id, name, blob in db.execute("SELECT id, name, kind FROM decks"):
        description = parse_protobuf_message(DeckKindMessage, blob).normal.description
        decks[deck_id] = _AnkiDeck(name.replace(_DECK_NAME_SEPARATOR, "::"), description)
    return decks


def _add_notes(db: sqlite3.Connection, anki_types: dict[int, NoteType], bundle: NoteBundle) -> dict[int, int]:
    """Add the notes that have a card and a valid type to `bundle`, and return their indices by Anki id."""
    rows = db.execute(
        f"""SELECT id, mid, CAST(flds AS TEXT), CAST(tags AS TEXT), nullif(CAST(guid AS TEXT), ''),
        nullif(1000 * max(0, min(CAST(mod AS INTEGER), 10000000000)), 0),
        id IN (SELECT nid FROM cards WHERE {_VALID_ORDINAL_SQL}) FROM notes ORDER BY id"""
    ).fetchall()
    valid_type_ids = {
        type_id for type_id, note_type in anki_types.items() if note_type.fields and note_type.templates
    }
    valid_rows = []
    for row in rows:
        _, type_id, fields, _, _, _, has_card = row
        if has_card and type_id in valid_type_ids:
            valid_rows.append(row)
        else:
            reason = "a note's type is missing" if has_card else "a note has no card"
            excerpt = truncate_excerpt(convert_html_to_text(fields.replace(FIELD_SEPARATOR, " | ")))
            bundle.skipped_notices.append(ImportNotice(None, reason, excerpt))
    if not valid_rows:
        return {}

    note_ids, type_ids, anki_fields, tags, guids, edit_times_ms, _ = zip(*valid_rows, strict=True)
    note_types = {
        type_id: convert_note_type_from_anki(anki_types[type_id]) for type_id in dict.fromkeys(type_ids)
    }
    type_index_by_id = {
        type_id: bundle.register_note_type(note_type) for type_id, note_type in note_types.items()
    }
    field_counts = {type_id: len(note_type.fields) for type_id, note_type in note_types.items()}
    note_fields = [
        fields
        if fields.count(FIELD_SEPARATOR) + 1 == field_counts[type_id]
        else _normalize_field_count(fields, len(anki_types[type_id].fields), field_counts[type_id])
        for fields, type_id in zip(anki_fields, type_ids, strict=True)
    ]
    normalized_tags = {text: " ".join(text.split()) for text in set(tags)}
    bundle.notes = build_records_from_columns(
        BundleNote,
        map(type_index_by_id.get, type_ids),
        note_fields,
        map(normalized_tags.get, tags),
        guids,
        repeat(None),  # line_number
        edit_times_ms,
        note_ids,
        repeat(None),  # occurrences
    )
    return dict(zip(note_ids, count()))


def _add_cards(
    db: sqlite3.Connection, note_index_by_id: dict[int, int], decks: dict[int, _AnkiDeck], bundle: NoteBundle
) -> dict[int, int]:
    """Add the valid cards to `bundle`, and return their indices by Anki id."""
    # A card in a filtered deck returns to its original deck. A new card's `due` is its queue position.
    rows = db.execute(
        f"""SELECT id, nid, iif({_VALID_ORDINAL_SQL}, CAST(ord AS INTEGER), NULL), iif(odid, odid, did)
        FROM cards ORDER BY iif(type = 0, iif(odid, odue, due), -1), nid, ord"""
    )
    deck_names = {deck_id: deck.name for deck_id, deck in decks.items()}
    card_rows: dict[tuple[int, int], tuple[int, int, str, int]] = {}
    for card_id, note_id, ordinal, deck_id in rows:
        if note_id in note_index_by_id and ordinal is not None and (note_id, ordinal) not in card_rows:
            card_rows[note_id, ordinal] = (
                note_index_by_id[note_id],
                ordinal,
                deck_names.get(deck_id, ""),
                card_id,
            )
        else:
            bundle.skipped_notices.append(
                ImportNotice(None, f"card {card_id} has no note, or repeats another card")
            )
    bundle.cards = build_records_from_rows(BundleCard, card_rows.values())
    return dict(zip(map(attrgetter("anki_id"), bundle.cards), count()))


def _normalize_field_count(fields: str, anki_field_count: int, field_count: int) -> str:
    """Pad or merge `fields` to `anki_field_count` as Anki does, then keep the first `field_count`.

    The two counts differ if a flashmt export added a field to the note type.
    """
    values = split_fields(fields)
    last_index = anki_field_count - 1
    values = [*values[:last_index], "; ".join(values[last_index:]), *[""] * anki_field_count]
    return join_fields(values[:field_count])
