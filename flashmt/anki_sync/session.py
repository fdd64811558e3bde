"""`AnkiSession`: the two open collections, and the reads of Anki's that several stages need."""

from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flashmt.anki_sync.profile import AnkiProfile
from flashmt.anki_sync.state import StateStore, SyncState
from flashmt.formats.anki.collection_reader import read_anki_database, read_note_types
from flashmt.formats.anki.constants import ANKI_CARD_TYPE_NEW, ANKI_QUEUE_SUSPENDED
from flashmt.formats.bundle import NoteBundle
from flashmt.progress import ProgressCallback
from flashmt.rendering.notetype import NoteType
from flashmt.scheduler.context import LearnerContext
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.ids import derive_id

# Expressions on a row of Anki's `cards`. A card in a filtered deck has its own deck in `odid`.
HOME_DECK_SQL = "iif(cards.odid, cards.odid, cards.did)"
SUSPENDED_SQL = f"(cards.queue = {ANKI_QUEUE_SUSPENDED})"
FLAG_SQL = "(cards.flags & 7)"
SIGNATURE_SQL = f"""((cards.type = {ANKI_CARD_TYPE_NEW}) + 2 * (
    SELECT coalesce(sum(revlog.id % 1000000007 + 1), 0) FROM revlog WHERE cid = cards.id))"""
"""Changes with the card's review log, and when the card is started or reset. It reads only an index."""

CARD_COLUMNS_SQL = f"""cards.id, cards.nid, cards.ord, {HOME_DECK_SQL}, {SUSPENDED_SQL}, {FLAG_SQL},
    {SIGNATURE_SQL}, cards.mod"""
"""The columns of `AnkiCardRow`."""

TYPE_DEFINITIONS_QUERY = """SELECT id, hex(name) || hex(config)
    || (SELECT group_concat(hex(name)) FROM fields WHERE ntid = notetypes.id)
    || (SELECT group_concat(hex(name) || hex(config)) FROM templates WHERE ntid = notetypes.id)
    FROM notetypes NOT INDEXED"""


class AnkiCardRow(NamedTuple):
    """The synced columns of a row of Anki's `cards`, without the schedule."""

    id: int
    note_id: int
    ordinal: int
    deck_id: int
    suspended: int
    flag: int
    signature: int
    modified: int


class AnkiNoteRow(NamedTuple):
    """The synced columns of a row of Anki's `notes`."""

    id: int
    modified: int
    type_id: int
    fields: str
    tags: str

    @property
    def digest(self) -> int:
        return derive_id(self.type_id, self.fields, self.tags)


NOTE_ROWS_QUERY = f"SELECT id, mod, mid, flds, tags FROM notes WHERE id IN {ID_LIST}"


def compute_type_digests(definition_rows: Iterable[Iterable[object]]) -> dict[int, int]:
    """Return the digest of each note type by id, from the rows of `TYPE_DEFINITIONS_QUERY`."""
    return {int(str(type_id)): derive_id(definition) for type_id, definition in definition_rows}


@dataclass
class AnkiSession:
    """One sync. Anki's tables are in the schema `anki` of `db`."""

    context: LearnerContext
    profile: AnkiProfile
    store: StateStore
    state: SyncState
    """As of the start of the sync."""
    report: ProgressCallback
    is_first: bool
    is_preview: bool = False
    """Whether the local writes will be rolled back. No file is written then."""
    _unused_revlog_ids: dict[int, int] = field(default_factory=dict)

    @property
    def db(self) -> Database:
        return self.context.db

    @property
    def learner_id(self) -> int:
        return self.context.learner_id

    @cached_property
    def note_types(self) -> dict[int, NoteType]:
        """Anki's note types by id, unconverted."""
        return read_note_types(self.profile.reader)

    @cached_property
    def type_digests(self) -> dict[int, int]:
        """The digest of each of Anki's note types, by id."""
        return compute_type_digests(self.profile.reader.execute(TYPE_DEFINITIONS_QUERY))

    @cached_property
    def deck_names(self) -> dict[int, str]:
        """The names of Anki's decks by id, without the filtered decks."""
        decks = self.profile.collection.decks.all_names_and_ids(include_filtered=False)
        return {deck.id: deck.name for deck in decks}

    def read_note_rows(self, anki_ids: Collection[int]) -> dict[int, AnkiNoteRow]:
        """Return Anki's notes `anki_ids`, by id."""
        rows = self.profile.reader.execute(NOTE_ROWS_QUERY, (encode_json_array(anki_ids),))
        return {row[0]: AnkiNoteRow(*row) for row in rows}

    def read_bundle(self, anki_card_ids: Collection[int], *, include_history: bool) -> NoteBundle:
        """Read Anki's cards `anki_card_ids` with their notes, as an import does."""
        reader = self.profile.reader
        reader.executescript(
            f"""CREATE TEMP TABLE selection (id INTEGER PRIMARY KEY);
            CREATE TEMP VIEW cards AS SELECT * FROM main.cards WHERE id IN selection;
            CREATE TEMP VIEW notes AS SELECT * FROM main.notes WHERE id IN (SELECT nid FROM temp.cards);
            CREATE TEMP VIEW revlog AS
                SELECT * FROM main.revlog WHERE {"cid IN selection" if include_history else "FALSE"}"""
        )
        reader.execute(
            "INSERT INTO selection SELECT value FROM json_each(?)", (encode_json_array(anki_card_ids),)
        )
        bundle = read_anki_database(reader)
        reader.executescript(
            "DROP VIEW temp.revlog; DROP VIEW temp.notes; DROP VIEW temp.cards; DROP TABLE temp.selection"
        )
        return bundle

    def find_used_revlog_range(self, first_id: int) -> range:
        """Return the consecutive ids from `first_id` that Anki's review log has."""
        if first_id not in self._unused_revlog_ids:
            unused_id = first_id
            query = "SELECT id FROM revlog WHERE id >= ? ORDER BY id"
            with closing(self.profile.reader.execute(query, (first_id,))) as rows:
                while rows.fetchone() == (unused_id,):
                    unused_id += 1
            self._unused_revlog_ids |= dict.fromkeys(range(first_id, unused_id + 1), unused_id)
        return range(first_id, self._unused_revlog_ids[first_id])
