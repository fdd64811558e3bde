"""Text exports of LingQ, Pleco, Google Translate, Quizlet and Anki."""

from weakref import ref

import pytest
from anki._backend import RustBackend, Translations
from anki.lang import langs

from flashmt.rendering.fields import split_fields
from tests.support.note_files import read_front_answer_pairs, read_test_bundle


def read_field_values(text):
    """Return the nonempty fields of each note, by name."""
    bundle = read_test_bundle(text)
    names = bundle.note_types[0].fields
    return [
        {name: value for name, value in zip(names, split_fields(note.fields), strict=True) if value}
        for note in bundle.notes
    ]


LINGQ_EXPORT = (
    "term,phrase,tag1,tag2,meaninglanguage1,meaning1,meaninglanguage2,meaning2\n"
    "hus,ett stort hus,Noun,lesson 1,en,house,de,Haus\n"
    "gå,vi ska gå,,,,,en,to walk\n"
    "ny,en ny bil,,,,,,\n"
)


def test_lingq_columns_get_roles():
    assert read_field_values(LINGQ_EXPORT) == [
        {"term": "hus", "meaning": "house", "other meanings": "Haus", "example": "ett stort hus"},
        {"term": "gå", "meaning": "to walk", "example": "vi ska gå"},
    ]


def test_lingq_header_is_found_below_title():
    assert read_field_values("Swedish\n\n" + LINGQ_EXPORT) == read_field_values(LINGQ_EXPORT)


def test_lingq_tag_columns_become_tags():
    assert read_test_bundle(LINGQ_EXPORT).notes[0].tags == "Noun lesson_1"


PLECO_EXPORT = (
    "//Course/Week 1\n"
    "书[書]\tshu1\tnoun 1 book 我有2本书。 Wǒ yǒu 2 běn shū. I have 2 books. "
    "2 letter 家书 jiāshū letter home\n"
    "你好\tni3hao3\thello\ueab1\ueab2hi\ueab3\n"
    "// Extra\n"
    "裏\tli3\tvariant of 裏面 lǐmiàn inside\n"
    "猫[貓]\tmao1\n"
)


def test_pleco_definition_is_split_into_roles():
    assert read_field_values(PLECO_EXPORT) == [
        {
            "word": "书",
            "reading": "shu1",
            "meaning": "1 book 2 letter",
            "traditional": "書",
            "part of speech": "noun",
            "example": "我有2本书。 Wǒ yǒu 2 běn shū. I have 2 books.<br>家书 jiāshū letter home",
        },
        {"word": "你好", "reading": "ni3hao3", "meaning": "hello<br>hi"},
        {"word": "裏", "reading": "li3", "meaning": "variant of 裏面 lǐmiàn inside"},
    ]


def test_pleco_categories_become_decks():
    deck_names = [card.deck_name for card in read_test_bundle(PLECO_EXPORT).cards]
    assert deck_names == ["Course::Week 1", "Course::Week 1", "Extra"]


def test_pleco_reading_does_not_replace_missing_definition():
    assert [notice[:2] for notice in read_test_bundle(PLECO_EXPORT).skipped_notices] == [(6, "has no back")]


@pytest.mark.parametrize(
    "language_pairs",
    [
        ["Spanish,English"],
        ["Spanish,English", "English,Spanish"],
        ["Detect language,Chinese (Simplified)", "Catalan,English"],
        ["Spanisch,Deutsch", "Spanisch,Deutsch", "Baskisch,Deutsch"],
        ["espanja,englanti"] * 4,
    ],
)
def test_phrasebook_languages_are_not_sides(language_pairs):
    pairs = [("sol", "sun"), ("mar", "sea"), ("luz", "light"), ("pan", "bread")][: len(language_pairs)]
    text = "".join(
        f"{names},{front},{back}\n" for names, (front, back) in zip(language_pairs, pairs, strict=True)
    )
    assert read_front_answer_pairs(text) == pairs


@pytest.mark.parametrize(
    "definition",
    [
        "to carry\n1. a load\n2. clothes\n3. time\n4. a person",
        "to carry\nto wear",
        "to carry\n(also clothes)",
        "to carry\nLlevo, como siempre, un abrigo.",
        "carry\nwear\nbring",
    ],
)
def test_quizlet_definition_keeps_all_lines(definition):
    pairs = [("llevar", definition), ("ir", "to go"), ("traer", definition)]
    assert read_front_answer_pairs("".join(f"{front}\t{back}\n" for front, back in pairs)) == pairs


@pytest.mark.parametrize("line", ["el gato", "gato", "Animals", "Lesson 2", "\nmore words"])
def test_line_is_skipped_when_it_does_not_continue_definition(line):
    bundle = read_test_bundle(f"el sol\tsun\nel mar\tsea\n{line}\nla luz\tlight\n")
    assert [notice.text for notice in bundle.skipped_notices] == [line.strip()]


@pytest.mark.parametrize("language", sorted({code for _, code in langs} - {"fa_IR"}))
def test_anki_stock_note_types_are_recognized_in_every_language(language):
    backend = RustBackend(langs=[language.replace("_", "-")])
    translations = Translations(ref(backend))
    rows = [
        f"{translations.notetypes_basic_reversed_name()}\ta\tb\t",
        f"{translations.notetypes_basic_optional_reversed_name()}\tc\td\ty",
        f"{translations.notetypes_basic_optional_reversed_name()}\te\tf\t",
        f"{translations.notetypes_basic_type_answer_name()}\tg\th\t",
    ]
    pairs = read_front_answer_pairs("#separator:tab\n#html:false\n#notetype column:1\n" + "\n".join(rows))
    assert "".join(front for front, _ in pairs) == "abcdeg"


def test_anki_custom_note_type_gets_notice():
    bundle = read_test_bundle("#separator:tab\n#notetype:Inverse functions\nexp\tlog\n")
    assert [notice.text for notice in bundle.notices] == ["Inverse functions"]


def test_anki_tags_are_separated_by_spaces_only():
    assert read_test_bundle("#separator:tab\n#tags column:3\nsol\tsun\tx y,z\n").notes[0].tags == "x y,z"
