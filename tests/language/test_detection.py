import csv
import random

import pytest
import wordfreq

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages, detect_deck_languages, detect_language
from flashmt.language.frequency import FREQUENCY_LANGUAGES, get_zipf_frequency
from flashmt.language.tags import normalize_language_tag

LATIN_WORDS = ["puella", "agricola", "nauta", "bellum", "oppidum", "dominus", "servus", "equus", "gladius"]


@pytest.fixture(scope="module")
def spanish_sides():
    with (shipped.DECKS / "spanish.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::4]
    return [row["front"] for row in rows], [row["back"] for row in rows]


def test_frequency_languages_equal_those_of_wordfreq():
    assert set(FREQUENCY_LANGUAGES) == set(wordfreq.available_languages())


@pytest.mark.parametrize("language", ["ar", "ca", "da", "ja", "ko", "nb", "pt", "ru", "tr", "uk", "zh"])
def test_detect_language_identifies_sampled_words(language):
    words = random.Random(1).sample(wordfreq.top_n_list(language, 20_000, "small"), 100)
    assert detect_language(words) == language


@pytest.mark.parametrize("texts", [[], [""], ["1 + 1", "2"], LATIN_WORDS])
def test_detect_language_returns_none_without_frequent_words(texts):
    assert detect_language(texts) is None


def test_deck_languages_have_word_on_back_when_front_is_native(spanish_sides):
    assert detect_deck_languages(*reversed(spanish_sides), ["en"], None) == DeckLanguages("es", "en", True)


def test_deck_languages_teach_english_when_learner_is_spanish(spanish_sides):
    assert detect_deck_languages(*spanish_sides, ["es", "en"], None) == DeckLanguages("en", "es", True)


def test_deck_languages_are_none_when_both_sides_are_english(spanish_sides):
    backs = spanish_sides[1]
    assert detect_deck_languages(backs, backs[::-1], ["en"], "la") == DeckLanguages()


def test_deck_languages_use_deck_name_without_frequency_list(spanish_sides):
    assert detect_deck_languages(LATIN_WORDS, spanish_sides[1], ["en"], "la") == DeckLanguages("la", "en")


@pytest.mark.parametrize(
    ("text", "expected"), [("pt_br", "pt-BR"), (" Spanish ", "es"), ("ES", "es"), ("deu", "de")]
)
def test_language_tag_is_normalized(text, expected):
    assert normalize_language_tag(text) == expected


@pytest.mark.parametrize("text", ["", "spanisch!", "jp", "es-" * 1000, "日本語"])
def test_language_tag_is_rejected_when_invalid(text):
    with pytest.raises(FlashmtError, match="is not a language"):
        normalize_language_tag(text)


def test_zipf_frequency_is_zero_without_frequency_list():
    assert get_zipf_frequency("puella", "la") == 0
