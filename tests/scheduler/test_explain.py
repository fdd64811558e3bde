from statistics import mean


def test_explain_returns_markers_curve_and_options(word_ids, learner, simulated_learner):
    for rating, gap_days in ((3, 4), (1, 1), (3, 3), (3, 1)):
        learner.answer(learner.card(word_ids[0]), rating, 8)
        simulated_learner.advance_days(gap_days)
    explanation = learner.schedule.explain(word_ids[0])
    assert [(marker.day_offset, marker.rating) for marker in explanation.review_markers] == [
        (-9, 3),
        (-5, 1),
        (-4, 3),
        (-1, 3),
    ]
    assert all(0 < point.low <= point.recall <= point.high <= 1 for point in explanation.curve)
    future_recalls = [point.recall for point in explanation.curve if point.day_offset >= 0]
    assert future_recalls == sorted(future_recalls, reverse=True)
    (due_option,) = (option for option in explanation.options if option.day == explanation.due)
    assert due_option.regret_seconds < mean(option.regret_seconds for option in explanation.options)
    assert f"about {due_option.recall:.0%}" in explanation.reason


def test_explain_reports_new_card(word_ids, learner):
    assert "new" in learner.schedule.explain(word_ids[0]).reason
