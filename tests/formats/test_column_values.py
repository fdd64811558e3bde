"""Unnamed columns that describe the front, and headers in further languages."""

import pytest

from tests.support.note_files import read_front_answer_pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("хлеб,khleb,bread\nрека,reka,river\nгород,gorod,city\n", ("хлеб", "bread")),
        ("학교,hakgyo,school\n친구,chingu,friend\n책,chaek,book\n", ("학교", "school")),
        ("كتاب,kitāb,book\nقلم,qalam,pen\nشمس,shams,sun\n", ("كتاب", "book")),
        ("पानी,paani,water\nकिताब,kitaab,book\nघर,ghar,house\n", ("पानी", "water")),
        ("Baum,m,tree\nTür,f,door\nBuch,n,book\n", ("Baum", "tree")),
        ("sol,noun,sun\nleer,verb,to read\nrojo,adj.,red\n", ("sol", "sun")),
        ("der,Baum,tree\ndie,Tür,door\ndas,Buch,book\n", ("Baum", "tree")),
        ("der Baum,die Bäume,tree\ndie Tür,die Türen,door\ndas Buch,die Bücher,book\n", ("der Baum", "tree")),
    ],
)
def test_descriptive_column_is_not_side(text, expected):
    assert read_front_answer_pairs(text)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("такси,taxi,Taxi\nхлеб,bread,Brot\nрека,river,Fluss\n", ("такси", "taxi")),
        ("casa,casa,house\ngato,gato,cat\nmesa,mesa,table\n", ("casa", "casa")),
        ("Baum,der\nTür,die\nBuch,das\n", ("Baum", "der")),
        ("Baum,Bäume,Der Baum ist alt.\nTür,Türen,Die Tür ist zu.\n", ("Baum", "Bäume")),
        ("#,number sign\n%,per cent\n&,ampersand\n", ("#", "number sign")),
    ],
)
def test_second_column_is_back_without_better_candidate(text, expected):
    assert read_front_answer_pairs(text)[0] == expected


@pytest.mark.parametrize("header", ["słówko,tłumaczenie", "Kelime,Anlam", "slovo,překlad", "الكلمة,المعنى"])
def test_header_in_other_language_is_not_card(header):
    assert read_front_answer_pairs(f"{header}\nsol,sun\nmar,sea\n") == [("sol", "sun"), ("mar", "sea")]


def test_irregular_forms_are_not_the_back_without_header():
    rows = [
        "go,went,gone,ir",
        "be,was,been,ser",
        "see,saw,seen,ver",
        "take,took,taken,tomar",
        "write,wrote,written,escribir",
        "speak,spoke,spoken,hablar",
    ]
    assert read_front_answer_pairs("\n".join(rows))[0] == ("go", "ir")
