"""An Anki profile that a test opens only between syncs, and the state that a sync must make equal."""

import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta

from tests.support.anki_collection import AnkiTestCollection


class AnkiTestProfile:
    """A closed, empty profile in `directory`."""

    def __init__(self, directory):
        self._anki = AnkiTestCollection(directory)
        self._anki.collection.close()
        self.directory = directory
        self.path = directory / "collection.anki2"
        self.media_directory = directory / "collection.media"

    @contextmanager
    def open_collection(self):
        """Yield Anki's `Collection`."""
        with closing(self._anki.collection) as collection:
            collection.reopen()
            yield collection

    def add_note(self, *fields, **options):
        """Add a note as `AnkiTestCollection.add_note` does, and return its id."""
        with self.open_collection():
            return self._anki.add_note(*fields, **options).id

    def edit_note(self, front, tags=None, **fields):
        with self.open_collection() as collection:
            note = collection.get_card(find_anki_card_id(collection, front)).note()
            for name, value in fields.items():
                note[name] = value
            note.tags = note.tags if tags is None else tags
            collection.update_note(note)

    def answer_card(self, front, rating=3):
        with self.open_collection() as collection:
            answer_anki_card(collection, find_anki_card_id(collection, front), rating)

    def read_state(self):
        with self.open_collection() as collection:
            return read_anki_state(collection)

    def fetch_rows(self, query):
        with closing(sqlite3.connect(self.path)) as db:
            return db.execute(query).fetchall()

    def check_database(self):
        """Assert that Anki's database check finds no problem."""
        with self.open_collection() as collection:
            assert list(collection._backend.check_database()) == []


def find_anki_card_id(collection, front, ordinal=0):
    query = "SELECT cards.id FROM cards JOIN notes ON notes.id = nid WHERE sfld = ? AND ord = ?"
    [card_id] = collection.db.list(query, front, ordinal)
    return card_id


def answer_anki_card(collection, card_id, rating):
    """Answer through Anki's scheduler."""
    card = collection.get_card(card_id)
    card.start_timer()
    time.sleep(0.002)  # Each answer gets its own millisecond.
    collection.sched.answerCard(card, rating)
    time.sleep(0.002)


def read_anki_state(collection):
    """Return the value of `read_local_state` for Anki's `collection`."""
    today = date.fromtimestamp(collection.sched.day_cutoff) - timedelta(days=1)  # noqa: DTZ012
    state = {}
    for card in map(collection.get_card, collection.find_cards("")):
        note = card.note()
        if card.due > 10**9:
            due = today + timedelta(days=card.due >= collection.sched.day_cutoff)
        else:
            due = today + timedelta(days=card.due - collection.sched.today)
        key = note.fields[0], card.ord
        assert key not in state
        state[key] = {
            "back": note.fields[1],
            "tags": sorted(note.tags),
            "deck": collection.decks.name(card.current_deck_id()),
            "suspended": card.queue == -1,
            "flag": card.user_flag(),
            "due": due if card.type else None,
            "ratings": collection.db.list(
                "SELECT ease FROM revlog WHERE cid = ? AND ease ORDER BY id", card.id
            ),
        }
    return state


def read_local_state(learner):
    """Return what is synced of each card, by its note's first field and its ordinal."""
    state = {}
    for card in learner.cards():
        front, back, *_ = card._row.fields.split("\x1f")
        key = front, card._row.ordinal
        assert key not in state
        state[key] = {
            "back": back,
            "tags": sorted(card.tags),
            "deck": card.deck,
            "suspended": card.suspended,
            "flag": card.flag,
            "due": card.due,
            "ratings": [entry.rating for entry in learner.history(card.id) if entry.rating],
        }
    return state
