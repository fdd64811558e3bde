import pytest

from flashmt.rating import Rating


@pytest.mark.slow
def test_report_ranks_pairs_by_learner_count_and_omits_undone(
    published_classroom, join_class, teacher, run_cli, monkeypatch
):
    first, second = join_class("First"), join_class("Second")
    for device, *fronts in [(first, "word0", "word1")] * 3 + [
        (first, "word2", "word3"),
        (second, "word3", "word2"),
        (second, "word0", "word4"),
    ]:
        card, other = map(device.find_card, fronts)
        device.learner.answer(card, Rating.AGAIN, confused_with=other.id)
    second.learner.undo()
    for device in (first, second):
        device.run_sync()
    rows = published_classroom.report().confusions
    assert [(row.front, row.other_front, row.learners, row.count) for row in rows] == [
        ("word2", "word3", 2, 2),
        ("word0", "word1", 1, 3),
    ]
    monkeypatch.setenv("FLASHMT_HOME", str(teacher.data_directory))
    command = "class", "report", "--learner", "teacher"
    assert run_cli(*command, "--confusions", "--csv").stdout.splitlines()[:2] == [
        "front,back,other_front,other_back,learners,count",
        "word2,meaning2,word3,meaning3,2,2",
    ]
    assert run_cli(*command).stdout.splitlines()[-1].split() == ["word0", "word1", "1", "3"]
