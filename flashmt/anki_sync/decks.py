"""The correspondence between Anki's decks and the local ones."""

from functools import cached_property

from flashmt.anki_sync.session import AnkiSession
from flashmt.store.decks import (
    DECK_SEPARATOR,
    bulk_upsert_decks,
    ensure_decks,
    get_deck_key,
    list_decks,
    split_deck_name,
)

_DEFAULT_DECK_NAME = "Default"


class DeckMapper:
    """Maps a deck to the other side's deck of the same name, or else to the one that has most of its cards.

    So a deck that was imported under another name keeps both names.
    """

    def __init__(self, session: AnkiSession) -> None:
        self._session = session
        self._local_names = {deck.id: deck.name for deck in list_decks(session.db)}
        self._local_keys = set(map(get_deck_key, self._local_names.values()))
        self._anki_keys = set(map(get_deck_key, session.deck_names.values()))

    def get_local_name(self, anki_deck_id: int) -> str:
        """Return the local deck for a card in Anki's deck `anki_deck_id`."""
        name = DECK_SEPARATOR.join(split_deck_name(self._session.deck_names.get(anki_deck_id, "")))
        if get_deck_key(name) in self._local_keys:
            return name
        return self._majority_names[0].get(anki_deck_id, name or _DEFAULT_DECK_NAME)

    def get_anki_name(self, deck_id: int) -> str:
        """Return Anki's deck for a card in the local deck `deck_id`."""
        name = self._local_names.get(deck_id, _DEFAULT_DECK_NAME)
        return name if self.has_anki_deck(deck_id) else self._majority_names[1].get(deck_id, name)

    def has_anki_deck(self, deck_id: int) -> bool:
        """Return whether Anki has a deck with the name of the local deck `deck_id`."""
        return get_deck_key(self._local_names.get(deck_id, "")) in self._anki_keys

    @cached_property
    def _majority_names(self) -> tuple[dict[int, str], dict[int, str]]:
        """The local name by Anki id, and Anki's name by local id."""
        query = """SELECT anki_deck_id, deck_id FROM anki_card WHERE learner_id = ?
            GROUP BY 1, 2 ORDER BY count(*)"""
        anki_names = self._session.deck_names
        pairs = [
            (anki_id, deck_id)
            for anki_id, deck_id in self._session.db.fetch_rows(query, self._session.learner_id)
            if anki_id in anki_names and deck_id in self._local_names
        ]
        return (
            {anki_id: self._local_names[deck_id] for anki_id, deck_id in pairs},
            {deck_id: anki_names[anki_id] for anki_id, deck_id in pairs},
        )


def pull_deck_names(session: AnkiSession) -> int:
    """Rename each local deck that only Anki renamed, unless the name is in use. Return their count."""
    decks_by_id = {deck.id: deck for deck in list_decks(session.db)}
    ids_by_key = {get_deck_key(deck.name): deck.id for deck in decks_by_id.values()}
    renamed_decks = []
    for anki_id, deck_id, base_name in session.state.deck_pairs:
        deck = decks_by_id.get(deck_id)
        name = DECK_SEPARATOR.join(split_deck_name(session.deck_names.get(anki_id, "")))
        is_renamed = name and get_deck_key(name) != get_deck_key(base_name)
        if deck and deck.name == base_name and is_renamed and get_deck_key(name) not in ids_by_key:
            renamed_decks.append(deck._replace(name=name))
    if renamed_decks:
        bulk_upsert_decks(session.db, *renamed_decks)
        ensure_decks(session.db, [deck.name for deck in list_decks(session.db)], bulk=True)  # the parents
    return len(renamed_decks)


def list_deck_renames(session: AnkiSession) -> dict[int, str]:
    """Return the new name by Anki id of each locally renamed deck whose name Anki lacks, parents first."""
    local_names = {deck.id: deck.name for deck in list_decks(session.db)}
    anki_keys = set(map(get_deck_key, session.deck_names.values()))
    names_by_anki_id = {
        anki_id: name
        for anki_id, deck_id, base_name in session.state.deck_pairs
        if (name := local_names.get(deck_id, base_name)) != base_name
        and anki_id in session.deck_names
        and get_deck_key(name) not in anki_keys
    }
    return dict(sorted(names_by_anki_id.items(), key=lambda item: get_deck_key(item[1])))


def list_deck_pairs(session: AnkiSession) -> list[tuple[int, int, str]]:
    """Return the current value for `SyncState.deck_pairs`."""
    anki_decks = session.profile.collection.decks.all_names_and_ids(include_filtered=False)
    anki_ids = {get_deck_key(deck.name): deck.id for deck in anki_decks}
    return [
        (anki_id, deck.id, deck.name)
        for deck in list_decks(session.db)
        if (anki_id := anki_ids.get(get_deck_key(deck.name)))
    ]
