"""Random study and edits on both sides, with syncs that are killed midway."""

import multiprocessing
import random
import runpy
import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest

import flashmt
from tests.support.anki_sync import answer_anki_card, find_anki_card_id, read_local_state

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")]

# Inside and after the local transaction, the backup and Anki's transaction, and between the last two commits.
KILL_POINTS = [
    ("pull_history", "return"),
    ("pull_changes", "return"),
    ("_commit_pull", "return"),
    ("_flush_path", "call"),
    ("_add_notes", "return"),
    ("write_revlog_rows", "return"),
    ("save_pending_update", "return"),
    ("push_changes", "return"),
    ("push_changes", "return"),
    ("apply_update", "return"),
]
STEP_COUNT = 8
SCRIPT_PATH = str(Path(__file__).parents[1] / "support" / "killed_anki_sync.py")


class Simulation:
    """Applies random actions to both sides, and records what a complete sync must leave."""

    def __init__(self, rng, data_directory, profile):
        self.rng = rng
        self.data_directory = data_directory
        self.profile = profile
        self.ratings = defaultdict(list)
        self.backs = {}
        """By front, the last text that each side has written since the last complete sync."""
        self.tags = defaultdict(set)
        self.flags = defaultdict(dict)
        self.suspensions = defaultdict(dict)
        self.counter = 0

    def create_text(self):
        self.counter += 1
        return f"text{self.counter}"

    def iter_actions(self, side, fronts):
        """Yield random actions with their card and value, and record them."""
        rng = self.rng
        for _ in range(rng.randrange(6)):
            action = rng.choice(["add", "answer", "answer", "answer", "edit", "tag", "flag", "suspend"])
            front = self.create_text() if action == "add" else rng.choice(fronts)
            match action:
                case "add" | "edit":
                    value = self.backs.setdefault(front, {})[side] = self.create_text()
                case "answer":
                    self.ratings[front].append(value := rng.randint(1, 4))
                case "tag":
                    self.tags[front].add(value := self.create_text())
                case "flag":
                    value = self.flags[front][side] = rng.randrange(8)
                case "suspend":
                    value = self.suspensions[front][side] = rng.random() < 0.5
            yield action, front, value

    def act_locally(self):
        with flashmt.open(self.data_directory) as collection:
            learner = collection.learner()
            cards = {card.front: card for card in learner.cards()}
            for action, front, value in self.iter_actions("local", sorted(cards)):
                card = cards.get(front)
                match action:
                    case "add":
                        collection.notes.add(self.rng.choice(["Words", "Local"]), front, value)
                    case "answer":
                        learner.answer(card, value)
                        time.sleep(0.002)
                    case "edit":
                        collection.notes.edit(card.note_id, {"Back": value})
                    case "tag":
                        collection.notes.tag([card.id], [value])
                    case "flag":
                        learner.set_flag([card.id], value)
                    case "suspend":
                        (learner.suspend if value else learner.resume)([card.id])

    def act_in_anki(self):
        with self.profile.open_collection() as collection:
            scheduler = collection.sched
            for action, front, value in self.iter_actions(
                "anki", collection.db.list("SELECT sfld FROM notes")
            ):
                if action == "add":
                    note = collection.new_note(collection.models.by_name("Basic"))
                    note.fields = [front, value]
                    collection.add_note(note, collection.decks.id(self.rng.choice(["Words", "Remote"])))
                    continue
                card = collection.get_card(find_anki_card_id(collection, front))
                match action:
                    case "answer":
                        scheduler.unsuspend_cards([card.id])
                        answer_anki_card(collection, card.id, value)
                        scheduler.suspend_cards([card.id] if card.queue == -1 else [])
                    case "edit":
                        card.note()["Back"] = value
                        collection.update_note(card.note())
                    case "tag":
                        collection.tags.bulk_add([card.nid], value)
                    case "flag":
                        collection.set_user_flag_for_cards(value, [card.id])
                    case "suspend":
                        (scheduler.suspend_cards if value else scheduler.unsuspend_cards)([card.id])

    def sync_and_check(self):
        with flashmt.open(self.data_directory) as collection:
            learner = collection.learner()
            assert learner.sync.run_anki(self.profile.path, confirm=True).error is None
            state = read_local_state(learner)
            assert learner.sync.run()[0].summary.endswith("up to date.")
            collection.check()
        assert self.profile.read_state() == state
        assert {front for front, _ in state} == self.backs.keys()
        for (front, _), card in state.items():
            assert card["ratings"] == self.ratings[front]
            assert set(card["tags"]) - {"conflict"} == self.tags[front]
            backs = self.backs[front]
            if len(backs) == 1:
                assert [card["back"]] == list(backs.values())
            elif backs:  # One side may have received the other's text before its own edit.
                assert set(backs.values()) & set(card["back"].split("<br>"))
            backs.clear()
            for name, values in (
                ("flag", self.flags.pop(front, {})),
                ("suspended", self.suspensions.pop(front, {})),
            ):
                assert not values or card[name] in values.values()


@pytest.mark.parametrize("seed", range(2))
def test_sync_converges_with_every_answer_once_despite_kills(data_directory, profile, seed):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["flashmt.study.collection", "flashmt.anki_sync.client"])
    rng = random.Random(seed)
    simulation = Simulation(rng, data_directory, profile)
    profile.add_note("first", "text")
    simulation.backs["first"] = {}
    simulation.sync_and_check()
    schema_times = profile.fetch_rows("SELECT scm FROM col")
    exit_codes = []
    for _ in range(STEP_COUNT):
        for act in rng.sample([simulation.act_locally, simulation.act_in_anki], 2):
            act()
        if rng.random() < 0.3:
            simulation.sync_and_check()
            continue
        script_globals = {"arguments": (data_directory, *rng.choice(KILL_POINTS))}
        process = context.Process(target=runpy.run_path, args=(SCRIPT_PATH, script_globals))
        process.start()
        process.join()
        exit_codes.append(process.exitcode)
    simulation.sync_and_check()
    assert set(exit_codes) - {0} == {-signal.SIGKILL}
    assert profile.fetch_rows("SELECT scm FROM col") == schema_times
    assert profile.fetch_rows("SELECT count(*) FROM revlog") == [
        (sum(map(len, simulation.ratings.values())),)
    ]
    profile.check_database()
