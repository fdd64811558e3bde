import pytest

from tests.support.word_decks import SPANISH_PAIRS, add_word_deck


@pytest.fixture
def cards(collection, learner):
    return add_word_deck(collection, learner, SPANISH_PAIRS, direction="reverse")


def test_check_answer_names_slip_when_answer_is_wrong(cards):
    expected_slips = {
        ("ser", "estar"): "confusion",
        ("ser", "problema"): "confusion",
        ("ser", "la cancion"): "confusion",
        ("sí", "si"): "confusion",
        ("problem", "song"): "confusion",
        ("el problema", "la problema"): "article",
        ("la canción", "la cancion"): "accent",
        ("el coche", "auto"): None,
        ("ser", "song"): None,
        ("ser", "esta"): None,
        ("ser", ""): None,
        ("ser", "*[?'\"\0"): None,
    }
    checks = {(answer, typed): cards[answer].check_answer(typed) for answer, typed in expected_slips}
    assert {key: check.slip for key, check in checks.items()} == expected_slips
    assert not any(check.correct for check in checks.values())


def test_check_answer_returns_other_card_and_meaning_when_confused(cards):
    check = cards["ser"].check_answer("Estar")
    assert (check.other_card_id, check.other_meaning) == (cards["estar"].id, "to be (state or location)")


def test_check_answer_accepts_other_answer_when_prompts_are_same(cards):
    check = cards["el coche"].check_answer("el auto")
    assert (check.correct, check.slip, check.other_card_id) == (True, None, cards["el auto"].id)


def test_check_answer_ignores_other_card_when_its_language_differs(collection, learner, cards):
    add_word_deck(collection, learner, [("das Auto", "car")], "de", "German", direction="reverse")
    check = cards["el coche"].check_answer("das Auto")
    assert (check.correct, check.slip) == (False, None)


def test_check_answer_finds_other_card_when_many_notes_contain_its_text(collection, learner):
    pairs = [*((f"servir{index}", f"ser útil {index}") for index in range(50)), *SPANISH_PAIRS[:2]]
    cards = add_word_deck(collection, learner, pairs, direction="reverse")
    assert cards["estar"].check_answer("ser").other_card_id == cards["ser"].id


def test_check_answer_finds_other_card_when_annotation_interrupts_it(collection, learner):
    cards = add_word_deck(collection, learner, [("cansarse", "to get (very) tired"), ("ir", "to go")])
    assert cards["to go"].check_answer("to get tired").slip == "confusion"


def test_check_answer_rejects_other_answer_when_prompts_are_different_images(collection, learner, tmp_path):
    path = tmp_path / "pictures.txt"
    path.write_text('#separator:tab\n#html:true\n<img src="a.png">\tgato\n<img src="b.png">\tperro\n')
    collection.import_file(path)
    card, _ = learner.cards()
    assert card.check_answer("perro").slip == "confusion"


@pytest.mark.parametrize(
    ("language", "rows", "typed", "other_typed"),
    [
        ("ja", "水,water,みず\nコーヒー,coffee,コーヒー", "mizu", "koohii"),
        ("zh", "老师,teacher,lǎoshī\n学生,student,xué sheng", "lao3shi1", "xue2sheng5"),
    ],
)
def test_check_answer_uses_reading_when_romanized(
    collection, learner, tmp_path, language, rows, typed, other_typed
):
    path = tmp_path / "words.csv"
    path.write_text(f"front,back,reading\n{rows}\n")
    collection.import_file(path, deck="words", language=language)
    learner.choices.set("words", direction="reverse")
    card = next(card for card in learner.cards() if card.front == rows.split(",")[1])
    assert card.check_answer(typed).correct
    assert card.check_answer(other_typed).slip == "confusion"


def test_check_answer_requires_every_deletion_when_cloze(collection, learner):
    note = collection.notes.add("d", "{{c1::Ich}} habe {{c1::Hunger}}.")
    card = learner.card(note.card_ids[0])
    assert card.check_answer("ich, hunger").correct
    assert not card.check_answer("ich").correct


def test_requires_typed_answer_is_true_when_deck_option_is_set(learner, word_ids):
    assert not learner.card(word_ids[0]).requires_typed_answer
    learner.choices.set("words", typed=True)
    assert learner.card(word_ids[0]).requires_typed_answer
