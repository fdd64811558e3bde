"""The schema, as SQLModel tables.

Synced rows reference the change that last wrote them. Events are the source of truth for study state, and
progress, caches and fit results can be recomputed from them.

Times are epoch milliseconds. Days are study days, numbered as by `date.toordinal()`.
"""

from datetime import date
from typing import Any

from sqlalchemy import JSON, Index, LargeBinary, text
from sqlmodel import Field, SQLModel


class Local(SQLModel, table=True):
    """A metadata value of this copy of the collection. It is not synced."""

    __tablename__ = "local"

    name: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON)


class Change(SQLModel, table=True):
    """A transaction that wrote synced rows. Like event ids, change ids are local and increase on insert."""

    __tablename__ = "change"

    id: int | None = Field(default=None, primary_key=True)
    time: int


class Former(SQLModel, table=True):
    """A previous value of one column of a synced row; see `value_history`."""

    __tablename__ = "former"
    __table_args__ = (Index("former_row", "table_name", "row_id"),)

    id: int | None = Field(default=None, primary_key=True)
    table_name: str
    row_id: int
    learner_id: int  # 0 for content that all learners share
    column_name: str
    value: Any = Field(sa_type=LargeBinary, nullable=True)  # BLOB affinity preserves any type


class SyncedModel(SQLModel):
    """A row that syncs between devices. Deletion only sets `deleted` (a tombstone), so it syncs too.

    A column that a migration adds must be nullable, because older changesets and hubs lack it.
    """

    change_id: int = Field(default=0, foreign_key="change.id")
    deleted: bool = False


class Learner(SyncedModel, table=True):
    """A person who studies, with the settings that apply to all decks."""

    __tablename__ = "learner"

    id: int = Field(primary_key=True)
    name: str
    day_starts: int = 4  # the rollover hour of the study day
    minutes: float | None = None  # the daily budget over all decks
    weekdays: list[float] = Field(default_factory=lambda: [1.0] * 7, sa_type=JSON)  # weights, Monday first


class Deck(SyncedModel, table=True):
    """A deck, shared by all learners."""

    __tablename__ = "deck"

    id: int = Field(primary_key=True)
    name: str  # the full path, joined by "::"
    description: str = ""
    reverse: bool = False  # the default for learners who have not chosen a direction
    language: str | None = None  # being learned, in BCP 47; NULL inherits all three, and "" means none
    native_language: str | None = None
    word_on_back: bool | None = None
    shared_occurrences: str | None = (
        None  # JSON: the count in this deck's text of notes in other decks, by id
    )


class Subscription(SyncedModel, table=True):
    """One learner's goal and options for one deck. A NULL column is inherited from the parent deck."""

    __tablename__ = "subscription"

    learner_id: int = Field(primary_key=True, foreign_key="learner.id")
    deck_id: int = Field(primary_key=True, foreign_key="deck.id")
    chosen: bool | None = None
    recall: float | None = None
    new_per_day: int | None = None
    minutes: float | None = None
    exam: date | None = None
    direction: str | None = None
    typed: bool | None = None
    teach_first: bool | None = None
    useful_first: bool | None = None
    gap: bool | None = None


class NoteType(SyncedModel, table=True):
    """The field names and card templates that notes share."""

    __tablename__ = "note_type"

    id: int = Field(primary_key=True)
    definition: dict[str, Any] = Field(sa_type=JSON)  # field names and templates


class Note(SyncedModel, table=True):
    """The content from which one or more cards are rendered."""

    __tablename__ = "note"
    __table_args__ = (Index("note_occurrences", "occurrences", sqlite_where=text("occurrences IS NOT NULL")),)

    id: int = Field(primary_key=True)
    note_type_id: int = Field(foreign_key="note_type.id")
    fields: str  # HTML, joined by U+001F
    tags: str = ""  # joined by spaces
    search: str  # the fields as normalized plain text; keys and import matching depend on it
    source: str = ""  # identifies the imported file and deck; a later import matches within it
    guid: str | None = None
    key: int  # the pooling key, equal for the same item in every collection
    former_keys: str = ""  # the keys before edits, joined by spaces
    edited: int  # the modification time
    anki_id: int | None = None
    imported: int | None = None  # a digest of the last imported content, to detect local edits
    occurrences: float | None = None  # how often the learner will meet the word
    creator: int | None = None  # the device on which it was typed in; see `sync/note_forks.py`
    display_text: str | None = None  # overrides `search` in searches; not synced; see `search/text.py`


class Card(SyncedModel, table=True):
    """One question of a note, shared by all learners."""

    __tablename__ = "card"

    id: int = Field(primary_key=True)
    note_id: int = Field(foreign_key="note.id", index=True)
    ordinal: int  # the template index, or the cloze number minus one
    deck_id: int = Field(foreign_key="deck.id")
    position: int = Field(index=True)  # the order of new cards
    reverse: bool | None = None  # the direction of a word-list card; None for any other card
    anki_id: int | None = None


class CardOrigin(SQLModel, table=True):
    """The change that created a card in this collection. A trigger inserts it when the card first changes."""

    __tablename__ = "card_origin"

    card_id: int = Field(primary_key=True)
    change_id: int


class Medium(SyncedModel, table=True):
    """A media file, as of the last sync."""

    __tablename__ = "medium"

    id: int = Field(primary_key=True)
    name: str
    digest: str  # of the synced content
    held: str | None = None  # the digest of the local file
    stamp: str | None = None  # the size and modification time when `held` was computed


class Event(SQLModel, table=True):
    """An entry of the study log; `events.EventRow` describes the columns. Triggers keep it append-only."""

    __tablename__ = "event"
    __table_args__ = (
        Index("event_identity", "learner_id", "card_id", "sequence", "device", "kind", unique=True),
        Index("event_day", "learner_id", "day"),
        Index("event_probe", "learner_id", sqlite_where=text("kind = 4")),
        Index("event_confusion", "learner_id", "value", sqlite_where=text("kind = 12")),
        Index("event_undo", "learner_id", "card_id", "value", "device", sqlite_where=text("kind = 11")),
    )

    id: int | None = Field(default=None, primary_key=True)  # the local insertion order
    learner_id: int = Field(foreign_key="learner.id")
    card_id: int = Field(foreign_key="card.id")
    sequence: int
    device: int
    kind: int
    time: int
    zone_offset: int
    day: int
    rating: int | None = None
    duration: int | None = None
    value: int | None = None
    forecast: float | None = None
    due: int | None = None
    model: int | None = None


class Progress(SQLModel, table=True):
    """A learner's state for a card, derived from events; `progress.ProgressRow` describes the columns."""

    __tablename__ = "progress"
    __table_args__ = ({"sqlite_with_rowid": False},)

    learner_id: int = Field(primary_key=True)
    card_id: int = Field(primary_key=True)
    sequence: int
    reviews: int
    lapses: int
    first_day: int | None
    last_day: int | None
    last_time: int | None
    last_rating: int | None
    due: int | None
    pinned: bool
    suspended: bool
    buried: int | None
    state: bytes | None
    flag: int = Field(sa_column_kwargs={"server_default": "0"})


class Item(SQLModel, table=True):
    """A card's difficulty for all learners, as estimated by the last fit."""

    __tablename__ = "item"

    card_id: int = Field(primary_key=True)
    difficulty: float
    spread: float  # the posterior's standard deviation
    witness: int | None = None  # the learner, if only one was tested on it
    deck_mean: float | None = None  # used for `witness`, whose memory state already includes the item effect
    pooled: bool = False  # whether it comes from a class hub


class DeckDifficulty(SQLModel, table=True):
    """A deck's mean item difficulty, used for its cards that have no `Item`."""

    __tablename__ = "deck_difficulty"

    deck_id: int = Field(primary_key=True)
    mean: float


class Population(SQLModel, table=True):
    """The fitted population distribution of the model parameters."""

    __tablename__ = "population"

    learner_id: int = Field(primary_key=True)  # 0 for the collection's own fit, else a class member
    data: str  # JSON


class Cache(SQLModel, table=True):
    """A value that can be recomputed, such as a posterior or a policy."""

    __tablename__ = "cache"

    learner_id: int = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: bytes


class Link(SQLModel, table=True):
    """A remote: a personal sync target or a class hub of one learner."""

    __tablename__ = "link"

    learner_id: int = Field(primary_key=True, foreign_key="learner.id")
    address: str = Field(primary_key=True)  # a directory, or connection parameters without the password
    role: str  # "personal", "anki", or on a class hub "learner" or "teacher"
    name: str  # the class name, or the name of the learner on a personal target
    label: str
    adopted: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # the sync state of a hub


class Receipt(SQLModel, table=True):
    """Records that changeset `parcel` contains the learner's rows of `log` with an id in (after, until]."""

    __tablename__ = "receipt"

    learner_id: int = Field(primary_key=True, foreign_key="learner.id")
    parcel: str = Field(primary_key=True)
    log: str = Field(primary_key=True)  # "event" or "change"
    after: int = Field(primary_key=True)
    until: int


class AnkiNote(SQLModel, table=True):
    """A note as of the last sync with Anki; `anki_sync.state.NoteLink` describes the columns."""

    __tablename__ = "anki_note"
    __table_args__ = (
        Index("anki_note_local", "learner_id", "note_id", unique=True),
        {"sqlite_with_rowid": False},
    )

    learner_id: int = Field(primary_key=True)
    anki_id: int = Field(primary_key=True)
    note_id: int
    modified: int
    digest: int
    type_digest: int
    note_type_id: int
    fields: str
    tags: str


class AnkiCard(SQLModel, table=True):
    """A card as of the last sync with Anki; `anki_sync.state.CardLink` describes the columns."""

    __tablename__ = "anki_card"
    __table_args__ = (
        Index("anki_card_local", "learner_id", "card_id", unique=True),
        {"sqlite_with_rowid": False},
    )

    learner_id: int = Field(primary_key=True)
    anki_id: int = Field(primary_key=True)
    card_id: int
    ordinal: int
    anki_deck_id: int
    deck_id: int
    suspended: int
    flag: int
    signature: int
