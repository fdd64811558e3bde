import pytest

from flashmt.tui.speech import select_speech


def test_select_speech_returns_none_when_first_field_is_hidden():
    assert select_speech(["cat"], "el gato", "Spanish", None) is None


def test_select_speech_uses_language_in_deck_name():
    assert select_speech(["cat", "el gato"], "el gato", "Spanish", None) == ("el gato", "es")


def test_select_speech_prefers_side_in_non_latin_script():
    assert select_speech(["cat", "ねこ"], "cat", "words", None) == ("ねこ", "ja")


def test_select_speech_prefers_deck_language_to_name():
    assert select_speech(["perro"], "perro", "English-Spanish", "es-MX") == ("perro", "es-MX")


def test_select_speech_uses_first_language_in_deck_name():
    assert select_speech(["perro"], "perro", "Spanish-English", None) == ("perro", "es")


def test_select_speech_omits_meaning_in_other_script():
    assert select_speech(["собака"], "perro", "words", "es") is None


def test_select_speech_returns_none_when_prompt_contains_word_as_substring():
    assert select_speech(["nothing"], "no", "words", "es") is None


def test_select_speech_returns_none_when_script_does_not_tell_language():
    assert select_speech(["їжа"], "їжа", "words", None) is None


def test_select_speech_detects_japanese_from_reading():
    assert select_speech(["学生"], "学生", "words", None, ["がくせい"]) == ("学生", "ja")


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("die Ansage, -n", "die Ansage"),
        ("el/la amigo/a (m., f.)", "el amigo"),
        ("el niño/la niña", "el niño"),
        ("60 km/h", "60 km/h"),
        ("perro m.", "perro"),
        ("las 3 p. m.", "las 3 p. m."),
        ("Hund {m}", "Hund"),
        ("auf|stehen", "aufstehen"),
        ("el col·legi", "el col·legi"),
        ("coche / carro", "coche, carro"),
        ("one\ntwo", "one two"),
        ("食[た]べる (verb)", "食[た]べる"),
    ],
)
def test_select_speech_omits_annotations(word, expected):
    assert select_speech([word], word, "words", "es").text == expected


def test_select_speech_expands_placeholders_of_language():
    assert select_speech(["jdm. etw. geben"], "jdm. etw. geben", "words", "de").text == "jemandem etwas geben"
