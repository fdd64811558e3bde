import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt.language.spelling import AnswerSpelling
from flashmt.rendering.typed_answer import ExpectedAnswer, is_same_prompt


def parse_answer(expected, language=None, native_language=None, **options):
    """Return the answer in `language`, or in `native_language` if that is given."""
    spelling = AnswerSpelling.from_languages(language, native_language, is_meaning=bool(native_language))
    return ExpectedAnswer.from_text(expected, spelling, **options)


@pytest.mark.parametrize(
    ("expected", "typed"),
    [
        ("caf\u00e9", "cafe\u0301"),
        ("la\u00a0casa", "la casa"),
        ("la casa", "  LaCasa "),
        ("coche, carro", "carro"),
        ("coche, carro", "carro; coche"),
        ("coche / carro", "coche"),
        ("犬、いぬ", "いぬ"),
        ("to be (identity, origin), to exist", "to be"),
        ("(to) eat", "to eat"),
        ("(to) eat", "eat"),
        ("猫[ねこ]", "ねこ"),
        ("猫[ねこ]", "猫"),
        ("ガラス", "ｶﾞﾗｽ"),
        ("l’eau", "l'eau"),
        ("¿Qué tal?", "qué tal"),
        ("λόγος", "ΛΌΓΟΣ"),
        ("İstanbul", "istanbul"),
        ("می\u200cروم", "میروم"),
        ("?", "?"),
        ("el/la estudiante", "el estudiante"),
        ("amigo/a", "amiga"),
        ("Lehrer/in", "Lehrerin"),
        ("to go/to walk", "to go"),
        ("house/a home", "house"),
        ("to make up my/your mind", "to make up your mind"),
        ("he/she lost his/her keys", "she lost her keys"),
        ("to go by bus/train", "to go by train"),
        ("to begin/start", "to start"),
        ("he/she/it", "it"),
        ("thank you/thanks", "thanks"),
        ("el actor/la actriz", "la actriz"),
        ("el/la amigo/a", "la amiga"),
        ("amigo/a íntimo/a", "amiga íntima"),
        ("amigo(a)", "amiga"),
        ("(el/la) pianista", "el pianista"),
        ("(el/la) pianista", "pianista"),
        ("(to) be (identity)", "to be"),
        ("v/ve", "ve"),
        ("km/h", "km/h"),
        ("km/h, kph", "km/h"),
        ("Hola, ¿cómo estás?", "hola cómo estás"),
    ],
)
def test_expected_answer_accepts_equivalent_forms(expected, typed):
    assert parse_answer(expected).accepts_text(typed)


@pytest.mark.parametrize(
    ("expected", "typed"),
    [
        ("ป่า", "ปา"),
        ("año", "ano"),
        ("がっこう", "かっこう"),
        ("Maße", "Masse"),
        ("coche, carro", "carro, perro"),
        ("coche, carro", ""),
        ("coche, carro", ","),
        ("Sí, claro.", "claro"),
        ("1,000", "1"),
        ("el/la estudiante", "el"),
        ("amigo/a", "a"),
        ("der Hund, -e", "-e"),
        ("to be (identity, origin)", "origin"),
        ("to make up my/your mind", "your mind"),
        ("to make up my/your mind", "to make up my"),
        ("he/she is", "he"),
        ("to go by bus/train", "train"),
        ("el/la amigo/a", "el amiga"),
        ("km/h", "h"),
        ("km/h", "km"),
        ("mg/dl", "dl"),
        ("км/ч", "ч"),
        ("60 km/h", "60 km"),
        ("AC/DC", "DC"),
        ("1/2", "2"),
        ("to fly", "the fly"),
    ],
)
def test_expected_answer_rejects_different_words(expected, typed):
    assert not parse_answer(expected).accepts_text(typed)


@pytest.mark.parametrize(
    ("expected", "typed", "missing", "extra"),
    [
        ("año", "ano", "ñ", "n"),
        ("がっこう", "かっこう", "が", "か"),
        ("ป่า", "ปา", "ป่", "ป"),
        ("coche, carro", "Caro", "r", ""),
    ],
)
def test_diff_marks_whole_graphemes_of_nearest_synonym(expected, typed, missing, extra):
    diff = parse_answer(expected).compute_diff(typed)
    assert "".join(segment.text for segment in diff.expected_segments if not segment.is_match) == missing
    assert "".join(segment.text for segment in diff.typed_segments if not segment.is_match) == extra


def test_expected_answer_ignores_diacritics_on_request():
    assert ExpectedAnswer.from_text("año", AnswerSpelling(match_diacritics=False)).accepts_text("ano")


@given(st.text(st.characters(categories=["L", "N", "Mn"]), min_size=1), st.text())
@pytest.mark.slow
def test_expected_answer_accepts_any_unicode_form_and_diff_keeps_all_text(expected, typed):
    assert parse_answer(expected).accepts_text(unicodedata.normalize("NFD", expected))
    diff = parse_answer(expected).compute_diff(typed)
    assert "".join(segment.text for segment in diff.typed_segments) == unicodedata.normalize(
        "NFC", typed.strip()
    )


@pytest.mark.parametrize(
    ("language", "expected", "typed"),
    [
        ("tr", "Irmak", "ırmak"),
        ("tr", "İzmir", "izmir"),
        ("tr", "kâğıt", "KAĞIT"),
        ("az", "ışıq", "IŞIQ"),
        ("ru", "молоко́", "молоко"),
        ("ru", "ёлка", "елка"),
        ("ru", "елка", "ёлка"),
        ("uk", "Украї́на", "україна"),
        ("ar", "كِتَابٌ", "كتاب"),
        ("ar", "كِتَابٌ", "كِتاب"),
        ("fa", "کتابی", "كتابي"),
        ("he", "שָׁלוֹם", "שלום"),
        ("la", "amīcus", "amicus"),
        ("hr", "kȕća", "kuća"),
        ("ro", "școală", "şcoală"),
        ("fr", "la sœur", "la soeur"),
        ("zh", "lǎoshī", "lao3shi1"),
        ("zh", "lao3shi1", "lǎoshī"),
        ("zh-TW", "lǎo shī", "Lao3 Shi1"),
        ("zh", "nǚ'ér", "nv3er2"),
        ("zh", "lǜsè", "lu:4se4"),
        ("zh", "xièxie", "xie4xie5"),
        ("zh", "Zhōngguó", "zhong1guo2"),
        ("zh", "péngyou", "peng2you"),
        ("zh", "nǎr", "nar3"),
        ("zh", "yìdiǎnr", "yi4dianr3"),
        ("de", "die Straße", "DIE STRASSE"),
        ("el", "ο δρόμος", "Ο ΔΡΟΜΟΣ"),
        ("el", "ΔΡΟΜΟΣ", "δρόμος"),
        ("hi", "ज़रूर", "जरूर"),
        ("es", "bueno, -a", "buena"),
        ("es", "alto, -a; trabajador, -a", "trabajadora"),
        ("zh", "nǐ hǎo ma", "ni3hao3ma5"),
        ("ja", "ねこ", "neko"),
        ("ja", "neko", "ねこ"),
        ("ja", "猫[ねこ]", "neko"),
        ("ja", "こんにちは", "konnichiwa"),
        ("ja", "こんにちは", "konnnichiha"),
        ("ja", "おんな", "onna"),
        ("ja", "きんようび", "kinyoubi"),
        ("ja", "きんようび", "kin'yōbi"),
        ("ja", "しんぶん", "shimbun"),
        ("ja", "しんぶん", "sinbun"),
        ("ja", "がっこう", "gakkō"),
        ("ja", "まっちゃ", "matcha"),
        ("ja", "つづく", "tsuzuku"),
        ("ja", "コーヒー", "koohii"),
        ("ja", "コーヒー", "ko-hi-"),
        ("ja", "パーティー", "pātī"),
        ("ja", "ほんをよむ", "hon o yomu"),
        ("ja", "Tōkyō", "toukyou"),
        ("es", "to swim", "swim"),
        ("es", "swim", "to swim"),
        ("es", "the dog", "dog"),
        ("en", "an apple", "apple"),
        ("sv", "att simma", "simma"),
    ],
)
def test_expected_answer_accepts_spelling_when_language_allows_it(language, expected, typed):
    assert parse_answer(expected, language).accepts_text(typed)


@pytest.mark.parametrize(
    ("language", "expected", "typed", "slip"),
    [
        ("tr", "Irmak", "irmak", "accent"),
        ("tr", "irmik", "IRMIK", "accent"),
        ("de", "die Maße", "die Masse", "accent"),
        ("de", "der Bär", "der Baer", "accent"),
        ("de", "der Bär", "die Baer", "article"),
        ("da", "en øl", "en oel", "accent"),
        ("el", "ο δρόμος", "ο δρομος", "accent"),
        ("hi", "पड़ना", "पडना", "accent"),
        ("es", "el amigo, -a", "el amiga", None),
        ("ru", "мой", "мои", "accent"),
        ("ru", "за́мок", "замо́к", "accent"),
        ("uk", "їжа", "іжа", "accent"),
        ("hr", "kuća", "kuca", "accent"),
        ("pl", "łyżka", "lyzka", "accent"),
        ("ar", "عَلِمَ", "عُلِمَ", "accent"),
        ("zh", "lǎoshī", "lao2shi1", "accent"),
        ("zh", "lao3shi1", "laoshi", "accent"),
        ("es", "la canción", "la cancion", "accent"),
        ("es", "el problema", "la problema", "article"),
        ("es", "el problema", "problema", "article"),
        ("es", "la canción", "el cancion", "article"),
        ("es", "el coche, el carro", "coche, carro", "article"),
        ("es", "(el) problema", "la problema", "article"),
        ("de", "das Mädchen", "die Mädchen", "article"),
        ("fr", "l'eau (f.)", "eau", "article"),
        ("pt", "a casa", "casa", "article"),
        ("es", "a veces", "veces", None),
        ("pl", "to jest", "jest", None),
        ("es", "el perro", "el pero", None),
        ("es", "el perro", "el", None),
        ("ja", "がっこう", "gakou", None),
        ("ja", "がっこう", "gaxkou", None),
        ("ja", "はな", "wana", None),
        ("ja", "chip", "tip", None),
        ("es", "ねこ", "neko", None),
    ],
)
def test_expected_answer_rejects_spelling_and_names_slip(language, expected, typed, slip):
    answer = parse_answer(expected, language)
    assert not answer.accepts_text(typed)
    assert answer.find_slip(typed) == slip


@pytest.mark.parametrize(
    ("language", "native_language", "expected", "typed"),
    [("tr", "en", "I", "i"), ("pt", "en", "a dog", "dog"), ("en", "de", "der Hund", "Hund")],
)
def test_expected_answer_uses_native_rules_when_it_is_a_meaning(language, native_language, expected, typed):
    assert parse_answer(expected, language, native_language).accepts_text(typed)


@pytest.mark.parametrize(
    ("prompt", "expected", "typed", "is_accepted"),
    [("ka (hiragana)", "か", "ka", False), ("か", "ka", "か", False), ("sushi", "すし", "sushi", True)],
)
def test_expected_answer_rejects_copied_prompt_unless_loanword(prompt, expected, typed, is_accepted):
    assert parse_answer(expected, "ja", prompt=prompt).accepts_text(typed) == is_accepted


@pytest.mark.parametrize(
    ("prompt", "other_prompt", "expected"),
    [
        ("car", "Car, automobile", True),
        ("car, automobile", "car", True),
        ("to be", "to be (state)", True),
        ("to be (state)", "to be", False),
        ("to be (identity)", "to be (state)", False),
        ("time, weather", "time, hour", False),
    ],
)
def test_is_same_prompt_is_false_when_prompt_distinguishes_cards(prompt, other_prompt, expected):
    assert is_same_prompt(prompt, other_prompt) == expected


@given(st.sampled_from(["ja", "zh", "ru", "tr", "es"]), st.text("anouv:1350 /(),'-ōかーё́", min_size=1))
def test_expected_answer_accepts_own_text_in_any_language(language, text):
    answer = parse_answer(f"{text}a", language)
    answer.find_slip(text)
    assert answer.accepts_text(f"{text}a")
