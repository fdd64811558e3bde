"""Simulate several computers in one process, each with its own data directory and clock."""

import shutil
from collections import namedtuple
from contextlib import ExitStack

import flashmt
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.study.maintenance import restore_collection
from tests.support.clock import FakeClock

_MAX_SYNC_ROUNDS = 6

DeviceEventRow = namedtuple(
    "DeviceEventRow", "card_id sequence device kind time day rating duration value forecast due"
)


class SimulatedDevice:
    """An open collection and one learner in it."""

    def __init__(self, data_directory, name="ana", clock=None):
        self.data_directory = data_directory
        self.learner_name = name
        self.clock = clock or FakeClock()
        self.sync_results = []
        self.open_collection()

    def open_collection(self):
        self.collection = flashmt.open(self.data_directory, clock=self.clock)
        self.learner = self.collection.learner(self.learner_name)
        self.notes = self.collection.notes
        self.db = self.learner.context.db

    def close_collection(self):
        self.collection.close()

    def restore_backup(self, backup_path=None):
        self.close_collection()
        result = restore_collection(self.data_directory, backup_path, self.clock)
        self.open_collection()
        return result

    def run_sync(self, target=None, **options):
        """Sync with all remotes, assert that none failed, and return the notices."""
        self.sync_results = self.learner.sync.run(target, **options)
        assert [result.error for result in self.sync_results if result.error] == []
        return [notice for result in self.sync_results for notice in result.notices]

    def add_cards(self, count, deck="words", prefix="word"):
        """Add `count` cards with the front `{prefix}N` and the back `meaningN`. Return their ids."""
        with self.db.transaction():
            return [
                self.notes.add(deck, f"{prefix}{index}", f"meaning{index}").card_ids[0]
                for index in range(count)
            ]

    def find_card(self, front):
        """Return the only card with this `front`."""
        [card] = [card for card in self.learner.cards() if card.front == front]
        return card

    def answer_card(self, front, rating=3):
        """Advance the clock by 7 seconds, and answer the card with this `front`."""
        self.clock.advance_time(seconds=7)
        self.learner.answer(self.find_card(front), rating, seconds=5)

    def edit_note(self, front, tags=None, **fields):
        """Advance the clock by 7 seconds, and edit the note of the card with this `front`."""
        self.clock.advance_time(seconds=7)
        self.notes.edit(self.find_card(front).note_id, fields, tags)

    def delete_card(self, front):
        """Delete the card with this `front`."""
        self.notes.delete([self.find_card(front).id])

    @property
    def backs_by_front(self):
        return {card.front: card.back for card in self.learner.cards()}

    @property
    def event_rows(self):
        """The learner's events, ordered by their key."""
        query = f"""SELECT {", ".join(DeviceEventRow._fields)} FROM event WHERE learner_id = ?
            ORDER BY card_id, sequence, device, kind"""
        return [*map(DeviceEventRow._make, self.db.fetch_rows(query, self.learner.context.learner_id))]

    @property
    def synced_rows(self):
        """The synced columns of every synced table, by table name."""
        return {
            name: self.db.fetch_rows(
                f"SELECT {table.key_column}, {', '.join(table.synced_columns)} FROM {name} ORDER BY 1"
            )
            for name, table in SYNCED_TABLES.items()
        }


class DeviceFactory(ExitStack):
    """Creates devices and closes them on exit. Copying an empty collection is faster than creating one."""

    def __init__(self, root_directory, template_directory):
        super().__init__()
        self._root_directory = root_directory
        self._template_directory = template_directory
        self._device_count = 0

    def __call__(self, name="ana", clock=None, copy_of=None):
        """Return a device for the learner `name`. `copy_of` is a data directory to start from."""
        self._device_count += 1
        data_directory = self._root_directory / f"device{self._device_count}"
        shutil.copytree(copy_of or self._template_directory, data_directory)
        device = SimulatedDevice(data_directory, name, clock)
        self.callback(lambda: device.db.close())  # `device.db` changes if the collection is reopened.
        return device


def sync_until_converged(*devices):
    """Sync the devices in turn until a round transfers nothing, and return all notices."""
    notices = []
    for _ in range(_MAX_SYNC_ROUNDS):
        for device in devices:
            notices += device.run_sync()
        if all("up to date" in result.summary for device in devices for result in device.sync_results):
            return notices
    raise AssertionError(f"the devices did not converge in {_MAX_SYNC_ROUNDS} rounds")
