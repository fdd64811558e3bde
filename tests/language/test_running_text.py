"""Sentences, tokens and lemmas."""

import pytest

from flashmt.errors import FlashmtError
from flashmt.language import tokens
from flashmt.language.lemmas import list_lemma_candidates, list_spelling_variants
from flashmt.language.sentences import split_sentences
from flashmt.language.tokens import load_tokenizer


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["»Was ist?« dachte er.", "»Ach Gott!«", "Er ging am 3. Mai zu Dr. Meier.", "»Nein.«"]),
        ("es", ["—¿Qué? dijo el Sr. Golfín—.", "Vamos....", "Sí."]),
        ("fr", ["« Bonjour ! » dit M. Dupont.", "« Oui. »", "Il part."]),
        ("ru", ["Он ушёл.", "Куда?", "Домой."]),
    ],
)
def test_split_sentences_keeps_quotations_and_abbreviations_whole(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_split_sentences_needs_no_space_in_japanese():
    assert split_sentences("「行く。」と言った。猫だ！犬", "ja") == ["「行く。」と言った。", "猫だ！", "犬"]


def test_tokenizer_splits_elisions_but_not_other_apostrophes():
    sentence = "Qu’il parle aujourd'hui à l'homme."

    actual = load_tokenizer("fr")(sentence)

    assert [token.text for token in actual] == ["Qu'", "il", "parle", "aujourd'hui", "à", "l'", "homme", "."]
    assert sentence[actual[-2].start :] == "homme."


def test_tokenizer_keeps_combining_marks_in_a_word():
    assert [token.text for token in load_tokenizer("hi")("किताब पढ़ी")] == ["किताब", "पढ़ी"]


@pytest.mark.parametrize(("language", "message"), [("ja", "japanese"), ("zh", "chinese"), ("th", "Thai")])
def test_load_tokenizer_names_what_is_missing(monkeypatch, language, message):
    monkeypatch.setattr(tokens, "find_spec", lambda name: None)

    with pytest.raises(FlashmtError, match=message):
        load_tokenizer(language)


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [("de", "Thür", "Tür"), ("de", "daß", "dass"), ("fr", "étoit", "était"), ("ru", "міръ", "мир")],
)
def test_spelling_variants_include_the_modern_spelling(language, word, expected):
    assert expected in list_spelling_variants(word, language)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("es", "detúvose", "detener"),
        ("es", "fué", "ser"),
        ("it", "dirglielo", "dire"),
        ("fr", "enfans", "enfant"),
        ("ja", "食べさせられなかった", "食べる"),
    ],
)
def test_lemma_candidates_start_with_the_lemma(language, word, expected):
    assert list_lemma_candidates(word, language)[0] == expected
