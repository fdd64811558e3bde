import pytest

from flashmt.rating import Rating
from flashmt.tui.session import StudySession
from tests.support.word_decks import SPANISH_PAIRS, add_word_deck

pytestmark = pytest.mark.slow


@pytest.fixture
def cards(collection, learner):
    return add_word_deck(collection, learner, SPANISH_PAIRS[:4], direction="reverse")


def list_confused_words(learner):
    return [pair.words for pair in learner.confusions.list_pairs()]


def has_line_with(driver, *texts):
    return any(all(text in line for text in texts) for line in driver.screen_lines)


async def test_typed_confusion_is_shown_side_by_side_recorded_and_undone(open_app, learner, cards):
    learner.choices.set("words", typed=True)
    async with open_app(StudySession(learner)) as driver:
        await driver.submit_text("estar")
        assert "another word: to be (state or location)" in driver.screen_text
        assert has_line_with(driver, " ser ", " estar ")
        await driver.press_keys("enter")
        assert list_confused_words(learner) == [("ser", "estar")]
        await driver.submit_text("la problema")
        assert "the article is not" in driver.screen_text
        assert driver.screen_text.count("el problema") == 1
        await driver.press_keys("u")
        assert list_confused_words(learner) == []
        await driver.submit_text("estar")
        await driver.press_keys("3")
        assert list_confused_words(learner) == []


async def test_marked_confusion_is_recorded_before_or_after_rating(open_app, learner, cards):
    async with open_app(StudySession(learner)) as driver:
        await driver.press_keys("w")
        assert "Show the answer first" in driver.notification_text
        await driver.press_keys("space", "w")
        await driver.submit_text("nothing")
        assert "on another card" in driver.screen_text
        await driver.type_text(["ctrl+u", *"est", "enter"])
        assert has_line_with(driver, " ser ", " estar ")
        await driver.press_keys("enter", "space", "1", "w")
        await driver.submit_text("song")
        assert has_line_with(driver, "el problema", "la canción")
        await driver.go_back()
        assert sorted(list_confused_words(learner)) == [("el problema", "la canción"), ("ser", "estar")]
        await driver.press_keys("u")
        assert list_confused_words(learner) == [("ser", "estar")]
        assert "song" in driver.screen_text


async def test_drill_asks_both_cards_twice_when_answer_is_undone(open_app, learner, cards):
    learner.confusions.record(cards["ser"], cards["estar"].id)
    async with open_app(size=(80, 50)) as driver:
        await driver.open_route("stats")
        assert has_line_with(driver, "ser", "estar", "today")
        await driver.open_route("confusions")
        assert has_line_with(driver, "identity or traits", "state or location")
        await driver.press_keys("x")
        await driver.answer_cards(Rating.GOOD)
        await driver.press_keys("u")
        await driver.answer_cards(*[Rating.GOOD] * 4)
        assert "Drill done" in driver.screen_text
    assert [learner.card(cards[word].id).reviews for word in ("ser", "estar")] == [2, 2]


async def test_drill_reports_error_when_no_words_are_confused(open_app, cards):
    async with open_app() as driver:
        await driver.open_route("confusions")
        await driver.press_keys("x")
        assert "nothing to drill" in driver.notification_text
