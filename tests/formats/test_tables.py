"""Reading of delimited text: detection of separators, headers and columns."""

import pytest

from tests.support.note_files import read_front_answer_pairs, read_test_bundle, render_bundle_cards

EXPECTED_PAIRS = [("el perro", "dog, hound"), ("el año", "year"), ("la casa", "house")]
TSV = "el perro\tdog, hound\nel año\tyear\nla casa\thouse\n"
CSV = 'el perro,"dog, hound"\nel año,year\nla casa,house\n'

TEXT_BY_LAYOUT = {
    "tabs": TSV,
    "commas": CSV,
    "semicolons": TSV.replace("\t", ";"),
    "pipes": TSV.replace("\t", " | "),
    "dashes": TSV.replace("\t", " - "),
    "long dashes": TSV.replace("\t", " – "),
    "equals signs": TSV.replace("\t", " = "),
    "colons": TSV.replace("\t", ": "),
    "Quizlet with a custom separator": TSV.replace("\t", "@@"),
    "Quizlet with commas": TSV.replace("\t", ","),
    "Quizlet on one line": TSV.replace("\n", ";"),
    "Quizlet with commas on one line": TSV.replace("\n", ";").replace("\t", ","),
    "Quizlet with two custom separators": TSV.replace("\n", "###").replace("\t", " - "),
    "blank lines between": TSV.replace("\n", "\n\n"),
    "spaces after commas": CSV.replace(",y", ", y").replace(',"', ', "').replace("a,h", "a, h"),
    "Windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "Excel's sep line": "sep=;\n" + TSV.replace("\t", ";"),
    "padded rows": CSV.replace("\n", ",,\n") + ",,,\n",
    "a header": "Front,Back\n" + CSV,
    "a header of languages": "Español;Inglés\n" + TSV.replace("\t", ";"),
    "a header with an unknown language": "Asturianu,English\n" + CSV,
    "a header of sentences": "Sentence,Translation\n" + CSV,
    "a header of codes": "es,en\n" + CSV,
    "a title": "Lesson 3\n\nword,meaning\n" + CSV,
    "a title and no header": "My Spanish words\n" + CSV,
    "metadata above the header": "Exported,2026-01-05\n\nTerm,Definition\n" + CSV,
    "two header rows": "Lesson,\nSpanish,English\n" + CSV,
    "a repeated header": "front,back\n" + CSV.replace("el año", "front,back\nel año"),
    "comments": "# lesson 3, part 1\n" + CSV.replace("el año", "// nouns\nel año"),
    "a horizontal rule": "front,back\n-----,-----\n" + CSV,
    "numbered rows": "".join(f"{number}\t{row}\n" for number, row in enumerate(TSV.splitlines(), 1)),
    "an id and the sides swapped": "ID\tMeaning\tWord\n"
    + "".join(f"w{number}\t{back}\t{front}\n" for number, (front, back) in enumerate(EXPECTED_PAIRS)),
    "an example before the meaning": "".join(
        f"{front}\tAquí está {front}.\t{back}\n" for front, back in EXPECTED_PAIRS
    ),
    "an empty first column": "".join(f"\t{row}\n" for row in TSV.splitlines()),
    "Anki's text": "#separator:Pipe\n#html:false\n" + TSV.replace("\t", "|"),
    "a Markdown table": "| Spanish | English |\n|---|---|\n"
    + "".join(f"| {front} | {back} |\n" for front, back in EXPECTED_PAIRS),
    "a list with bullets": "".join(f"- {front} = {back}\n" for front, back in EXPECTED_PAIRS),
    "a phone's list": "".join(f"\t•\t{front} - {back}\n" for front, back in EXPECTED_PAIRS),
    "a checklist": "".join(f"- [ ] {front}: {back}\n" for front, back in EXPECTED_PAIRS),
    "mixed dashes": "el perro – dog, hound\nel año- year\nla casa — house\n",
    "Anki's text after a comment": "# mine\n#by:me\n#separator:pipe\n#guid column:1\n"
    + "".join(f"x{front[-2:]}|{front}|{back}\n" for front, back in EXPECTED_PAIRS),
    "two lines a card": "".join(f"{front}\n{back}\n\n" for front, back in EXPECTED_PAIRS),
    "a translator's phrasebook": "".join(
        f"Spanish\tEnglish\t{front}\t{back}\n" for front, back in EXPECTED_PAIRS
    ),
    "an id and unknown names": "id,Foo,Bar\n"
    + "".join(f'{number},{front},"{back}"\n' for number, (front, back) in enumerate(EXPECTED_PAIRS)),
    "aligned with spaces": "".join(f"{front:14}{back}\n" for front, back in EXPECTED_PAIRS),
    "aligned with tabs": "el perro\tdog, hound\nel año\t\tyear\nla casa\t\t\thouse\n",
}


@pytest.mark.parametrize("text", TEXT_BY_LAYOUT.values(), ids=TEXT_BY_LAYOUT)
def test_reader_returns_same_cards_for_every_layout(text):
    assert read_front_answer_pairs(text) == EXPECTED_PAIRS


@pytest.mark.parametrize(
    "rows",
    [
        [("Wort", "word"), ("Haus", "house"), ("Hund", "dog")],
        [("word0", "meaning0"), ("word1", "meaning1"), ("word2", "meaning2")],
        [("hot", "cold"), ("front", "back"), ("question", "answer")],
        [("1", "uno"), ("2", "dos"), ("3", "tres")],
        [("eins", "1"), ("zwei", "2"), ("drei", "3")],
        [("#", "hash sign"), ("#tbt", "throwback Thursday"), ("-ar", "a verb ending")],
        [("a < b", "less"), ("<b>", "bold"), ("[bold]x[/]", "AT&T"), ("two  spaces", "x")],
        [("no", "not"), ("notes", "Notizen"), ("sí", "yes")],
        [("banco", "bank"), ("banco", "bench"), ("gato", "cat"), ("gato", "jack")],
        [("Hund", "der"), ("Baum", "der"), ("Tür", "die"), ("Frau", "die")],
        [("1", "uno"), ("1", "una"), ("2", "dos")],
        [("hola", "hello")],
        [("-ar", "first"), ("-er", "second")],
    ],
)
def test_rows_are_cards_when_they_resemble_headers_or_markup(rows):
    assert read_front_answer_pairs("".join(f"{front},{back}\n" for front, back in rows)) == rows


def test_header_like_row_is_card_when_below_header():
    assert read_front_answer_pairs("front,back\nquestion,answer\nword0,meaning of word0\n")[0] == (
        "question",
        "answer",
    )


def test_other_columns_become_extras_or_metadata():
    bundle = read_test_bundle(
        "id,kanji,reading,English,tags,deck\n7,猫,ねこ,cat,pet n5,A::B\n8,,これ,this,,A\n"
    )
    assert [(card.front.text, card.back.text) for card in render_bundle_cards(bundle)] == [
        ("猫", "cat\nねこ"),
        ("これ", "this"),
    ]
    assert bundle.notes[0].tags == "pet n5"
    assert bundle.cards[0].deck_name == "A::B"


def test_control_characters_are_removed_from_metadata():
    bundle = read_test_bundle("front,back,tags,x\x9b\x1by\na,b,\x1b[1m,c\n")
    assert bundle.notes[0].tags == "␛[1m"
    assert bundle.table_layout.columns[-1] == "x y"


def test_column_mapping_skips_unnamed_category():
    rows = "Unit A,dog,noun,perro\nUnit A,run,verb,correr\nUnit B,cat,noun,gato\nUnit B,eat,verb,comer\n"
    assert read_front_answer_pairs(rows)[0] == ("dog", "perro")


def test_column_mapping_skips_unnamed_reading():
    assert read_front_answer_pairs("我\two3\tI; me\n你\tni3\tyou\n") == [("我", "I; me"), ("你", "you")]


def test_quotes_are_text_unless_enclosing_whole_cell():
    text = '"Hi" he said\tgreeting\n"open\tquote\n"a ""b""\nc"\tproper\n'
    assert read_front_answer_pairs(text) == [
        ('"Hi" he said', "greeting"),
        ('"open', "quote"),
        ('a "b"\nc', "proper"),
    ]


def test_stray_quotes_produce_notice_when_spanning_rows():
    bundle = read_test_bundle('a,"one\nb,two\nc,three"\nd,four\n')
    assert "line 1" in str(bundle.notices[0])


def test_skipped_rows_are_reported_with_line_numbers():
    bundle = read_test_bundle("Title\nfront,back\nuno,one\n\ndos,\n,three\nuno,one\n")
    assert list(map(str, bundle.skipped_notices)) == [
        "line 1: is a title: Title",
        "line 5: has no back: dos",
        "line 6: has no front: three",
    ]
    assert [notice.line for notice in bundle.notices] == [7]


@pytest.mark.parametrize("bullet", ["• ", "•\t"])
def test_bullets_are_kept_inside_quoted_cell(bullet):
    uses = "uses:" + "".join(f"\n{bullet}{use}" for use in "abcd")
    assert read_front_answer_pairs(f'front,back\nser,"{uses}"\n', separator="comma") == [("ser", uses)]


def test_quizlet_definition_spans_lines():
    text = "perro\tdog\nan animal\n\ngato\tcat\nanother animal\n\ncasa\thouse\n"
    assert read_front_answer_pairs(text) == [
        ("perro", "dog\nan animal"),
        ("gato", "cat\nanother animal"),
        ("casa", "house"),
    ]


def test_cells_keep_html_and_cloze_markup():
    first, second, third = render_bundle_cards(
        read_test_bundle("<b>a</b>[sound:a.mp3]\tb<br>c\n{{c1::Ich}} {{c2::bin}}\t\n")
    )
    assert (first.front.text, first.front.sounds, first.back.text) == ("a", ("a.mp3",), "b\nc")
    assert (second.front.text, third.answer) == ("[...] bin", "bin")


def test_anki_directives_set_note_metadata():
    bundle = read_test_bundle(
        "#separator:tab\n#html:true\n#tags:all\n#guid column:1\n#notetype column:2\n#deck column:3\n"
        "g1\tBasic (and reversed card)\tA::B\tuno\t<i>one</i>\n# a comment\ng2\tCloze\tA\t{{c1::dos}} gatos\n"
    )
    assert [(card.front.text, card.answer) for card in render_bundle_cards(bundle)] == [
        ("uno", "one"),
        ("one", "uno"),
        ("[...] gatos", "dos"),
    ]
    assert [(note.guid, note.tags) for note in bundle.notes] == [("g1", "all"), ("g2", "all")]
    assert [card.deck_name for card in bundle.cards] == ["A::B", "A::B", "A"]


def test_anki_text_has_no_header_with_html_directive():
    assert read_front_answer_pairs("#separator:tab\n#html:true\nquestion\tanswer\nuno\tone\n")[0] == (
        "question",
        "answer",
    )


def test_anki_optional_reverse_field_adds_reverse_card():
    text = "#notetype:Basic (optional reversed card)\n#tags column:1\nt\tuno\tone\ty\nt\tdos\ttwo\t\n"
    assert [(card.front.text, card.back.text) for card in render_bundle_cards(read_test_bundle(text))] == [
        ("uno", "one"),
        ("one", "uno"),
        ("dos", "two"),
    ]


def test_both_ways_column_adds_reverse_card_when_true():
    assert read_front_answer_pairs("front,back,both ways\na,b,FALSE\nc,d,TRUE\n") == [
        ("a", "b"),
        ("c", "d"),
        ("d", "c"),
    ]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("uno dos;x\n", {"separator": "space"}, [("uno", "dos;x")]),
        ("a,b,c\nd,e,f\n", {"front": "3", "back": "1"}, [("c", "a"), ("f", "d")]),
        ("Foo,Bar\nd,e\n", {"front": "bar"}, [("e", "d")]),
        ("Foo,Bar\nd,e\n", {"header": True}, [("d", "e")]),
        ("front,back\nd,e\n", {"header": False}, [("front", "back"), ("d", "e")]),
        ("a/b\nc&d/e", {"separator": "/", "row_separator": "&"}, [("a", "b\nc"), ("d", "e")]),
        ("ä,b".encode("cp850"), {"encoding": "cp850"}, [("ä", "b")]),
    ],
)
def test_options_override_detection(source, options, expected):
    assert read_front_answer_pairs(source, **options) == expected


def test_cell_is_read_when_longer_than_default_csv_limit():
    back = "word " * 30_000 + "end"
    assert read_test_bundle(f'uno,"{back}"\n', separator="comma").notes[0].fields.endswith(back)
