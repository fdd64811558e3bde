import json
from datetime import timedelta

import pytest

import flashmt
from flashmt import shipped

ENTER = "\r"
ESCAPE = "\x1b"
CTRL_Q = "\x11"


def read_json(command, *arguments):
    result = command.run_command(*arguments, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def read_ratings(data_directory):
    with flashmt.open(data_directory) as collection:
        learner = collection.learner()
        return [entry.rating for card_id in learner.find("is:begun") for entry in learner.history(card_id)]


def answer_cards(terminal, data_directory, ratings):
    """Send all keys in one write, so that they are typed ahead, and wait until the answers are stored."""
    expected_count = len(read_ratings(data_directory)) + len(ratings)
    terminal.send_keys("".join(f" {rating}" for rating in ratings))
    terminal.wait_until(lambda: len(read_ratings(data_directory)) == expected_count)


def test_app_stores_answers_and_opens_main_screens_on_first_run(command, data_directory, clock):
    command.set_clock(clock.now)
    ratings = [3, 4, 3, 1, 2, 3, 4, 3, 3, 4]
    with command.open_terminal() as terminal:
        terminal.wait_for_text("What would you like to learn?")
        terminal.send_keys(ENTER)
        terminal.wait_for_text("Show answer")
        for rating in ratings[:3]:
            terminal.send_keys(" ")
            terminal.wait_for_text("Again")
            terminal.send_keys(str(rating))
            terminal.wait_until(
                lambda: "Show answer" in terminal.screen_text and "Again" not in terminal.screen_text
            )
        answer_cards(terminal, data_directory, ratings[3:])

        for keys, expected_text in [
            ("t", "Answers each day"),
            ("c", "All decks, next"),
            ("d", "New deck"),
            ("a", "Add a card"),
        ]:
            terminal.send_keys(keys)
            terminal.wait_for_text(expected_text)
        terminal.send_keys(ESCAPE)
        terminal.wait_until(lambda: "Add a card" not in terminal.screen_text)
        terminal.send_keys("b")
        terminal.wait_for_text("500 cards")
        terminal.send_keys(CTRL_Q)
        assert terminal.wait_for_exit() == 0
        assert terminal.get_attributes() == terminal.initial_attributes
    assert sorted(read_ratings(data_directory)) == sorted(ratings)


@pytest.mark.slow
def test_schedule_has_reviews_after_import_study_and_fit(command, data_directory, clock):
    command.set_clock(clock.now)
    result = command.run_command("import", str(shipped.DECKS / "spanish.csv"))
    assert result.returncode == 0, result.stderr
    assert len(read_json(command, "cards")) == 500

    for elapsed_days, ratings in [(0, [3, 3, 3, 3, 3, 3, 3, 3]), (30, [3, 1, 3, 3, 2, 3, 4, 3])]:
        clock.advance_time(days=elapsed_days)
        command.set_clock(clock.now)
        with command.open_terminal("study") as terminal:
            terminal.wait_for_text("Show answer")
            answer_cards(terminal, data_directory, ratings)
            terminal.send_keys(CTRL_Q)
            assert terminal.wait_for_exit() == 0

    clock.advance_time(hours=1)
    command.set_clock(clock.now)
    decay_before_fit = read_json(command, "schedule")["decay"]
    assert read_json(command, "fit")["answers"] > 0
    schedule = read_json(command, "schedule", "--days", "60")
    assert schedule["decay"] != decay_before_fit
    assert schedule["days"][1]["day"] == str(clock.now.date() + timedelta(days=1))
    assert sum(day["reviews"]["mean"] for day in schedule["days"][1:]) > 0
    due_dates = [card["due"] for card in read_json(command, "cards", "is:begun")]
    assert all(due_dates)
    assert max(due_dates) > str(clock.now.date())
