"""The pooled fit on a simulated class. One test checks all its uses, because the fit is slow."""

from dataclasses import astuple
from datetime import timedelta

import numpy as np
import pytest

from tests.support.english_words import get_mean_known_probability, import_words, list_words
from tests.support.simulated_class import (
    VectorizedPowerLawLearner,
    enroll_simulated_members,
    get_word_index,
    measure_late_joiner_losses,
    measure_lesson_gains,
)


@pytest.mark.slow
def test_pooled_fit_improves_difficulties_lessons_and_forecasts(teacher, hub_database_url, create_device):
    rng = np.random.default_rng(1)
    true_difficulties = rng.normal(0, 0.9, 80)
    today = teacher.learner.today.toordinal()
    exam = teacher.learner.today + timedelta(days=14)
    teacher.add_cards(len(true_difficulties))
    classroom = teacher.learner.classes.set_up(hub_database_url)
    classroom.publish("words", exam)
    learners = enroll_simulated_members(classroom, true_difficulties, 14, range(today - 30, today), rng)

    assert classroom.fit().learner_count == 14
    words = classroom.report().words
    expected_difficulties = true_difficulties[[*map(get_word_index, words)]]
    assert np.corrcoef([word.difficulty for word in words], expected_difficulties)[0, 1] > 0.6

    gains = measure_lesson_gains(classroom, learners, today, exam.toordinal(), 10, rng)
    baseline_gains = np.maximum(gains["random"], gains["hardest"])
    for metric_index, strategy in enumerate(["average", "weakest"]):
        assert gains[strategy][metric_index] > baseline_gains[metric_index]

    member_device = create_device()
    member_device.learner.classes.join(classroom.invite(["Late"])[0].url)
    assert member_device.find_card(words[0].front).difficulty == pytest.approx(words[0].difficulty)
    member_device.learner.set_goal(member_device.find_card("word0").deck, recall=0.9, new_per_day=12)
    standalone_device = create_device()
    standalone_device.add_cards(len(true_difficulties))
    late_joiner = VectorizedPowerLawLearner(true_difficulties, rng)
    losses = measure_late_joiner_losses(member_device, standalone_device, late_joiner, days=8)
    member_loss, standalone_loss = losses.mean(axis=0)
    assert member_loss < standalone_loss


@pytest.mark.slow
def test_pooled_fit_gives_late_member_the_known_words_from_first_answers(
    teacher, hub_database_url, create_device
):
    words = list_words(3000, 30)
    import_words(teacher.collection, "words", words)
    classroom = teacher.learner.classes.set_up(hub_database_url)
    classroom.publish("words")
    *invitations, late_invitation = classroom.invite(["Ana", "Ben", "Cem", "Late"])
    for invitation in invitations:
        device = create_device()
        device.learner.classes.join(invitation.url)
        for card in device.learner.cards():
            device.learner.answer(card, 4 if card.front in words[::2] else 1)
        device.run_sync()
    assert astuple(classroom.fit()) == (3, 30, 90)

    learner = create_device().learner
    assert learner.classes.join(late_invitation.url).error is None
    gap = get_mean_known_probability(learner, words[::2]) - get_mean_known_probability(learner, words[1::2])
    assert gap > 0.3
