"""Every Python name and parameter in the user docs. The names are strings, which a rename leaves alone."""

import inspect
from annotationlib import Format
from operator import attrgetter
from pkgutil import resolve_name

import pytest

import flashmt

# Each method's parameters, in order. It may have further ones after them.
EXPECTED_METHODS = {
    "collection": """
        learner(name) learners() remove_learner(name) import_file(path,deck,history_for,report)
        export_file(path,deck,history_of,overwrite,report) fit(seed,nuts,report) check(report) close()
        fits.start_if_due() fits.status()
        decks.names() decks.create(name) decks.rename(name,new_name) decks.delete(name)
        notes.add(deck,front,back,tags) notes.get(note_id) notes.edit(note_id,fields,tags)
        notes.tag(card_ids,tags) notes.untag(card_ids,tags) notes.move(card_ids,deck)
        notes.delete(card_ids) notes.restore(card_ids)
    """,
    "learner": """
        next_card(deck) answer(card,rating,seconds) waits(card) show(card) practise(card,rating) undo()
        more(minutes) bury() suspend() resume() reset() set_due() work_left(deck) decks() find(query) cards()
        card() history() stats() evaluate(report) placement(deck,probes)
        set_goal(deck,recall,new_per_day,minutes,exam)
        goals.sharing() goals.preview(deck,goal) goals.what_if(deck)
        schedule.outlook(days) schedule.explain(card_id) schedule.decay() schedule.leeches()
        schedule.defer_planning() schedule.plan()
        choices.subscribe(deck) choices.unsubscribe(deck) choices.set(deck,direction,typed,teach_first)
        sync.run(target,report) sync.links()
        classes.join(invitation,report) classes.leave(name) classes.set_up(url,name) classes.room(name)
    """,
    "placement": "next_card() answer(card,known,seconds)",
    "room": """
        publish(deck,exam,report,overwrite) withdraw(deck) cancel_exam(deck) invite(names,host,again)
        members() remove(name) report(deck,report) lesson(words,minutes,weakest,deck,report) fit(report)
    """,
}


def get_parameter_names(function):
    # Annotations may name types that are imported only under TYPE_CHECKING.
    return list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)


def assert_methods(instance, signatures):
    for signature in signatures.split():
        name, _, parameters = signature.removesuffix(")").partition("(")
        expected = parameters.split(",") if parameters else []
        actual = get_parameter_names(attrgetter(name)(instance))
        assert actual[: len(expected)] == expected, name


def assert_attributes(instance, names):
    """Raise AttributeError unless `instance` has each of the space-separated dotted `names`."""
    attrgetter(*names.split())(instance)


@pytest.mark.parametrize(
    "name",
    [
        "flashmt:open",
        "flashmt:FlashmtError",
        "flashmt.shipped:DECKS",
        "flashmt.study.courses:Goal",
    ],
)
def test_documented_name_is_importable(name):
    assert resolve_name(name)


def test_constructor_parameters():
    assert get_parameter_names(flashmt.open) == ["folder", "clock"]
    goal_class = resolve_name("flashmt.study.courses:Goal")
    assert get_parameter_names(goal_class) == ["recall", "new_per_day", "minutes", "exam"]


def test_method_parameters(collection, learner, word_ids):
    assert_methods(collection, EXPECTED_METHODS["collection"])
    assert_methods(learner, EXPECTED_METHODS["learner"])
    assert_methods(learner.placement("words"), EXPECTED_METHODS["placement"])


def test_result_attributes(learner, word_ids, tmp_path):
    card = learner.next_card()
    assert_attributes(
        card, "id note_id deck tags front back new reviews lapses due suspended recall difficulty"
    )
    assert_attributes(learner, "goals.budget goals.weekdays schedule.stale")
    assert_attributes(learner.work_left(), "cards minutes")
    assert_attributes(learner.stats(), "days streak begun remembered_now calibration hardest")
    assert_attributes(learner.schedule.outlook(days=1)[0], "day minutes.mean")
    assert_attributes(learner.goals.sharing(), "warning")
    assert_attributes(learner.goals.preview("words"), "summary")
    assert_attributes(learner.goals.what_if("words"), "points")
    (tmp_path / "target").mkdir()
    [result] = learner.sync.run(str(tmp_path / "target"))
    assert_attributes(result, "label sent received notices error")


def test_import_options_and_summary(collection, tmp_path):
    (path := tmp_path / "list.txt").write_text("one=uno;two=dos")
    options = {
        "reverse": True,
        "front": "2",
        "back": "1",
        "header": False,
        "separator": "=",
        "row_separator": ";",
        "encoding": "utf-8",
        "dry_run": True,
    }
    summary = collection.import_file(path, **options)
    assert attrgetter("notes", "cards")(summary) == (2, 4)
    assert_attributes(summary, "reviews media updated unchanged changes skipped remarks fallbacks decks")


def test_room_methods_and_report_attributes(learner, word_ids, postgres):
    room = learner.classes.set_up(postgres.create_database(), "Class")
    assert_methods(room, EXPECTED_METHODS["room"])
    room.publish("words")
    room.invite(["member1"])
    assert_attributes(room.report().learners[0], "recall_now exam_recall low high planned_recall behind")
