import json
from collections import Counter
from itertools import pairwise

import pytest

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.store.note_ids import change_note_id
from tests.support.word_decks import SPANISH_PAIRS, add_word_deck


@pytest.fixture
def cards(collection, learner):
    return add_word_deck(collection, learner, SPANISH_PAIRS, direction="both")


def count_pairs(learner):
    return [(set(pair.words), pair.count) for pair in learner.confusions.list_pairs()]


def test_list_pairs_merges_orders_and_directions(learner, cards):
    learner.confusions.record(cards["ser"], cards["estar"].id)
    learner.confusions.record(cards["to be (state or location)"], cards["ser"].id)
    learner.confusions.record(cards["sí"], cards["si"].id)
    assert count_pairs(learner) == [({"ser", "estar"}, 2), ({"sí", "si"}, 1)]
    assert learner.card(cards["ser"].id).new


def test_undo_reverts_answer_and_its_confusion_together(learner, cards):
    learner.answer(cards["ser"], Rating.AGAIN, confused_with=cards["estar"].id)
    assert [entry.action for entry in learner.history(cards["ser"].id)] == ["answer", "confusion"]
    assert learner.undo().action == "answer"
    assert count_pairs(learner) == []
    assert learner.history(cards["ser"].id) == []


@pytest.mark.slow
def test_undo_keeps_answer_when_confusion_was_recorded_later(learner, cards):
    learner.answer(cards["ser"], Rating.AGAIN)
    learner.confusions.record(cards["ser"], cards["estar"].id)
    assert learner.undo().action == "confusion"
    assert count_pairs(learner) == []
    assert learner.card(cards["ser"].id).reviews == 1


def test_answer_saves_nothing_when_other_card_is_invalid(learner, cards):
    with pytest.raises(FlashmtError, match="two notes"):
        learner.answer(cards["sí"], Rating.AGAIN, confused_with=cards["yes"].id)
    with pytest.raises(FlashmtError, match="no card 7"):
        learner.answer(cards["sí"], Rating.AGAIN, confused_with=7)
    assert learner.history(cards["sí"].id) == []


def test_list_pairs_omits_pair_when_card_is_deleted(collection, learner, cards):
    learner.confusions.record(cards["sí"], cards["si"].id)
    collection.notes.delete([cards["si"].id, cards["if"].id])
    assert count_pairs(learner) == []


def test_list_pairs_keeps_pair_when_other_note_changes_id(learner, cards):
    learner.confusions.record(cards["sí"], cards["si"].id)
    change_note_id(learner.context.db, cards["si"].note_id, 12345)
    assert count_pairs(learner) == [({"sí", "si"}, 1)]


def test_select_drill_asks_each_card_twice_and_never_in_succession(learner, cards, clock):
    learner.confusions.record(cards["ser"], cards["estar"].id)
    learner.confusions.record(cards["sí"], cards["if"].id)
    for _ in range(20):
        clock.advance_time(seconds=1)
        answers = [card.rendered_card.answer for card in learner.confusions.select_drill()]
        assert Counter(answers) == dict.fromkeys(["ser", "estar", "sí", "si"], 2)
        assert all(first != second for first, second in pairwise(answers))


@pytest.mark.slow
def test_select_drill_prefers_pair_without_practice(learner, cards):
    learner.confusions.record(cards["sí"], cards["si"].id)
    for _ in range(2):
        learner.confusions.record(cards["ser"], cards["estar"].id)
    learner.practise(cards["ser"], Rating.GOOD)
    assert {card.front for card in learner.confusions.select_drill(1)} == {"yes", "if"}


def test_find_candidates_ranks_whole_word_first_and_omits_own_note(learner, cards):
    assert [card.back for card in learner.confusions.find_candidates(cards["estar"], "s")][:1] == ["ser"]
    assert [card.back for card in learner.confusions.find_candidates(cards["si"], "SI")] == ["sí"]


@pytest.mark.slow
def test_sync_transfers_confusion_and_its_undo(create_device, tmp_path):
    first, second = create_device(), create_device()
    card_id, other_id = first.add_cards(2)
    first.learner.answer(first.learner.card(card_id), Rating.AGAIN, confused_with=other_id)
    for device in (first, second):
        device.run_sync(tmp_path / "target")
    assert count_pairs(second.learner) == [({"word0", "word1"}, 1)]
    first.learner.undo()
    for device in (first, second):
        device.run_sync()
    assert count_pairs(second.learner) == []


@pytest.mark.slow
def test_stats_command_lists_confused_pair(learner, cards, run_cli):
    learner.answer(cards["ser"], Rating.AGAIN, confused_with=cards["estar"].id)
    assert ["ser", "estar", "1"] in [line.split() for line in run_cli("stats").stdout.splitlines()]
    [pair] = json.loads(run_cli("stats", "--json").stdout)["confusions"]
    assert pair == {
        "ids": [cards["ser"].id, cards["estar"].id],
        "words": ["ser", "estar"],
        "count": 1,
        "last": learner.today.isoformat(),
    }
