"""Deck options, flags and resets from real Anki collections, and the notices for what is not imported."""

import numpy as np
import pytest

from flashmt import Goal
from flashmt.formats.anki.options_reader import compute_mean_recall
from tests.support.imports import get_card

START_MS = 1_700_000_000_000


@pytest.fixture
def anki(create_anki_collection):
    """A collection with one card in each of the decks A::One, A::Two and B, and presets for the last two."""
    anki = create_anki_collection()
    for deck in "A::One", "A::Two", "B":
        anki.add_note(deck, "back", deck=deck)
    anki.set_preset("A::Two", 0)
    anki.set_preset("B", 7, desiredRetention=0.85)
    return anki


@pytest.fixture
def import_package(anki, collection, learner):
    def import_package(deck=None, *, legacy=False, **options):
        path = anki.export_package(legacy=legacy, with_deck_configs=True)
        return collection.import_file(path, deck, history_for=learner, **options)

    return import_package


def get_goals(learner, *decks):
    return [learner.goals.get_goal(deck) for deck in decks]


def join_remarks(summary):
    return "\n".join(map(str, summary.remarks))


def set_anki_flag(anki, flag, modified_seconds):
    [card_id] = anki.collection.find_cards("deck:B")
    anki.add_revlog_rows(card_id, flags=flag, mod=modified_seconds)


@pytest.mark.parametrize(("retention", "decay"), [(0.7, 0.1), (0.85, 0.1542), (0.9, 0.5), (0.99, 0.8)])
def test_compute_mean_recall_equals_numerical_mean_of_forgetting_curve(retention, decay):
    factor = 0.9 ** (-1 / decay) - 1
    curve = (1 + factor * np.linspace(0, 20, 200_001)) ** -decay
    assert compute_mean_recall(retention, decay) == pytest.approx(curve[curve >= retention].mean(), abs=1e-4)


@pytest.mark.parametrize("legacy", [False, True])
def test_import_converts_presets_to_goals(import_package, learner, legacy):
    summary = import_package(legacy=legacy)
    assert get_goals(learner, "A", "A::Two", "B") == [Goal(None, 20), Goal(None, 0), Goal(0.91, 7)]
    assert (
        learner.choices.get_deck_config("A::One").goal_deck_id == learner.choices.get_deck_config("A").deck_id
    )
    assert "“B” is now: 7 new a day, 91% mean recall (Anki's 85% at review time)" in join_remarks(summary)
    assert "not imported" not in join_remarks(summary)


@pytest.mark.parametrize("legacy", [False, True])
def test_import_prefers_deck_overrides_to_preset(anki, import_package, learner, legacy):
    anki.collection.decks.save(anki.collection.decks.by_name("B") | {"newLimit": 0, "desiredRetention": 99})
    import_package("Mine", legacy=legacy)
    assert get_goals(learner, "Mine", "Mine::B") == [Goal(), Goal(0.99, 0)]


def test_import_converts_default_retention_when_profile_uses_fsrs(anki, collection, learner):
    anki.collection.set_config("fsrs", True)
    anki.set_preset("B", 9999, fsrsParams5=[0.5] * 19)
    anki.collection.close()
    collection.import_file(anki.directory / "collection.anki2", history_for=learner)
    assert get_goals(learner, "A", "B") == [Goal(0.943, 20), Goal(0.947, None)]


@pytest.mark.parametrize("legacy", [False, True])
def test_import_sets_no_goal_when_package_has_no_presets(anki, collection, learner, legacy):
    summary = collection.import_file(anki.export_package(legacy=legacy), history_for=learner)
    assert (get_goals(learner, "A", "B"), summary.remarks) == ([Goal(), Goal()], [])


def test_import_sets_no_goal_when_package_has_default_preset_of_genanki(
    create_anki_collection, collection, learner
):
    anki = create_anki_collection()
    anki.add_note("uno", "one")
    preset = anki.collection.decks.get_config(1)
    preset["rev"]["perDay"] = 100
    anki.collection.decks.update_config(preset)
    summary = collection.import_file(anki.export_package(with_deck_configs=True), history_for=learner)
    assert (learner.goals.get_goal("Words"), summary.remarks) == (Goal(), [])


@pytest.mark.parametrize("own_deck", ["A", "A::Two"])
def test_import_keeps_goal_of_learner(collection, import_package, learner, own_deck):
    collection.notes.add("A::Two", "uno", "one")
    learner.goals.set_goal(own_deck, Goal(minutes=5))
    summary = import_package()
    assert get_goals(learner, "A::Two", "B") == [Goal(minutes=5), Goal(0.91, 7)]
    assert learner.goals.get_goal("A").new_per_day is None
    assert "where you have set a goal: “A”" in join_remarks(summary)


def test_reimport_updates_only_goals_that_learner_did_not_change(anki, collection, import_package, learner):
    import_package()
    learner.goals.set_goal("B", Goal())
    anki.set_preset("A::Two", 3)
    import_package()
    assert get_goals(learner, "A::Two", "B") == [Goal(None, 3), Goal()]
    collection.undo_import()
    assert learner.goals.get_goal("A::Two") == Goal(None, 0)


def test_undo_import_reverts_goals_unless_edited(collection, import_package, learner):
    for deck in "A::Two", "B":
        collection.notes.add(deck, deck, "own")
    import_package()
    learner.goals.set_goal("B", Goal(0.8))
    collection.undo_import()
    assert get_goals(learner, "A", "A::Two", "B") == [Goal(), Goal(), Goal(0.8)]


def test_import_names_settings_that_it_omits_without_history(anki, collection, learner):
    set_anki_flag(anki, 2, 1_700_000_000)
    summary = collection.import_file(anki.export_package(with_deck_configs=True))
    assert "only with the history: 1 flag, new-card limits and desired retention" in join_remarks(summary)
    assert (get_card(learner, "B").flag, learner.goals.get_goal("B")) == (0, Goal())


def test_import_names_everything_that_it_omits(anki, collection, learner):
    anki_collection = anki.collection
    anki_collection.decks.id("Empty")
    anki_collection.decks.new_filtered("Cram")
    anki_collection.sched.bury_cards(anki_collection.find_cards("deck:A"))
    anki_collection.decks.save(anki_collection.decks.by_name("B") | {"reviewLimit": 50})
    anki.set_preset("A", easyDaysPercentages=[1] * 6 + [0])
    anki_collection.set_config("savedFilters", {"hard": "prop:lapses>3"})
    anki_collection.close()
    summary = collection.import_file(anki.directory / "collection.anki2", history_for=learner)
    texts = [notice.text for notice in summary.remarks if "not imported" in notice.reason]
    assert texts == ["review limits, easy days", "saved searches", "“Cram”", "“Empty”", "2 cards"]


def test_flag_round_trip_preserves_flags(
    anki, collection, import_package, learner, create_anki_collection, tmp_path
):
    set_anki_flag(anki, 8 + 5, 1_700_000_000)
    import_package()
    learner.set_flag([get_card(learner, "A::One").id], 7)
    collection.export_file(tmp_path / "out.apkg", history_of=learner)
    target = create_anki_collection()
    target.import_package(tmp_path / "out.apkg")
    flags = {card.note().fields[0]: card.user_flag() for card in target.list_cards()}
    assert flags == {"A::One": 7, "A::Two": 0, "B": 5}


def test_reimport_replaces_local_flag_only_when_anki_changed_it(anki, collection, import_package, learner):
    set_anki_flag(anki, 1, 1_700_000_000)
    import_package()
    collection.undo_import()
    import_package()
    assert get_card(learner, "B").flag == 1
    learner.set_flag([get_card(learner, "B").id], 0)
    set_anki_flag(anki, 1, 4_000_000_000)
    import_package()
    assert get_card(learner, "B").flag == 0
    set_anki_flag(anki, 3, 4_000_000_000)
    import_package()
    assert get_card(learner, "B").flag == 3


def test_import_keeps_card_new_when_log_lacks_its_reset(anki, import_package, learner):
    [card_id] = anki.collection.find_cards("deck:B")
    anki.add_revlog_rows(card_id, (START_MS, 3, 0, 0, 0), (START_MS + 86_400_000, 3, 1, 2500, 1))
    assert [import_package().reviews for _ in range(2)] == [2, 0]
    assert get_card(learner, "B").due is None
    assert get_card(learner, "B").recall is None
