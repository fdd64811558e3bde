"""The keys that `--json` prints, in order and at every depth, and the CSV headers of the class commands."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

import flashmt
from tests.support.clock import FakeClock

ESTIMATE = "{mean low high}"
PREVIEW = (
    "{minutes recall new_per_day remembered minutes_needed summary "
    f"recall_estimate{ESTIMATE} minutes_estimate{ESTIMATE}}}"
)
GOAL = "deck recall new_per_day minutes exam description"
CALIBRATION = "[{forecast outcome answers}]"
REMARKS = "[{file line reason text}]"
SYNC_RESULTS = "[{label sent{events rows media} received{events rows media} notices[] error}]"
WORD_ROWS = "[{front back deck difficulty learners missed}]"
LEARNER_COLUMNS = (
    "name deck exam cards begun overdue last_studied last_synced recall_now exam_recall low high "
    "planned_recall behind"
)


def describe_keys(value):
    """Return the nested keys of a JSON value, such as `{a b[{c}]}`. Array items of equal shape are merged."""
    if isinstance(value, dict):
        return "{" + " ".join(key + describe_keys(item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + "|".join(dict.fromkeys(map(describe_keys, value))) + "]"
    return ""


def answer_all_cards(learner, clock):
    """Answer every card on each of five days, with some failures, and advance `clock` by ten days."""
    for day in range(5):
        for index, card in enumerate(learner.cards()):
            clock.advance_time(seconds=5)
            learner.answer(card, 1 if (index + day) % 4 == 0 else 3, seconds=4)
        clock.advance_time(days=2)


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A collection with reviews that end shortly before the system time, which the commands use."""
    directory, clock = tmp_path_factory.mktemp("template"), FakeClock(datetime.now(UTC) - timedelta(days=10))
    with flashmt.open(directory, clock=clock) as collection:
        for index in range(12):
            collection.notes.add("words", f"word{index}", f"meaning{index}")
        learner = collection.learner("learner")
        answer_all_cards(learner, clock)
        learner.goals.budget = 20
        learner.schedule.plan()
    return directory


@pytest.fixture
def run_json(run_cli, data_directory, template_directory, tmp_path, monkeypatch):
    """Run a command with `--json` on a copy of the template collection, and parse its output."""
    shutil.copytree(template_directory, data_directory, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        result = run_cli(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run_command


EXPECTED_KEYS = {
    "add front back": "{deck cards[]}",
    "cards": "[{id deck front back reviews due recall difficulty tags[] suspended type flag}]",
    "types": "[{name notes cloze fields[]}]",
    "check": "{learners decks notes cards events}",
    "decks": "[{name studied cards begun new due minutes}]",
    "due": "{cards minutes}",
    "export words.csv": "{notes cards reviews media}",
    "fit --status": "{running ended failed message}",
    "fit": (
        "{answers items learners[{name answers decay low high week_recall}] first_answers careless[] "
        "diagnostics{method rounds offset_move spread_move slope}}"
    ),
    "goal": f"{{budget weekdays[] decks[{{{GOAL}}}] shares[{{deck minutes new_per_day}}] exams[]}}",
    "goal words": f"{{{GOAL} expected{PREVIEW}}}",
    "goal words --what-if": f"{{expected{PREVIEW} points[{{minutes recall low high}}]}}",
    "schedule --days 2": (
        f"{{days[{{day reviews{ESTIMATE} new{ESTIMATE} minutes{ESTIMATE} recall{ESTIMATE} exam_decks[]}}] "
        f"decay{{ratio{ESTIMATE} faster_than answers summary}} exams[]}}"
    ),
    "stats": (
        f"{{streak begun remembered days[{{date answers passed minutes}}] calibration{CALIBRATION} "
        "hardest[{id front back lapses}] confusions[] vocabulary[]}"
    ),
}


@pytest.mark.parametrize("command", EXPECTED_KEYS)
def test_command_keys(run_json, command):
    assert describe_keys(run_json(*command.split())) == EXPECTED_KEYS[command]


def test_card_explanation_keys(run_json):
    assert describe_keys(run_json("schedule", "--card", run_json("cards")[1]["id"])) == (
        "{card_id due curve[{day recall low high}] marks[{day rating recall}] options[{day recall cost}] "
        "difficulty harder_than burden leech why}"
    )


def test_evaluate_keys(run_json):
    output = run_json("evaluate")
    output["scores"].pop("FSRS-6", None)  # Present only with the `fsrs` extra.
    assert describe_keys(output) == (
        "{answers scores{flashmt{log_loss auc} pass rate so far{log_loss auc}} "
        "calibration[{forecast outcome answers}]}"
    )


def test_import_keys(run_json, tmp_path):
    path = tmp_path / "list.tsv"
    path.write_text("uno\tone\ndos\ttwo\n")
    run_json("import", path)
    path.write_text("uno\tone, a\ndos\ttwo\ntres[sound:missing.mp3]\tthree\n\tfour\n")
    assert describe_keys(run_json("import", path)) == (
        f"{{notes cards reviews media updated unchanged changes{REMARKS} skipped{REMARKS} remarks{REMARKS} "
        "fallbacks[] decks[] languages[] suggestions[]}"
    )


def test_import_fallback_keys(run_json, create_anki_collection):
    anki = create_anki_collection()
    anki.add_note_type("Scripted", ["Word", "Meaning"], ("<script>{{Word}}</script>", "{{Meaning}}"))
    anki.add_note("猫", "cat", note_type="Scripted")
    fallbacks = run_json("import", anki.export_package())["fallbacks"]
    assert describe_keys(fallbacks) == "[{note_type reason fields[] front[] back[]}]"


def test_sync_keys(run_json, tmp_path):
    (tmp_path / "target").mkdir()
    assert describe_keys(run_json("sync", tmp_path / "target")) == SYNC_RESULTS
    assert describe_keys(run_json("sync", "--list")) == "[{target role}]"


def test_class_command_keys(run_json, run_cli, postgres, tmp_path):
    assert run_cli("class", "setup", postgres.create_database(), "--name", "Class").returncode == 0
    assert run_cli("class", "publish", "words").returncode == 0
    invitations = run_json("class", "invite", "member1")
    assert describe_keys(invitations) == "[{name url}]"
    clock = FakeClock(datetime.now(UTC) - timedelta(days=10))
    with flashmt.open(tmp_path / "member1", clock=clock) as collection:
        member = collection.learner("member1")
        member.classes.join(invitations[0]["url"])
        answer_all_cards(member, clock)
        member.sync.run()

    assert run_json("class", "members") == ["member1"]
    assert describe_keys(run_json("class", "fit")) == "{learners cards answers}"
    report_keys = f"{{name learners[{{{LEARNER_COLUMNS}}}] words{WORD_ROWS} confusions[]}}"
    assert describe_keys(run_json("class", "report")) == report_keys
    assert describe_keys(run_json("class", "report", "--words")) == WORD_ROWS
    lesson_keys = f"{{words{WORD_ROWS} minutes mean_before mean_after weakest_before weakest_after}}"
    assert describe_keys(run_json("class", "lesson")) == lesson_keys
    assert run_cli("class", "report", "--csv").stdout.splitlines()[0] == LEARNER_COLUMNS.replace(" ", ",")
    for command in (["report", "--words"], ["lesson"]):
        header = run_cli("class", *command, "--csv").stdout.splitlines()[0]
        assert header == "front,back,deck,difficulty,learners,missed"
