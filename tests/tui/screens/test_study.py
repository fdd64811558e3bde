import time

import pytest

import flashmt
from flashmt.rating import Rating
from flashmt.tui.formatting import format_interval
from flashmt.tui.screens import study
from flashmt.tui.session import DrillSession, StudySession


def list_ratings(learner, card_id):
    return [entry.rating for entry in learner.history(card_id)]


def count_answers(learner):
    return sum(card.reviews for card in learner.cards())


async def test_rating_is_ignored_until_answer_is_revealed(open_app, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        assert "word0" in driver.screen_text
        assert "meaning0" not in driver.screen_text
        assert "min left" in driver.screen_text
        await driver.press_keys("3")
        assert count_answers(learner) == 0
        await driver.reveal_answer()
        for expected_text in ("word0", "meaning0", "later today", "remembered, slowly"):
            assert expected_text in driver.screen_text


@pytest.mark.slow
async def test_undo_reverts_several_answers(open_app, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        await driver.press_keys("enter", "space")  # Either key reveals, and gives the suggested rating.
        await driver.answer_cards(Rating.AGAIN, Rating.EASY)
        assert [list_ratings(learner, card_id) for card_id in word_ids[:3]] == [[3], [1], [4]]
        await driver.run_shortcut("Undo")
        await driver.run_shortcut("Undo")
        assert "word1" in driver.screen_text
        assert "meaning1" not in driver.screen_text
        assert count_answers(learner) == 1


async def test_displayed_interval_is_applied_when_rating_is_delayed(open_app, learner, word_ids, monkeypatch):
    async with open_app(StudySession(learner)) as driver:
        await driver.reveal_answer()
        displayed_interval = driver.app.screen.query_one("GradeBar").buttons[3].interval_label
        monkeypatch.setattr(study, "monotonic", lambda: time.monotonic() + 50)
        await driver.press_keys("4")
    assert displayed_interval == format_interval((learner.card(word_ids[0]).due - learner.today).days)


@pytest.mark.parametrize("key", ["space", "enter"])
@pytest.mark.slow
async def test_held_key_records_no_answer(open_app, learner, word_ids, key):
    async with open_app(StudySession(learner)) as driver:
        await driver.press_keys(key)
        await driver.press_keys(key, interval_seconds=0.5)
        await driver.press_keys(*[key] * 17, interval_seconds=0.09)
        assert count_answers(learner) == 0
        assert "meaning0" in driver.screen_text
        await driver.press_keys(key)
        assert list_ratings(learner, word_ids[0]) == [3]


async def test_bury_and_suspend_are_undoable(open_app, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        await driver.run_shortcut("Bury")
        await driver.run_shortcut("Suspend")
        assert "word2" in driver.screen_text
        assert learner.find("is:buried") == word_ids[:1]
        assert learner.find("is:suspended") == word_ids[1:2]
        await driver.run_shortcut("Undo")
        await driver.run_shortcut("Undo")
        assert "word0" in driver.screen_text
        assert not learner.find("is:buried")


async def test_card_stays_displayed_when_saving_answer_fails(open_app, learner, word_ids):
    database = learner.context.db
    async with open_app(StudySession(learner)) as driver:
        await driver.reveal_answer()
        database.execute("PRAGMA query_only = ON")
        await driver.press_keys("3")
        assert driver.notification_text
        assert "meaning0" in driver.screen_text
        database.execute("PRAGMA query_only = OFF")
        await driver.press_keys("3")
        assert list_ratings(learner, word_ids[0]) == [3]


@pytest.mark.slow
async def test_card_stays_revealed_after_edit(open_app, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        await driver.reveal_answer()
        await driver.run_shortcut("Edit")
        await driver.press_keys("down", "backspace")
        await driver.submit_text("[b]!")
        assert driver.screen_name == "StudyScreen"
        assert "meaning[b]!" in driver.screen_text


async def test_drill_repeats_card_until_passed(open_app, collection, learner, word_ids):
    collection.notes.tag(word_ids[10:], ["late"])
    async with open_app(DrillSession.from_query(learner, "tag:late")) as driver:
        await driver.answer_cards(Rating.AGAIN, Rating.GOOD)
        await driver.run_shortcut("Undo")
        await driver.answer_cards(Rating.GOOD)
        assert "word10" in driver.screen_text
        await driver.answer_cards(Rating.HARD)
        assert driver.screen_name == "SummaryScreen"
    assert [list_ratings(learner, card_id) for card_id in word_ids[10:]] == [[1, 2], [3]]


@pytest.mark.slow
async def test_placement_records_only_probes(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.run_shortcut("Placement")
        await driver.submit_dialog()
        await driver.reveal_answer()
        assert "2  Knew it" in driver.screen_text
        await driver.press_keys("1")
        await driver.run_shortcut("Undo")
        await driver.type_text(["space", "2"] * len(word_ids))
        assert "Placement done" in driver.screen_text
        assert "12 of the 12" in driver.screen_text
    assert {entry.action for card_id in word_ids for entry in learner.history(card_id)} == {"probe"}


async def test_mouse_clicks_record_answer(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.click_text("Study")
        await driver.click_text("Show answer")
        await driver.click_text("Hard")
    assert list_ratings(learner, word_ids[0]) == [2]


@pytest.fixture
def add_typed_cards(collection, learner):
    def add_typed_cards(*pairs):
        card_ids = [collection.notes.add("typing", front, back).card_ids[0] for front, back in pairs]
        learner.choices.set("typing", typed=True)
        return card_ids

    return add_typed_cards


async def test_typed_answer_suggests_good_when_correct(open_app, learner, add_typed_cards):
    [card_id] = add_typed_cards(("year", "año"))
    async with open_app(StudySession(learner)) as driver:
        await driver.type_text([*"ax", "backspace", "n", "tab", "o", "enter"])
        assert "✓ Correct" in driver.screen_text
        assert "▸ 3  Good ◂" in driver.screen_text
        await driver.click_text("Easy")
    assert list_ratings(learner, card_id) == [4]


@pytest.mark.slow
async def test_typed_answer_suggests_overridable_again_when_wrong(open_app, learner, add_typed_cards):
    card_id, _ = add_typed_cards(("school", "がっこう"), ("cat", "ねこ"))
    async with open_app(StudySession(learner)) as driver:
        await driver.submit_text("かっこう")
        assert "✗ かっこう" in driver.screen_text
        assert driver.screen_text.count("がっこう") == 1
        segments = [segment for strip in driver.screen_strips for segment in strip if segment.style]
        assert [segment.text for segment in segments if segment.style.underline] == ["か", "が"]
        assert "▸ 1  Again ◂" in driver.screen_text
        await driver.press_keys("2")
        await driver.submit_text("ねこ")
        assert "✓ Correct" in driver.screen_text
    assert list_ratings(learner, card_id) == [2]


async def test_typed_answer_allows_retry_when_it_matches_another_card(open_app, learner, add_typed_cards):
    card_ids = add_typed_cards(("car", "coche"), ("car", "auto"))
    async with open_app(StudySession(learner)) as driver:
        await driver.submit_text("auto")
        assert "on another card" in driver.notification_text
        assert "coche" not in driver.screen_text
        await driver.submit_text("bus")
        await driver.press_keys("space")
    assert [list_ratings(learner, card_id) for card_id in card_ids] == [[1], []]


async def test_reveal_scrolls_to_answer_when_question_overflows(open_app, collection, learner):
    collection.notes.add("long", "\n".join(f"line {index}" for index in range(40)), "the answer")
    async with open_app(StudySession(learner)) as driver:
        assert "line 0" in driver.screen_text
        await driver.reveal_answer()
        assert "the answer" in driver.screen_text
        assert "line 39" in driver.screen_text


@pytest.mark.slow
async def test_screen_advances_when_card_is_deleted_in_browser(open_app, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        await driver.open_card_list()
        await driver.run_shortcut("Delete")
        await driver.submit_dialog()
        await driver.go_back()
        assert driver.screen_name == "StudyScreen"
        assert "word1" in driver.screen_text


async def test_card_stays_displayed_until_another_process_deletes_it(
    open_app, data_directory, clock, learner, word_ids
):
    async with open_app(StudySession(learner)) as driver:
        await driver.reveal_answer()
        with flashmt.open(data_directory, clock=clock) as other_collection:
            other_learner = other_collection.learner()
            other_learner.answer(other_learner.card(word_ids[0]), Rating.GOOD)
            other_collection.notes.delete(word_ids[1:2])
            driver.app.screen.handle_plan_update()
            await driver.press_keys("2")
            assert list_ratings(learner, word_ids[0]) == [3, 2]
            assert "word2" in driver.screen_text
            other_collection.notes.delete(word_ids[2:3])
        await driver.reveal_answer()
        assert "deleted" in driver.notification_text
        assert "word3" in driver.screen_text


async def test_session_follows_renamed_deck_and_ends_when_deleted(open_app, collection, learner, word_ids):
    async with open_app(StudySession(learner, "words")) as driver:
        collection.decks.rename("words", "German")
        await driver.answer_cards(Rating.GOOD)
        assert "word1" in driver.screen_text
        assert "German" in driver.screen_text
        collection.decks.delete("German")
        await driver.reveal_answer()
        assert driver.screen_name == "SummaryScreen"
