"""The class report and the lesson."""

import pytest

from flashmt.errors import FlashmtError
from flashmt.rating import Rating


@pytest.mark.slow
def test_report_and_lesson_reflect_each_members_activity(published_classroom, join_class, teacher):
    active, idle, lapsed, _ = (join_class(name) for name in ("Active", "Idle", "Lapsed", "Offline"))
    published_classroom.invite(["Invited"])
    for device in (active, lapsed):
        for front in device.backs_by_front:
            device.answer_card(front, Rating.AGAIN)
            device.answer_card(front, Rating.GOOD)
    for device in (teacher, active, idle, lapsed):
        device.clock.advance_time(days=20)
    for front in active.backs_by_front:
        active.answer_card(front, Rating.AGAIN if front == "word3" else Rating.GOOD)
    for device in (active, idle, lapsed):
        device.run_sync()

    report = published_classroom.report()
    assert {row.name: row.behind for row in report.learners} == {
        "Active": "",
        "Idle": "has not begun",
        "Lapsed": "5 overdue",
        "Offline": "no sync for 20 days",
        "Invited": "has not joined",
    }
    row = report.learners[-1]
    assert (row.name, row.begun, row.last_studied) == ("Active", 5, active.learner.today)
    assert 0 < row.low < row.exam_recall < row.high <= 1
    assert row.exam_recall < row.recall_now
    assert row.exam_recall < row.planned_recall <= 1
    assert (report.words[0].front, report.words[0].missed) == ("word3", 1)
    assert len(published_classroom.lesson(minutes=1.5).words) == 3
    assert len(published_classroom.lesson(99).words) == 5


def test_classroom_errors_name_the_unmet_precondition(published_classroom):
    with pytest.raises(FlashmtError, match="nothing to fit"):
        published_classroom.fit()
    with pytest.raises(FlashmtError, match="No learner has joined"):
        published_classroom.lesson()
    with pytest.raises(FlashmtError, match="at least one word"):
        published_classroom.lesson(0)
    with pytest.raises(FlashmtError, match="not a published deck"):
        published_classroom.report("verbs")
