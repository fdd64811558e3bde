"""What a learner uploads from a collection that other learners use."""

import gzip
import shutil

import pytest

from flashmt.rating import Rating
from tests.support.devices import sync_until_converged


def read_target(sync_directory):
    """Return the contents of all changesets and media files."""
    paths = [path for path in sync_directory.rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths
    )


def import_deck(device, learner, deck, rows):
    path = device.data_directory / "words.csv"
    path.write_text(rows)
    device.collection.import_file(path, deck, history_for=learner)


@pytest.fixture
def shared_device(create_device):
    """Ana's device, on which she and Bo each imported a deck with a sound. Neither has a subscription."""
    device = create_device()
    device.other_learner = device.collection.learner("bo")
    device.collection.media_directory.mkdir(exist_ok=True)
    (device.collection.media_directory / "perro.mp3").write_bytes(b"bark")
    (device.collection.media_directory / "secret.mp3").write_bytes(b"secret sound")
    import_deck(device, device.learner, "Spanish::Animals", "Front,Back\nperro,dog [sound:perro.mp3]\n")
    rows = "secret front,secret back\nsecret1,[sound:secret.mp3] one\nsecret2,two\n"
    import_deck(device, device.other_learner, "secret deck", f"Front,Back\n{rows}")
    return device


def test_sync_uploads_only_own_decks_when_collection_is_shared(shared_device, create_device, sync_directory):
    shared_device.learner.choices.unsubscribe("secret deck")
    assert shared_device.run_sync(sync_directory) == []
    laptop = create_device()
    laptop.run_sync(sync_directory)
    assert laptop.collection.decks.names() == ["Spanish", "Spanish::Animals"]
    assert (laptop.collection.media_directory / "perro.mp3").read_bytes() == b"bark"
    assert sync_until_converged(shared_device, laptop) == []
    assert b"secret" not in read_target(sync_directory)


@pytest.mark.parametrize("operation", ["answer", "subscribe", "set_goal", "remove other learner"])
def test_sync_uploads_whole_deck_when_it_becomes_own(shared_device, create_device, sync_directory, operation):
    shared_device.run_sync(sync_directory)
    match operation:
        case "answer":
            shared_device.answer_card("secret2")
        case "subscribe":
            shared_device.learner.choices.subscribe("secret deck")
        case "set_goal":
            shared_device.learner.set_goal("secret deck", new_per_day=3)
        case "remove other learner":
            shared_device.collection.remove_learner("bo")
    shared_device.run_sync()
    laptop = create_device()
    laptop.run_sync(sync_directory)
    assert laptop.backs_by_front == shared_device.backs_by_front
    assert (laptop.collection.media_directory / "secret.mp3").read_bytes() == b"secret sound"


def test_sync_uploads_one_card_when_it_was_only_suspended(shared_device, create_device, sync_directory):
    shared_device.learner.suspend([shared_device.find_card("secret2").id])
    shared_device.run_sync(sync_directory)
    laptop = create_device()
    assert laptop.run_sync(sync_directory) == []
    assert sorted(laptop.backs_by_front) == ["perro", "secret2"]


def test_sync_sends_changes_to_received_deck_when_collection_is_shared(
    shared_device, create_device, sync_directory
):
    laptop = create_device()
    laptop.add_cards(2)
    laptop.run_sync(sync_directory)
    shared_device.run_sync(sync_directory)
    shared_device.edit_note("word0", Back="edited")
    sync_until_converged(shared_device, laptop)
    assert laptop.backs_by_front["word0"] == "edited"
    shared_device.collection.decks.delete("words")
    sync_until_converged(shared_device, laptop)
    assert list(laptop.backs_by_front) == ["perro"]


def test_sync_refills_wiped_target_with_own_decks_only(shared_device, create_device, sync_directory):
    shared_device.run_sync(sync_directory)
    shutil.rmtree(sync_directory / "flashmt-ana")
    shared_device.run_sync()
    laptop = create_device()
    laptop.run_sync(sync_directory)
    assert list(laptop.backs_by_front) == ["perro"]


def test_sync_names_unowned_decks_once_when_collection_is_shared(shared_device, sync_directory):
    shared_device.add_cards(1, "unowned")
    [notice] = shared_device.run_sync(sync_directory)
    assert notice.endswith("Not uploaded: “unowned”.")
    assert shared_device.run_sync() == []


def test_sync_uploads_everything_until_another_learner_is_active(create_device, sync_directory):
    laptop = create_device()
    other_learner = laptop.collection.learner("bo")
    laptop.add_cards(1, "studied")
    laptop.add_cards(1, "unsubscribed", "other")
    laptop.learner.choices.subscribe("studied")
    laptop.run_sync(sync_directory)
    [card_id] = laptop.add_cards(1, "secret deck", "secret")
    other_learner.answer(other_learner.card(card_id), Rating.GOOD)
    laptop.edit_note("other0", Back="edited")
    laptop.run_sync()
    desktop = create_device()
    desktop.run_sync(sync_directory)
    assert desktop.backs_by_front == {"word0": "meaning0", "other0": "edited"}
