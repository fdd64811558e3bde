"""Headers, column roles, and rows that make no card."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_front_answer_pairs, read_test_bundle


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Verb,IPA,English,French\nessen,ˈɛsn̩,to eat,manger\ngehen,ˈɡeːən,to go,aller\n",
            ("essen", "to eat"),
        ),
        ("Noun,Meaning,Phrase\nHund,dog,ein Hund\nHaus,house,ein Haus\n", ("Hund", "dog")),
        ("Topic,German,English\npets,Hund,dog\nhome,Haus,house\n", ("Hund", "dog")),
        ("translation,example,back,front\nIt is sunny.,Hay sol.,sun,sol\n", ("sol", "sun")),
        ("ねこ,猫,cat\nいぬ,犬,dog\n", ("猫", "cat")),
        ("猫 - ねこ - cat\n犬 - いぬ - dog\n", ("猫", "cat")),
        ("Saved\nSpanish,English,sol,sun,\nSpanish,English,mar,sea,\n", ("sol", "sun")),
        ("猫,neko,cat\n学校,gakkou,school\n", ("猫", "cat")),
        ("你好,ni hao,hello\n谢谢,xiexie,thanks\n", ("你好", "hello")),
        ("ship,ʃɪp,barco\nfish,fɪʃ,pez\n", ("ship", "barco")),
        ('"Word\n(単語)","Meaning\n(short)"\nsol,sun\nmar,sea\n', ("sol", "sun")),
        ("Word,Meaning\n単語,意味\nsol,sun\nmar,sea\n", ("sol", "sun")),
        ("Spanish,English\n(singular),(no article)\nsol,sun\nmar,sea\n", ("sol", "sun")),
        ("Deutsch,German\nHund,dog\nHaus,house\n", ("Deutsch", "German")),
        ("anglais,English\nallemand,German\nsuédois,Swedish\nrusse,Russian\n", ("anglais", "English")),
        ("Spanish,English\nespañol,Spanish\ninglés,English\nruso,Russian\n", ("español", "Spanish")),
        ("Spanish - Lesson 3\n\nsol - sun\nmar - sea\n", ("sol", "sun")),
    ],
)
def test_first_card_has_word_and_meaning(text, expected):
    assert read_front_answer_pairs(text)[0] == expected


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",sea,mar,", "has no front"),
        ("mar,,mar,El mar es azul.", "has no back"),
        ("Total,2,,", "is a total"),
        ("Summe:,,,2", "is a total"),
        (",Total,2,", "is a total"),
        ("Lesson 2,,,", "is a title"),
        ("# verbs", "is a comment"),
        ("-----", "is a horizontal rule"),
        ("word,meaning,reading,example", "repeats the header"),
    ],
)
def test_row_is_skipped_with_reason(row, reason):
    bundle = read_test_bundle(f"word,meaning,reading,example\nsol,sun,sol,Hay sol.\n{row}\nluz,light,luθ,\n")
    assert [notice[:2] for notice in bundle.skipped_notices] == [(3, reason)]
    assert len(bundle.cards) == 2


def test_total_is_card_when_back_is_word():
    assert read_front_answer_pairs("sol,sun\ntotal,total\nsuma,sum\n")[1:] == [
        ("total", "total"),
        ("suma", "sum"),
    ]


@pytest.mark.parametrize(
    "text", ["No,Meaning,English\n1,sol,\n2,mar,\n", "front,back,example\nsol,,Hay sol.\nmar,,Veo el mar.\n"]
)
def test_table_is_rejected_when_side_column_is_empty(text):
    with pytest.raises(FlashmtError, match=r"is empty.*--front and --back"):
        read_test_bundle(text)


def test_column_option_matches_decomposed_name():
    assert read_front_answer_pairs("English,Espan\u0303ol\nsun,sol\n", front="Español") == [("sol", "sun")]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_ditto_marks_do_not_merge_rows(separator):
    rows = [("sol", "sun"), ("astro", '"'), ("mar", "sea"), ("océano", '"'), ("luz", "light")]
    assert read_front_answer_pairs("".join(separator.join(row) + "\n" for row in rows)) == rows


def test_unpaired_quotes_do_not_merge_tab_separated_rows():
    rows = [("abrir", '"open'), ("mar", "sea"), ("pulgadas", '5"')]
    assert read_front_answer_pairs("".join("\t".join(row) + "\n" for row in rows)) == rows


@pytest.mark.parametrize("text", ["\ufa46", "an\u0303o", "\u212b", "oui\xa0!"])
def test_cell_is_stored_as_written(text):
    assert read_test_bundle(f"{text},x\ny,z\n").notes[0].fields == f"{text}\x1fx"
