import json
import random

import pytest

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.gender.lesson import GenderLesson
from flashmt.gender.nouns import Noun, WordRow, extract_nouns
from flashmt.gender.rules import EndingRule, induce_ending_rules

ARTICLE_BY_ENDING = {"ung": "die", "ig": "der", "chen": "das", "e": "die", "or": "der", "um": "das"}
EXCEPTIONS = [Noun(1000, "der", "sprung", ""), Noun(1001, "das", "ende", "")]


def create_nouns(count_per_ending=12):
    rng = random.Random(0)
    return EXCEPTIONS + [
        Noun(rng.getrandbits(40), article, "".join(rng.choices("abdfklmnprst", k=5)) + ending, "")
        for ending, article in ARTICLE_BY_ENDING.items()
        for _ in range(count_per_ending)
    ]


def list_citations(words, language):
    rows = [WordRow(index, word, "meaning") for index, word in enumerate(words)]
    return [f"{noun.article} {noun.word}" for noun in extract_nouns(rows, language)]


def test_rules_have_whole_ending_and_count_exceptions():
    nouns = create_nouns()
    rules = induce_ending_rules([noun.word for noun in nouns], [noun.article for noun in nouns])
    assert {rule.ending: rule.article for rule in rules} == ARTICLE_BY_ENDING
    assert rules[0] == EndingRule("ung", "die", 12, 13)


def test_examples_cover_every_ending_first():
    lesson = GenderLesson(create_nouns())
    groups = lesson.group_by_ending(lesson.select_examples(len(ARTICLE_BY_ENDING)))
    assert {group.rule.ending for group in groups} == set(ARTICLE_BY_ENDING)


def test_examples_are_all_regular_nouns_when_count_exceeds_them():
    nouns = create_nouns()
    assert sorted(GenderLesson(nouns).select_examples(500)) == sorted(set(nouns) - set(EXCEPTIONS))


def test_next_examples_start_with_missed_rule():
    lesson = GenderLesson(create_nouns(), seed=0)
    lesson.next_examples()
    missed = next(noun for noun in lesson.next_quiz() if noun.word.endswith("um"))
    lesson.answer(missed, "der")
    group = lesson.next_examples()[0]
    assert (group.rule.ending, group.was_missed) == ("um", True)
    assert len(set(group.examples) - {missed}) >= 2


def test_next_examples_ignore_missed_exception():
    lessons = GenderLesson(create_nouns()), GenderLesson(create_nouns())
    assert lessons[0].answer(EXCEPTIONS[0], "die").is_exception
    assert lessons[0].next_examples() == lessons[1].next_examples()


def test_quiz_asks_nouns_that_were_not_shown():
    lesson = GenderLesson(create_nouns(), seed=0)
    examples = {noun for group in lesson.next_examples() for noun in group.examples}
    assert len(set(lesson.next_quiz(8)) - examples) == 8


def test_lesson_ends_when_all_answers_are_correct():
    lesson = GenderLesson(create_nouns(4), seed=0)
    for _ in range(4):
        lesson.next_examples()
        for noun in lesson.next_quiz():
            lesson.answer(noun, noun.article)
    assert lesson.next_examples() == []


def test_nouns_omit_forms_that_do_not_show_gender():
    words = ["le chat, -s", "chien, le", "La table (meuble)", "rue (la)", "l'eau", "les gens", "un arbre"]
    words += ["le tour", "la tour", "le/la juge", "la pomme de terre", "le chat", "manger"]
    assert list_citations(words, "fr") == ["le chat", "le chien", "la table", "la rue"]


@pytest.mark.parametrize("language", [None, "lb", "fr"])
def test_nouns_have_articles_that_list_uses(language):
    words = ["un chat", "un chien", "une table", "une rue"]
    assert list_citations([*words, "très bien"], language) == words


def test_nouns_are_empty_when_language_has_no_gender():
    assert list_citations(["the cat", "the dog", "a table", "a street"], "en") == []


@pytest.mark.parametrize(
    ("header", "row_format", "direction"),
    [
        ("front,back", "{0} {1},thing {2}", "reverse"),
        ("word,meaning,article", "{1},thing {2},{0}", "forward"),
        ("front,back", "{1},{0}", "forward"),
    ],
)
def test_select_gender_examples_returns_studied_cards(
    collection, learner, tmp_path, header, row_format, direction
):
    rows = [row_format.format(noun.article, noun.word, noun.note_id) for noun in create_nouns()]
    (tmp_path / "nouns.csv").write_text("\n".join([header, *rows]))
    collection.import_file(tmp_path / "nouns.csv", "Nouns", language="de")
    learner.choices.set("Nouns", direction=direction)
    cards = learner.select_gender_examples("Nouns", 6)
    words = [card.rendered_card.answer if direction == "reverse" else card.front for card in cards]
    assert sorted(word[-1] for word in words) == sorted(ending[-1] for ending in ARTICLE_BY_ENDING)


def test_select_gender_examples_raises_when_deck_has_no_articles(collection, learner):
    collection.notes.add("Verbs", "gehen", "to go")
    with pytest.raises(FlashmtError, match="“Verbs” has too few"):
        learner.select_gender_examples("Verbs")


def test_gender_command_lists_rules_with_exceptions(run_cli):
    run_cli("import", str(shipped.DECKS / "spanish.csv"), "--deck", "Spanish")
    groups = json.loads(run_cli("gender", "Spanish", "--json").stdout)
    [group] = [group for group in groups if group["ending"] == "o"]
    assert (group["article"], group["exceptions"][0]["article"]) == ("el", "la")
    assert "la mano" in run_cli("gender", "Spanish").stdout


def test_extract_nouns_omits_nouns_that_are_marked_as_plural():
    entries = {"der Hund": "", "der Tag": "", "die Tür": "", "die Hand (pl. Hände)": ""}
    entries |= {"die Leute": "people (pl.)", "die Eltern (Pl.)": "parents"}
    rows = [WordRow(index, *entry) for index, entry in enumerate(entries.items())]
    assert [noun.word for noun in extract_nouns(rows, "de")] == ["Hund", "Tag", "Tür", "Hand"]
