"""Which words of a text become notes, and with which lemma, meaning and sentence."""

import pytest

from flashmt.mining.examples import format_example
from tests.support.books import add_dictionary
from tests.support.dictionaries import write_yomitan

pytestmark = pytest.mark.slow  # Each process loads the lemmatizer's table of each language.


@pytest.mark.parametrize(
    ("text", "expected_lemmas"),
    [
        ("Essen sie heute? Sie essen nicht.", {"essen", "sie", "heute", "nicht"}),
        ("Hier ist das Essen.", {"hier", "sein", "der", "Essen"}),
        ("Hunde schlafen.", {"Hund", "schlafen"}),
        ("Anna sieht Frau Koch. Koch schläft.", {"sehen", "Frau", "schlafen"}),
        ("Der Koch schläft.", {"der", "Koch", "schlafen"}),
        ("Er steht früh auf.", {"er", "aufstehen", "früh"}),
        ("Er steht auf der Truhe.", {"er", "stehen", "auf", "der", "Truhe"}),
        ("Er steht, traurig, auf und schläft.", {"er", "aufstehen", "traurig", "und", "schlafen"}),
        ("Er stand früh auf.", {"er", "aufstehen", "früh"}),
        ("Sie hereinkamen.", {"sie", "hereinkommen"}),
        ("Im Garten schläft er.", {"in", "Garten", "schlafen", "er"}),
        ("Die Thür.", {"der", "Tür"}),
        ("Er ist gezwungen.", {"er", "sein", "zwingen"}),
        ("XIV\n\nDER KOCH\n\nEr schläft 1915 3x.", {"er", "schlafen"}),
        ("ER SCHLÄFT NICHT.", {"er", "schlafen", "nicht"}),
        ("Er schläft. Not the Hand of an old man in the world.", {"er", "schlafen"}),
    ],
)
def test_mining_finds_the_lemmas_that_are_meant(preview_words, text, expected_lemmas):
    assert preview_words(text).keys() == expected_lemmas


def test_inflected_forms_are_one_word_with_its_article(preview_words):
    word = preview_words("Der Hund sieht die Hunde in dem Garten des Hundes.")["Hund"]

    assert (word.front, word.meaning, word.occurrences) == ("der Hund", "dog", 3)


@pytest.mark.parametrize(("article", "expected"), [("eine", "die Leiter"), ("einen", "der Leiter")])
def test_article_decides_between_genders(preview_words, article, expected):
    assert preview_words(f"Er sieht {article} Leiter.")["Leiter"].front == expected


def test_separated_particle_is_marked_with_its_verb(preview_words):
    assert preview_words("Er steht früh auf.")["aufstehen"].example == "Er <b>steht</b> früh <b>auf</b>."


@pytest.mark.parametrize(
    ("text", "lemma", "expected_start"),
    [
        ("Er erinnert sich nicht.", "erinnern", "to remember"),
        ("Ich erinnere mich nicht.", "erinnern", "to remember"),
        ("Er erinnert die Frau.", "erinnern", "to remind"),
        ("Sie sieht ein Schloss.", "Schloss", "castle"),
        ("Sie sieht das Schloss mit dem Schlüssel.", "Schloss", "lock"),
    ],
)
def test_sense_that_fits_the_sentence_comes_first(preview_words, text, lemma, expected_start):
    assert preview_words(text)[lemma].meaning.startswith(expected_start)


def test_derived_adverb_has_the_meaning_of_its_adjective(preview_words):
    assert preview_words("Er ist traurig.")["traurig"].meaning == "sad"


def test_compound_that_the_dictionary_lacks_is_reported(mine_text):
    assert mine_text("Anna sieht die Gartentür.").preview.missing_words == {"Gartentür": 1}


def test_example_is_the_sentence_with_the_likeliest_words(preview_words):
    words = preview_words("Der Hund schmiegt morsche Truhen. Der Hund ist heute nicht hier. Hund!")

    assert words["Hund"].example == "Der <b>Hund</b> ist heute nicht hier."


@pytest.mark.parametrize(
    ("language", "dictionary", "text", "expected_counts"),
    [
        (
            "es",
            "detener verb to_stop; cuenta feminine bill; contar verb to_count; casa feminine house; "
            "casar verb to_marry; rosa feminine rose",
            "Detúvose Rosa en la casa. Rosa se casa y mira las casas.",
            {"detener": 1, "casa": 2, "casar": 1},
        ),
        (
            "fr",
            "homme masculine man; dire verb to_say; porte feminine door; porter verb to_carry",
            "L’homme ouvre la porte. Je porte tout, dit-il.",
            {"homme": 1, "porte": 1, "porter": 1, "dire": 1},
        ),
        (
            "ru",
            "книга feminine book; вера feminine faith; читать verb to_read",
            "Вера читает кни́ги. Это была Вера.",
            {"книга": 1, "читать": 1},
        ),
        (
            "ja",
            "猫 noun cat; 食べる verb to_eat; 魚 noun fish",
            "太郎の猫は魚を食べました。猫だ。",
            {"猫": 2, "魚": 1, "食べる": 1},
        ),
        ("zh", "学习 verb to_study; 朋友 noun friend", "我的朋友在学习。", {"学习": 1, "朋友": 1}),
    ],
    ids=lambda value: value if len(value) == 2 and isinstance(value, str) else "",
)
def test_mining_handles_other_languages(
    collection, preview_words, language, dictionary, text, expected_counts
):
    add_dictionary(collection, language, dictionary)

    words = preview_words(text, language=language)

    assert {lemma: word.occurrences for lemma, word in words.items()} == expected_counts


def test_long_sentence_is_cut_at_clauses_around_the_word():
    text = "Es war spät, " * 30 + "und der Hund schlief; " + "es war still, " * 30 + "so war es."
    start = text.index("Hund")

    example = format_example(text, [(start, start + 4)])

    assert example.startswith("… Es war spät, ")
    assert example.endswith("und der <b>Hund</b> schlief …")
    assert len(example) < 240


def test_japanese_homograph_is_chosen_by_its_reading(collection, preview_words, tmp_path):
    pytest.importorskip("sudachipy")
    terms = [
        ["本", reading, "n", "", 0, [gloss], 1, ""]
        for reading, gloss in [("もと", "origin"), ("ほん", "book")]
    ]
    path = write_yomitan(tmp_path / "terms.zip", terms, sourceLanguage="ja", targetLanguage="en")
    collection.dictionaries.add(path)

    assert preview_words("本を読みます。", language="ja")["本"].meaning == "book"
