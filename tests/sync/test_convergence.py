"""Three devices run random operations, with skewed clocks, interrupted syncs, restores and media."""

import random
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from flashmt.errors import FlashmtError
from flashmt.store.archive import create_archive
from flashmt.store.backups import copy_database
from flashmt.store.events import EventKind
from flashmt.store.media import format_file_signature, load_media_rows
from flashmt.sync import apply, push
from flashmt.sync.object_store import DirectoryStore
from flashmt.sync.postgres_store import PostgresStore
from tests.support.devices import sync_until_converged
from tests.support.media_files import DAMAGE_FUNCTIONS, generate_audio, read_media_backups

OPERATIONS = ["answer", "edit", "sync"] * 3 + ["undo", "delete", "add", "interrupt", "interrupt", "deck"]
OPERATIONS += ["undelete", "restore"]
WRITE_FUNCTIONS = [
    (DirectoryStore, "put_object"),
    (PostgresStore, "put_object"),
    (push, "add_receipt"),
    (apply, "add_receipt"),
]


class SyncInterruptedError(Exception):
    pass


def run_interrupted_sync(device, rng):
    """Abort a sync at a random checkpoint: a progress report, or just before or after a write."""
    remaining_checkpoints = iter(range(rng.randrange(12)))

    def pass_checkpoint(*_):
        if next(remaining_checkpoints, None) is None:
            raise SyncInterruptedError

    def add_checkpoints(write):
        def write_between_checkpoints(*arguments):
            pass_checkpoint()
            write(*arguments)
            pass_checkpoint()

        return write_between_checkpoints

    with pytest.MonkeyPatch.context() as patch, suppress(SyncInterruptedError):
        for owner, name in WRITE_FUNCTIONS:
            patch.setattr(owner, name, add_checkpoints(getattr(owner, name)))
        device.run_sync(report=pass_checkpoint)


def collect_words(device):
    return {word for card in device.learner.cards() for word in f"{card.front} {card.back}".split()}


class RandomOperationRunner:
    """Runs random operations, and records what must survive them."""

    def __init__(self, devices, rng):
        self.devices = devices
        self.rng = rng
        self.answer_counts = Counter()  # by (card id, duration in milliseconds)
        self.undo_count = 0
        self.written_words = set()
        self.removed_words = set()
        self.backups_by_device = {}  # (path, ids of the undeleted cards)

    def run_operation(self, index):
        """Run one operation. `index` makes its answer duration or its text unique."""
        rng = self.rng
        device = rng.choice(self.devices)
        device.clock.advance_time(hours=rng.choice([0, 0, 1, 30, -20]))
        cards = list(device.learner.cards())
        operation = rng.choice(OPERATIONS)
        if operation == "add" or not cards:
            device.notes.add(rng.choice(["a", "b", "a::c"]), f"new{rng.randrange(6)}", "meaning")
            return
        card = rng.choice(cards[:4])
        match operation:
            case "answer":
                device.learner.answer(card, rng.randint(1, 4), seconds=index)
                self.answer_counts[card.id, index * 1000] += 1
            case "undo":
                self.undo_count += device.learner.undo() is not None
            case "edit":
                field = rng.choice(device.notes.get(card.note_id).fields)
                self.removed_words.update(field.text.split())
                self.written_words.add(f"text{index}")
                device.notes.edit(
                    card.note_id, {field.name: f"text{index}"}, rng.choice([None, ["x"], ["y"]])
                )
            case "delete":
                self._run_deletion(device, partial(device.notes.delete, [card.id]))
            case "deck":
                with suppress(FlashmtError):
                    self._run_deck_operation(device, card, index)
            case "undelete":
                if deleted_decks := device.collection.decks.list_deleted():
                    device.collection.decks.restore(rng.choice(deleted_decks).id)
                elif deleted_cards := device.notes.list_deleted():
                    device.notes.restore([rng.choice(deleted_cards).id])
            case "restore" if self.backups_by_device:
                self._restore_backup(rng.choice([*self.backups_by_device]))
            case "interrupt":
                run_interrupted_sync(device, rng)
            case "sync":
                device.run_sync()

    def create_backup(self, device):
        path = device.data_directory / self.rng.choice(["backup.sqlite", "backup.flashmt"])
        if path.suffix == ".sqlite":
            copy_database(device.data_directory / "collection.sqlite", path)
        else:
            create_archive(device.data_directory, path)
        self.backups_by_device[device] = path, set(device.learner.find())

    def _restore_backup(self, device):
        path, card_ids = self.backups_by_device.pop(device)
        is_converged = self.rng.random() < 0.5
        has_unsent_work = not is_converged and path.suffix == ".sqlite"
        if is_converged:
            sync_until_converged(*self.devices)
        elif not has_unsent_work:  # An archive replaces unsent answers.
            device.run_sync()
        result = device.restore_backup(path)
        if has_unsent_work and result.reverted_notes_path:
            reverted_text = result.reverted_notes_path.read_text(encoding="utf-8")
            self.removed_words.update(reverted_text.replace("<br>", " ").split())
        if is_converged:
            sync_until_converged(*self.devices)
        for checked_device in self.devices if is_converged else [device]:
            assert card_ids <= set(checked_device.learner.find())

    def _run_deck_operation(self, device, card, index):
        decks = device.collection.decks
        match self.rng.choice(["rename", "delete", "move", "set_goal"]):
            case "rename":
                decks.rename(card.deck, self.rng.choice("abd"))
            case "delete":
                self._run_deletion(device, partial(decks.delete, card.deck))
            case "move":
                device.notes.move([card.id], self.rng.choice("abd"))
            case "set_goal":
                device.learner.set_goal(card.deck, new_per_day=index)

    def _run_deletion(self, device, delete):
        words_before = collect_words(device)
        delete()
        self.removed_words |= words_before - collect_words(device)


class RandomMediaRunner:
    """Adds, replaces, damages and deletes media files."""

    def __init__(self, devices, rng):
        self.devices = devices
        self.rng = rng
        self.written_contents = set()
        self.overwritten_contents = set()  # by a user, on a device that had them

    def run_operation(self, index):
        """Change one file. `index` makes new contents unique."""
        device = self.rng.choice(self.devices)
        path = device.collection.media_directory / f"{self.rng.randrange(3)}.mp3"
        row = load_media_rows(device.db).get(path.name)
        if not path.exists() or self.rng.random() < 0.3:
            if path.exists():
                self.overwritten_contents.add(path.read_bytes())
            path.write_bytes(data := generate_audio(index))
            self.written_contents.add(data)
        elif row and row.signature == format_file_signature(path.stat()):
            device.run_sync()  # Only contents that have a second copy can be repaired.
            damage = self.rng.choice([*DAMAGE_FUNCTIONS, "deleted"])
            if damage == "deleted":
                path.unlink()
            else:
                path.write_bytes(DAMAGE_FUNCTIONS[damage](path.read_bytes()))


def read_media_files(device):
    return {path.name: path.read_bytes() for path in device.collection.media_directory.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_devices_converge_without_data_loss_after_random_operations(
    create_device, sync_directory, seed, request, monkeypatch
):
    if seed % 2:  # Every sync counts as large.
        monkeypatch.setattr("flashmt.sync.batching.MAX_EVENTS_PER_CHUNK", 1)
    target = request.getfixturevalue("postgres").create_database() if seed == 0 else sync_directory
    devices = [create_device() for _ in range(3)]
    reference, *other_devices = devices
    reference.add_cards(4, "a")
    for device in devices:
        device.run_sync(target)
    runner = RandomOperationRunner(devices, random.Random(seed))
    media_runner = RandomMediaRunner(devices, random.Random(seed))
    for index in range(1, 120):
        if index % 4 == 0:
            media_runner.run_operation(index)
        if index % 50 == 1:
            runner.create_backup(devices[index // 50])
        runner.run_operation(index)
    sync_until_converged(*devices)

    events = reference.event_rows
    expected_review_counts = [(card.id, card.reviews) for card in reference.learner.cards()]
    for device in other_devices:
        assert read_media_files(device) == read_media_files(reference)
        assert device.event_rows == events
        assert device.synced_rows == reference.synced_rows
        assert [(card.id, card.reviews) for card in device.learner.cards()] == expected_review_counts
    answers = [(event.card_id, event.duration) for event in events if event.kind == EventKind.ANSWER]
    assert Counter(answers) == runner.answer_counts
    assert sum(event.kind == EventKind.UNDO for event in events) == runner.undo_count
    # A text may disappear only if a device that had it replaced or deleted it.
    assert runner.written_words - runner.removed_words <= collect_words(reference)
    media_contents = set(read_media_files(reference).values())
    assert media_contents <= media_runner.written_contents
    for device in devices:
        media_contents |= read_media_backups(device.data_directory)
        media_contents |= {path.read_bytes() for path in device.data_directory.glob("replaced-*/media/*")}
    assert media_runner.written_contents - media_runner.overwritten_contents <= media_contents
    deck_names = [name.casefold() for name in reference.collection.decks.names()]
    assert len(set(deck_names)) == len(deck_names)
