"""Create a sync directory and a class hub dump with a released version of flashmt.

Run it with that version's environment, from the root of its checkout, and never overwrite committed data:

    TZ=UTC PYTHONPATH=. python create_released_data.py OUTPUT_DIRECTORY
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import flashmt
from flashmt import shipped
from tests.support.clock import FakeClock
from tests.support.postgres_server import run_postgres_server

WORD_COUNT = 12


def describe_cards(learner):
    """Return each card's stored state and history as JSON values, without model outputs."""
    rows = [
        [
            *(card.id, card.deck, card.front, card.back, card.tags, card.reviews, card.suspended),
            [entry[:4] for entry in learner.history(card.id)],
        ]
        for card in learner.cards()
    ]
    return json.loads(json.dumps(sorted(rows), default=str))


def answer_cards(learner, clock, day_count, offset=0):
    """Answer every card on `day_count` days, two days apart. `offset` varies the ratings."""
    for day in range(day_count):
        for index, card in enumerate(learner.cards()):
            clock.advance_time(seconds=10)
            learner.answer(card, 1 + (day + index + offset) % 4, seconds=4.5)
        clock.advance_time(days=2)


def create_sync_directory(output_directory, work_directory):
    """Write two devices' changes to `output_directory / "sync"`, and return the merged cards."""
    clock, target = FakeClock(), output_directory / "sync"
    target.mkdir()
    (work_directory / "beep.mp3").write_bytes(b"beep")
    (work_directory / "sounds.tsv").write_text("beep[sound:beep.mp3]\tsound\n")
    with (
        flashmt.open(work_directory / "device1", clock=clock) as collection1,
        flashmt.open(work_directory / "device2", clock=clock) as collection2,
    ):
        learner1, learner2 = collection1.learner("learner"), collection2.learner("learner")
        collection1.import_file(work_directory / "words.csv", deck="Spanish")
        collection1.import_file(work_directory / "sounds.tsv", deck="Spanish::Sounds")
        learner1.set_goal("Spanish", recall=0.92, new_per_day=3)
        answer_cards(learner1, clock, 2)
        learner1.sync.run(str(target))
        learner2.sync.run(str(target))

        cards = list(learner2.cards())
        collection2.notes.edit(cards[0].note_id, {"back": "edited on device2"}, ["edited"])
        collection2.notes.delete([cards[1].id])
        collection2.notes.add("Cloze", "{{c1::Tengo}} {{c2::hambre}}.", "")
        answer_cards(learner2, clock, 1)
        learner2.undo()
        collection1.notes.edit(cards[2].note_id, {"back": "edited on device1"}, None)
        learner1.suspend([cards[3].id])
        for learner in (learner2, learner1, learner2):
            assert learner.sync.run()[0].error is None
        assert describe_cards(learner1) == describe_cards(learner2)
        return describe_cards(learner1)


def create_hub_dump(output_directory, work_directory):
    """Write a fitted hub to `output_directory / "hub.sql"`, and return each member's cards."""
    clock, member_cards = FakeClock(), {}
    with (
        run_postgres_server() as server,
        flashmt.open(work_directory / "teacher", clock=clock) as collection,
    ):
        collection.import_file(work_directory / "words.csv", deck="Spanish")
        room = collection.learner("teacher").classes.set_up(url := server.create_database(), "Class")
        room.publish("Spanish", exam=date(2026, 6, 1))
        for offset, (name, invitation) in enumerate(room.invite(["member1", "member2"])):
            with flashmt.open(work_directory / name, clock=clock) as member_collection:
                member = member_collection.learner(name)
                member.classes.join(invitation)
                answer_cards(member, clock, 3, offset)
                assert member.sync.run()[0].error is None
                member_cards[name] = describe_cards(member)
        room.fit()
        command = ["pg_dump", "--no-owner", "--inserts", "--schema=flashmt_class", url]
        dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Remove comments and psql meta-commands, so that a driver can execute the dump.
    dump = re.sub(r"^(--.*|\\(un)?restrict .*|)\n", "", dump, flags=re.MULTILINE)
    (output_directory / "hub.sql").write_text(dump, encoding="utf-8")
    return member_cards


def create_released_data(output_directory):
    output_directory.mkdir(parents=True)
    lines = (shipped.DECKS / "spanish.csv").read_bytes().splitlines(keepends=True)
    (output_directory / "words.csv").write_bytes(b"".join(lines[: WORD_COUNT + 1]))
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(output_directory / "words.csv", work_directory := Path(name))
        expected = {"learner": create_sync_directory(output_directory, work_directory)}
        expected |= create_hub_dump(output_directory, work_directory)
    (output_directory / "cards.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    create_released_data(Path(sys.argv[1]))
