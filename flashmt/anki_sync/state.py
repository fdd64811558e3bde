"""What the last sync with Anki left on both sides: the base of the next three-way merge.

The two databases cannot commit together. So a push first stores its `StateUpdate` as pending, and then
commits a random token with its writes to Anki. After a crash, the token shows whether the update applies.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flashmt.store.database import ID_LIST, Database, encode_json_array

TOKEN_CONFIG_KEY = "flashmtSyncToken"


class NoteLink(NamedTuple):
    """A note that both sides have. Its content is Anki's, converted to the local note type."""

    anki_id: int
    note_id: int
    modified: int
    """Anki's modification time, in epoch seconds."""
    digest: int
    """Of Anki's row; see `AnkiNoteRow.digest`."""
    type_digest: int
    """Of Anki's note type; see `compute_type_digests`."""
    note_type_id: int
    """The local type that describes `fields`."""
    fields: str
    tags: str


class CardLink(NamedTuple):
    """A card that both sides have. `ordinal`, `suspended` and `flag` are Anki's."""

    anki_id: int
    card_id: int
    ordinal: int
    anki_deck_id: int
    deck_id: int
    """The local deck that corresponds to `anki_deck_id` for this card."""
    suspended: int
    flag: int
    signature: int
    """The value of `SIGNATURE_SQL` when both sides last had the same answers."""


@dataclass(frozen=True)
class SyncState:
    """The state apart from the links. The defaults describe a profile that was never synced."""

    last_event_id: int = 0
    """Anki has the local events up to this id."""
    last_change_id: int = 0
    """Anki has the local edits up to this id."""
    read_at_seconds: int = 0
    """When Anki's notes were last read, in epoch seconds."""
    token: int | None = None
    """What the last push stored in Anki's configuration."""
    type_digests: list[tuple[int, int]] = field(default_factory=list)
    """The id and digest of each of Anki's note types."""
    deck_pairs: list[tuple[int, int, str]] = field(default_factory=list)
    """The Anki id, local id and name of each deck that had the same name on both sides."""
    missing_media_names: list[str] = field(default_factory=list)
    """The files that pushed notes refer to, and that neither side had."""


@dataclass
class StateUpdate:
    """The changes to the stored state that a push causes."""

    state: SyncState
    note_links: list[NoteLink] = field(default_factory=list)
    card_links: list[CardLink] = field(default_factory=list)
    removed_note_ids: list[int] = field(default_factory=list)
    """Anki ids, as are `removed_card_ids`."""
    removed_card_ids: list[int] = field(default_factory=list)


class StateStore:
    """One learner's stored state."""

    def __init__(self, db: Database, learner_id: int) -> None:
        self._db = db
        self._learner_id = learner_id
        self._state_name = f"anki sync {learner_id}"
        self._pending_name = f"pending anki sync {learner_id}"

    def load_state(self, address: str) -> SyncState | None:
        """Return the state of the collection file `address`, or None if it has none."""
        stored = self._db.get_metadata(self._state_name)
        return SyncState(**stored["state"]) if stored and stored["address"] == address else None

    def save_state(self, address: str, state: SyncState) -> None:
        """Store `state` for the collection file `address`."""
        self._db.set_metadata(self._state_name, {"address": address, "state": vars(state)})

    def clear_state(self) -> None:
        """Delete the state and all links."""
        with self._db.transaction():
            self._db.execute("DELETE FROM local WHERE name IN (?, ?)", self._state_name, self._pending_name)
            for table in ("anki_note", "anki_card"):
                self._db.execute(f"DELETE FROM {table} WHERE learner_id = ?", self._learner_id)

    def save_pending_update(self, update: StateUpdate) -> None:
        """Store `update`, before the commit of the writes that it describes."""
        self._db.set_metadata(self._pending_name, vars(update) | {"state": vars(update.state)})

    def recover_pending_update(self, address: str, token: object) -> None:
        """Apply the update of an interrupted push if Anki's `token` shows that the push was committed."""
        stored = self._db.get_metadata(self._pending_name)
        if stored and stored["state"]["token"] == token:
            self.apply_update(address, StateUpdate(**stored | {"state": SyncState(**stored["state"])}))

    def apply_update(self, address: str, update: StateUpdate) -> None:
        """Apply `update`, and delete the pending one."""
        with self._db.transaction():
            self.save_note_links(update.note_links)
            self.save_card_links(update.card_links)
            self.delete_links("anki_note", update.removed_note_ids)
            self.delete_links("anki_card", update.removed_card_ids)
            self.save_state(address, update.state)
            self._db.execute("DELETE FROM local WHERE name = ?", self._pending_name)

    def get_note_links(self, column: str, ids: Collection[int]) -> dict[int, NoteLink]:
        """Return the note links by `column`, which is "anki_id" or "note_id", for its values `ids`."""
        links = map(NoteLink._make, self._select_links("anki_note", NoteLink._fields, column, ids))
        return {getattr(link, column): link for link in links}

    def get_card_links(self, column: str, ids: Collection[int]) -> dict[int, CardLink]:
        """Return the card links by `column`, which is "anki_id" or "card_id", for its values `ids`."""
        links = map(CardLink._make, self._select_links("anki_card", CardLink._fields, column, ids))
        return {getattr(link, column): link for link in links}

    def save_note_links(self, links: Iterable[NoteLink]) -> None:
        """Insert or replace `links`."""
        self._replace_links("anki_note", NoteLink._fields, links)

    def save_card_links(self, links: Iterable[CardLink]) -> None:
        """Insert or replace `links`."""
        self._replace_links("anki_card", CardLink._fields, links)

    def delete_links(self, table: str, anki_ids: Collection[int]) -> None:
        """Delete the rows of `table` for `anki_ids`."""
        statement = f"DELETE FROM {table} WHERE learner_id = ? AND anki_id IN {ID_LIST}"
        self._db.execute(statement, self._learner_id, encode_json_array(anki_ids))

    def _select_links(
        self, table: str, columns: tuple[str, ...], key: str, ids: Collection[int]
    ) -> list[Any]:
        query = f"""SELECT {", ".join(columns)} FROM json_each(?) AS ids
            CROSS JOIN {table} ON learner_id = ? AND {key} = ids.value"""
        return self._db.fetch_rows(query, encode_json_array(ids), self._learner_id)

    def _replace_links(self, table: str, columns: tuple[str, ...], links: Iterable[tuple[Any, ...]]) -> None:
        self._db.execute_many(
            f"""INSERT OR REPLACE INTO {table} (learner_id, {", ".join(columns)})
            VALUES ({self._learner_id}{", ?" * len(columns)})""",
            links,
        )
