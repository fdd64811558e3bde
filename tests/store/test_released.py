"""Collections written by released versions must open without loss.

`python -m tests.store.test_released` writes the fixture for the current schema revision. An existing fixture
must never be regenerated.
"""

import json
import tempfile
from dataclasses import asdict
from datetime import date
from pathlib import Path

import pytest

import flashmt
from flashmt.store.schema import SCHEMA_REVISION
from flashmt.study.maintenance import restore_collection
from tests.support.clock import FakeClock

RELEASED_DIRECTORY = Path(__file__).with_name("released")


def read_user_data(collection):
    """Return all user-entered data as JSON values, without model outputs, which may change."""
    user_data = {"media": {path.name: path.read_text() for path in collection.media_directory.iterdir()}}
    for learner in map(collection.learner, collection.learners()):
        deck_configs = [learner.choices.get_deck_config(deck) for deck in collection.decks.names()]
        user_data[learner.name] = {
            "day": [learner.rollover_hour, learner.goals.budget],
            "decks": [
                [config.deck_name, config.is_studied, asdict(config.goal), config.direction, config.typed]
                for config in deck_configs
            ],
            "cards": [
                [
                    card.id,
                    card.deck,
                    card.front,
                    card.back,
                    card.tags,
                    card.new,
                    card.suspended,
                    learner.history(card.id),
                ]
                for card in learner.cards()
            ],
        }
    return json.loads(json.dumps(user_data, default=str))


@pytest.mark.parametrize(
    "archive_path", sorted(RELEASED_DIRECTORY.glob("*.flashmt")), ids=lambda path: path.stem
)
def test_released_archive_restores_all_data_and_accepts_answers(archive_path, data_directory, clock):
    clock.advance_time(days=30)
    restore_collection(data_directory, archive_path, clock)
    with flashmt.open(data_directory, clock=clock) as collection:
        # Versions before format 0003 put the column's name before each extra line of a back.
        expected_json = archive_path.with_suffix(".json").read_text().replace("\\nexample: ", "\\n")
        assert read_user_data(collection) == json.loads(expected_json)
        learner = collection.learner("first")
        card = learner.next_card()
        learner.answer(card, 3)
        collection.check()
        assert learner.card(card.id).reviews == card.reviews + 1


def test_format_0003_restores_languages_options_and_flags(data_directory, clock):
    clock.advance_time(days=30)
    restore_collection(data_directory, RELEASED_DIRECTORY / "0003.flashmt", clock)
    with flashmt.open(data_directory, clock=clock) as collection:
        learner = collection.learner("first")
        assert collection.decks.get_languages("Novel") == ("es", "en", False)
        assert learner.choices.get_deck_config("Novel").useful_first
        assert len(learner.find("flag:3")) == 1


def test_released_archive_exists_for_current_revision():
    assert (RELEASED_DIRECTORY / f"{SCHEMA_REVISION}.flashmt").exists()


def write_current_fixture(temp_directory):
    clock = FakeClock()
    csv_path = temp_directory / "words.csv"
    csv_path.write_text(
        "front,back,example\nel año,year,¡Feliz año!\n学校,school,\nשלום,hello,\nel gato,cta,\n"
    )
    with flashmt.open(temp_directory / "home", clock=clock) as collection:
        collection.import_file(csv_path, "Words::Mixed")
        collection.notes.add("Gaps", "{{c1::Ich}} habe {{c2::Hunger}}. [sound:beep.txt]", tags=["a::b"])
        collection.notes.delete(collection.notes.add("Gaps", "deleted", "card").card_ids)
        collection.media_directory.mkdir(exist_ok=True)
        (collection.media_directory / "beep.txt").write_text("beep")
        csv_path.write_text("front,back,occurrences\nel perro,dog,12\nel pero,objection,1\n")
        collection.import_file(csv_path, "Novel", language="es", native_language="en")
        first = collection.learner("first")
        second = collection.learner("second")
        first.set_goal("Words", recall=0.92, new_per_day=3)
        second.set_goal("Words", minutes=5, exam=date(2026, 6, 1))
        second.choices.set("Words", direction="both", typed=True)
        second.rollover_hour = 6
        second.goals.budget = 20
        for day in range(4):
            for learner in (first, second):
                for card_index, card in enumerate(learner.cards()):
                    learner.answer(card, 1 + (day + card_index) % 4, seconds=4.5)
            clock.advance_time(days=2)
        card_ids = first.find()
        first.undo()
        first.show(first.card(card_ids[0]))
        first.reset(card_ids[1:2])
        first.suspend(card_ids[2:3])
        first.set_due(card_ids[3:4], date(2026, 3, 1))
        collection.notes.edit(first.card(first.find("cta")[0]).note_id, {"back": "cat"})
        first.set_flag(card_ids[:1], 3)
        first.choices.set("Novel", gap=True, useful_first=True)
        collection.fit()
        collection.export_file(RELEASED_DIRECTORY / f"{SCHEMA_REVISION}.flashmt")
        (RELEASED_DIRECTORY / f"{SCHEMA_REVISION}.json").write_text(
            json.dumps(read_user_data(collection)) + "\n"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        write_current_fixture(Path(directory))
