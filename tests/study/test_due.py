from flashmt.study.due import get_due_summary


def test_due_summary_tracks_answers_and_elapsed_days(data_directory, clock, learner, word_ids):
    learner.set_goal("words", new_per_day=3)
    assert get_due_summary(data_directory, "Learner", clock).card_count == 3
    while card := learner.next_card():
        learner.answer(card, 3, seconds=5)
    assert get_due_summary(data_directory, "learner", clock) == (0, 0)
    learner.set_due(word_ids[:3], learner.today.replace(day=20))
    get_due_summary(data_directory, "learner", clock)  # Stores the summary that later days read.
    clock.advance_time(days=1)
    assert get_due_summary(data_directory, "learner", clock).card_count == 3
    clock.advance_time(days=20)
    assert get_due_summary(data_directory, "learner", clock).card_count == 6
    assert learner.work_left().cards == 6
