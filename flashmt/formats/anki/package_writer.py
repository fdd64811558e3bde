"""Writer for .apkg packages that every Anki version reads: schema 11, with a JSON media manifest."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from flashmt.bulk import insert_columns
from flashmt.formats.anki.history_writer import AnkiHistoryConverter, AnkiTiming
from flashmt.formats.anki.media_references import convert_references_to_anki
from flashmt.formats.anki.notetype_conversion import convert_note_type_to_anki, derive_anki_id
from flashmt.formats.anki.notetype_settings import apply_anki_settings
from flashmt.formats.anki.schema_retention import ExportRecord, retain_exported_types
from flashmt.formats.bundle import NoteBundle
from flashmt.progress import ProgressCallback
from flashmt.rendering.fields import convert_text_to_html, join_fields, split_fields
from flashmt.rendering.notetype import REVERSE_ORDINAL, NoteType

_COLUMNS_BY_TABLE = frozendict(
    col="crt, mod, scm, ver, dty, usn, ls, conf, models, decks, dconf, tags",
    notes="guid, mid, mod, usn, tags, flds, sfld, csum, flags, data",
    cards="nid, did, ord, mod, usn, type, queue, due, ivl, factor, reps, lapses, left, "
    "odue, odid, flags, data",
    revlog="cid, usn, ease, ivl, lastIvl, factor, time, type",
)
_SCHEMA_VERSION = 11
# Each deck refers to this preset. It has Anki's id for the default one, so an import keeps the user's own.
_DEFAULT_PRESET = frozendict(
    id=1,
    mod=0,
    name="Default",
    usn=0,
    maxTaken=60,
    autoplay=True,
    timer=0,
    replayq=True,
    dyn=False,
    new={
        "bury": False,
        "delays": [1, 10],
        "initialFactor": 2500,
        "ints": [1, 4, 0],
        "order": 1,
        "perDay": 20,
    },
    rev={"bury": False, "ease4": 1.3, "ivlFct": 1, "maxIvl": 36_500, "perDay": 200, "hardFactor": 1.2},
    lapse={"delays": [10], "leechAction": 1, "leechFails": 8, "minInt": 1, "mult": 0},
)
_COPY_BUFFER_BYTES = 1 << 20


def write_anki_package(
    bundle: NoteBundle,
    path: Path,
    timing: AnkiTiming,
    report: ProgressCallback,
    record: ExportRecord | None = None,
) -> ExportRecord:
    """Write `bundle` to `path`. Each note needs `guid` and `edited_at_ms`, by which Anki updates its copy.

    Return the `record` for the next export, which keeps the notes in the Anki types of this one.
    """
    bundle, type_versions, record = retain_exported_types(bundle, record or [])
    with tempfile.TemporaryDirectory(dir=path.parent) as directory, zipfile.ZipFile(path, "w") as archive:
        database_path = Path(directory, "collection")
        with closing(sqlite3.connect(database_path)) as db:
            # A temporary file needs no durability.
            db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            _populate_database(db, bundle, type_versions, timing, report)
            db.commit()
        report("Packing", 0)
        archive.write(database_path, "collection.anki2", zipfile.ZIP_DEFLATED, compresslevel=1)
        archive.writestr("media", json.dumps(dict(enumerate(bundle.media_openers))))
        for index, open_media in enumerate(bundle.media_openers.values()):
            report("Packing media", index / len(bundle.media_openers))
            with open_media() as source, archive.open(str(index), "w") as target:
                shutil.copyfileobj(source, target, _COPY_BUFFER_BYTES)
    return record


def _populate_database(
    db: sqlite3.Connection,
    bundle: NoteBundle,
    type_versions: dict[int, tuple[int, int]],
    timing: AnkiTiming,
    report: ProgressCallback,
) -> None:
    anki_types = [convert_note_type_to_anki(note_type) for note_type in bundle.note_types]
    type_ids = _assign_note_type_ids(anki_types, type_versions)
    note_ids = _resolve_id_collisions(note.anki_id or derive_anki_id(note.guid) for note in bundle.notes)
    card_ids = _resolve_id_collisions(
        card.anki_id or note_ids[card.note] + card.ordinal for card in bundle.cards
    )
    deck_names = list(dict.fromkeys(card.deck_name for card in bundle.cards))
    deck_ids = dict(zip(deck_names, _resolve_id_collisions(map(derive_anki_id, deck_names)), strict=True))

    models = {}
    for index, (type_id, note_type) in enumerate(zip(type_ids, anki_types, strict=True)):
        # Anki replaces a type only with a newer one, so 0 protects templates that were edited there.
        modified_seconds = timing.now_ms // 1000 + type_versions[index][1] if index in type_versions else 0
        models[type_id] = _serialize_note_type(type_id, note_type, modified_seconds)
    _create_table(db, "col", _build_collection_columns(bundle, models, deck_ids, timing), report)
    _create_table(db, "notes", {"id": note_ids, **_build_note_columns(bundle, anki_types, type_ids)}, report)
    history = AnkiHistoryConverter(bundle, timing)
    flags = np.zeros(len(card_ids), np.int64)
    flags[list(bundle.flags)] = [flag.number for flag in bundle.flags.values()]
    card_columns = {
        "id": card_ids,
        "nid": [note_ids[card.note] for card in bundle.cards],
        "did": [deck_ids[card.deck_name] for card in bundle.cards],
        "ord": [card.ordinal for card in bundle.cards],
        **history.build_card_columns(),
        "flags": flags,
        "mod": timing.now_ms // 1000,
        "data": "",
    }
    _create_table(db, "cards", card_columns, report)
    _create_table(db, "revlog", history.build_revlog_columns(np.array(card_ids)), report)
    db.execute("CREATE TABLE graves (usn, oid, type)")


def _create_table(
    db: sqlite3.Connection, table: str, columns: Mapping[str, object], report: ProgressCallback
) -> None:
    """Create `table` and insert `columns`. Every other column is 0."""
    db.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {_COLUMNS_BY_TABLE[table]})")
    defaults = {name: 0 for name in _COLUMNS_BY_TABLE[table].split(", ") if name not in columns}
    step_name = "Writing " + table.replace("revlog", "reviews")
    insert_columns(db, table, {**columns, **defaults}, report=partial(report, step_name))


def _build_collection_columns(
    bundle: NoteBundle, models: dict[int, dict[str, Any]], deck_ids: dict[str, int], timing: AnkiTiming
) -> dict[str, object]:
    now_seconds = timing.now_ms // 1000
    # Without `schedVer`, Anki would interpret the ratings as those of its three-button v1 scheduler.
    config = {"schedVer": 2, "creationOffset": -timing.utc_offset_minutes, "rollover": timing.rollover_hour}
    decks = {
        deck_id: _serialize_deck(deck_id, name, bundle.deck_descriptions.get(name, ""), now_seconds)
        for name, deck_id in ({"Default": 1} | deck_ids).items()
    }
    return {
        "id": [1],
        "crt": timing.creation_time_seconds,
        "mod": timing.now_ms,
        "scm": timing.now_ms,
        "ver": _SCHEMA_VERSION,
        "conf": json.dumps(config),
        "models": json.dumps(models),
        "decks": json.dumps(decks),
        "dconf": json.dumps({1: dict(_DEFAULT_PRESET)}),
        "tags": "{}",
    }


def _build_note_columns(
    bundle: NoteBundle, anki_types: list[NoteType], type_ids: list[int]
) -> dict[str, object]:
    """Return the columns of `notes`. Anki recomputes the sort field and its checksum on import."""
    bidirectional_indices = {card.note for card in bundle.cards if card.ordinal == REVERSE_ORDINAL}
    field_counts = [len(note_type.fields) for note_type in anki_types]
    has_reverse_flag = [note_type.is_table for note_type in bundle.note_types]
    joined_fields = []
    sort_fields = []
    for note_index, note in enumerate(bundle.notes):
        text = note.fields
        if "%" in text:
            is_builtin = anki_types[note.note_type_index].anki_id is None
            text = convert_references_to_anki(text, bundle.media_openers, add_srcset=is_builtin)
        field_count = field_counts[note.note_type_index]
        fields = [*split_fields(text), *[""] * field_count][:field_count]
        if has_reverse_flag[note.note_type_index]:
            fields[-1] = "yes" if note_index in bidirectional_indices else ""
        joined_fields.append(join_fields(fields))
        sort_fields.append(fields[0])
    return {
        "guid": [note.guid for note in bundle.notes],
        "mid": [type_ids[note.note_type_index] for note in bundle.notes],
        "mod": [(note.edited_at_ms or 0) // 1000 for note in bundle.notes],
        "tags": [note.tags and f" {note.tags} " for note in bundle.notes],
        "flds": joined_fields,
        "sfld": sort_fields,
        "data": "",
    }


def _assign_note_type_ids(anki_types: list[NoteType], type_versions: dict[int, tuple[int, int]]) -> list[int]:
    """Return each type's id. Local variants of an Anki type share its id if Anki cannot tell them apart."""
    schemas = [
        (
            note_type.anki_id or type_versions.get(index, (0, 0))[0] or derive_anki_id(note_type.name),
            note_type.fields,
            note_type.css,
            tuple((template.name, template.front, template.back) for template in note_type.templates),
        )
        for index, note_type in enumerate(anki_types)
    ]
    unique_schemas = list(dict.fromkeys(schemas))
    ids = dict(zip(unique_schemas, _resolve_id_collisions(item[0] for item in unique_schemas), strict=True))
    return [ids[schema] for schema in schemas]


def _serialize_note_type(type_id: int, note_type: NoteType, modified_seconds: int) -> dict[str, Any]:
    model = {
        "id": type_id,
        "name": note_type.name,
        "type": int(note_type.cloze),
        "css": note_type.css,
        "mod": modified_seconds,
        "usn": 0,
        "did": None,
        "flds": [{"name": name, "ord": ordinal} for ordinal, name in enumerate(note_type.fields)],
        "tmpls": [
            {"name": template.name, "ord": ordinal, "qfmt": template.front, "afmt": template.back}
            for ordinal, template in enumerate(note_type.templates)
        ],
    }
    apply_anki_settings(model, note_type)
    return model


def _serialize_deck(deck_id: int, name: str, description: str, now_seconds: int) -> dict[str, Any]:
    return {
        "id": deck_id,
        "name": name,
        "desc": convert_text_to_html(description),
        "mod": now_seconds,
        "usn": 0,
        "collapsed": False,
        "dyn": 0,
        "conf": 1,
        **{counter: [0, 0] for counter in ("lrnToday", "revToday", "newToday", "timeToday")},
    }


def _resolve_id_collisions(preferred_ids: Iterable[int]) -> list[int]:
    """Return `preferred_ids` with each duplicate replaced by a derived id."""
    unique_ids: dict[int, None] = {}
    for anki_id in preferred_ids:
        while anki_id in unique_ids:
            anki_id = derive_anki_id(anki_id, len(unique_ids))
        unique_ids[anki_id] = None
    return list(unique_ids)
