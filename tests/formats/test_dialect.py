"""Choice between the possible readings of a text, and rejection of texts that are not word lists."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_front_answer_pairs, read_test_bundle

SENTENCE_PAIRS = [
    ("Cuando llegué a casa ayer ya estaba muy oscuro.", "When I got home yesterday it was already dark."),
    ("¿Puedes decirme dónde está la estación de tren?", "Can you tell me where the train station is?"),
    ("No sé si mañana tendré tiempo para ir contigo.", "I do not know if I will have time to go with you."),
]
WRAPPED_PROSE = """\
The harbour was quiet that morning, and the boats lay still
against the wall. Nobody had come down, not even the baker,
who usually opened early. She walked to the end, turned, and
looked back at the town, which seemed smaller than before.
"""
NON_WORD_LISTS = {
    "wrapped prose": (WRAPPED_PROSE, "prose"),
    "one paragraph": (WRAPPED_PROSE.replace("\n", " "), "prose"),
    "paragraphs": ("\n\n".join([WRAPPED_PROSE.replace("\n", " ")] * 3), "prose"),
    "one comma in each sentence": (
        "Yesterday, it rained.\nToday, the sun is out.\nLater, we swim.\n",
        "prose",
    ),
    "Chinese prose": (
        "今天天气很好，我们去公园散步。\n他买了一本书，然后回家了。\n雨停了，孩子们出来玩。\n",
        "prose",
    ),
    "SubRip": ("1\n00:00:01,000 --> 00:00:02,000\nOui, merci.\n", "subtitles"),
    "WebVTT": ("WEBVTT\n\n00:01.000 --> 00:02.000\nOui, merci.\n", "subtitles"),
    "SubStation": ("[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,Oui\n", "subtitles"),
    "lyrics": ("[00:12.00]la la, la\n[00:15.30]da da, da\n", "subtitles"),
    "nested YAML": ("Food:\n- Fruit:\n  - pear: [Birne | Birnen]\n  - fig: [Feige | Feigen]\n", "YAML"),
    "YAML records": ("- front: uno\n  back: one\n- front: dos\n  back: two\n", "YAML"),
    "YAML settings": ("server:\n  host: localhost\n  port: 80\nretries: 3\n", "YAML"),
    "INI": (
        "[server]\nhost = example.org\nport = 80\n\n[log]\nlevel = debug\nto_file = yes\n",
        "configuration",
    ),
    "transcript": ("Ana: hola\nLuis: buenas\nAna: qué tal\nLuis: bien\n", "transcript"),
    "CSS": ("p {\n  color: red;\n  top: 0;\n  left: 0;\n  width: 1px;\n}\n", "source code"),
    "JSON object": ('{\n  "perro": "dog",\n  "gato": "cat"\n}\n', "JSON"),
    "JSON numbers": ("[[1, 2],\n [3, 4]]\n", "JSON"),
    "Python": ("import os\n\ndef add(a, b):\n    total = sum([a, b])\n    return total\n", "source code"),
    "JavaScript": ("const a = 1;\nfunction f(x, y) {\n  log(x, y);\n}\n", "source code"),
    "application log": (
        "2026-01-05 10:00:01,120 INFO started\n2026-01-05 10:00:02,004 ERROR failed\n",
        "log",
    ),
    "system log": ("Jan  5 10:00:01 host cron[1]: started\nJan  5 10:00:02 host sshd[2]: closed\n", "log"),
    "access log": ('192.0.2.1 - - [05/Jan/2026:10:00:01 +0000] "GET /" 200 5\n' * 2, "log"),
}


@pytest.mark.parametrize(
    "rows",
    [
        [("el reloj", "clock"), ("son las 9:15", "it is quarter past nine")],
        [("1:2", "one to two"), ("3:4", "three to four")],
        [("ojo: falso amigo", "beware"), ("nota: formal", "note"), ("p. ej.: así", "e.g.")],
        [("km/h", "speed"), ("y/o", "and/or")],
        [("e-mail", "correo"), ("well-known", "conocido")],
        [("9:15", "quarter past nine")],
    ],
)
@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_standard_separator_takes_precedence_over_punctuation(rows, separator):
    assert read_front_answer_pairs("".join(separator.join(row) + "\n" for row in rows)) == rows


def test_comma_takes_precedence_over_colon_with_csv_suffix(tmp_path):
    (path := tmp_path / "words.csv").write_text("ojo: falso, beware\nnota: formal, note\n")
    assert read_front_answer_pairs(path) == [("ojo: falso", "beware"), ("nota: formal", "note")]


@pytest.mark.parametrize(
    "text",
    [
        "uno,one\n<i>dos</i>,two\n",
        "<b>uno</b>,<i>one</i>\n<b>dos</b>,<i>two</i>\n",
        "uno&nbsp;,one\ndos&nbsp;,two\n",
        '<span style="color: red">uno</span>: one\n<span style="color: red">dos</span>: two\n',
        '<span style="color:red;top:0">uno</span>;one\ndos;two\n',
        '<font color="rgb(1,2,3)">uno</font>,one\ndos,two\n',
    ],
)
def test_row_is_not_split_inside_markup(text):
    assert read_front_answer_pairs(text) == [("uno", "one"), ("dos", "two")]


def test_reader_requests_separator_when_two_split_equally_well():
    with pytest.raises(FlashmtError, match="--separator semicolon or --separator comma"):
        read_test_bundle("perro,dog;hound\ngato,cat;kitty\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("perro;dog, hound\ngato;cat, kitty\n", ("perro", "dog, hound")),
        ("perro,dog; hound\ngato,cat; kitty\n", ("perro", "dog; hound")),
        ("anderthalb;1,5\nein halb;0,5\n", ("anderthalb", "1,5")),
        ("perro: dog, hound\ngato: cat, kitty\n", ("perro", "dog, hound")),
        ("perro\tdog,hound\ngato\tcat,kitty\n", ("perro", "dog,hound")),
    ],
)
def test_punctuation_does_not_make_separator_ambiguous(text, expected):
    assert read_front_answer_pairs(text)[0] == expected


@pytest.mark.parametrize(("text", "cause"), NON_WORD_LISTS.values(), ids=NON_WORD_LISTS)
def test_reader_names_cause_and_option_when_text_is_not_word_list(text, cause):
    with pytest.raises(FlashmtError, match=f"The file is [^.]*{cause}.*--separator"):
        read_test_bundle(text)


def test_separator_option_overrides_document_type():
    assert len(read_front_answer_pairs(WRAPPED_PROSE, separator="comma")) == 4


@pytest.mark.parametrize("separator", ["\t", ",", ", ", ";", "; ", " - ", " = ", ": ", " | ", "   "])
def test_sentence_pairs_are_word_list(separator):
    text = "".join(separator.join(pair) + "\n" for pair in SENTENCE_PAIRS)
    assert read_front_answer_pairs(text) == SENTENCE_PAIRS


@pytest.mark.parametrize(
    ("text", "card_count"),
    [
        ("Osmosis: the movement of water through a membrane, down a gradient.\nIon: a charged atom.\n", 2),
        ("osmosis, the movement of water through a membrane down a gradient.\nion, a charged atom.\n", 2),
        ("Animals:\n  perro: dog\n  gato: cat\nFood:\n  pan: bread\n  sal: salt\n", 4),
        ("Words\nsol - sun\nmar - sea\nAnimals\nvaca - cow\nFood\npan - bread\n", 4),
        ("sol,sun\nmar,sea\nTotal: 2\n", 2),
        ("ser,to be\n- identity\n- origin\nestar,to be\n- place\n", 2),
        ("banco: bank\nbanco: bench\ngato: cat\ngato: jack\n", 4),
        ("return - volver\nimport - importar\npass - pasar\nend - fin\n", 4),
        ("len(x),the length\nprint(x),writes x\nabs(x),the magnitude\n", 3),
        ("perro(m),dog(s)\ncasa(f),house(s)\n", 2),
        ('loop,"for x in y:\n    print(x)\n    log(x)"\nbranch,"if x:\n    pass\nelse:\n    pass"\n', 2),
        ("2026-01-05 10:00:01,perro,dog\n2026-01-05 10:00:09,gato,cat\n", 2),
        ("今天天气很好。，The weather is nice today.\n我们去公园散步吧。，Let us walk in the park.\n", 2),
        ("ser\tto be\nEx: soy yo\nNote: irregular\nir\tto go\nEx: voy ya\nNote: irregular\n", 2),
    ],
)
def test_word_list_is_accepted_when_it_resembles_other_document(text, card_count):
    assert len(read_test_bundle(text).cards) == card_count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "sol - sun\nmar\xa0-\xa0sea\nluz\u202f-\u202flight\n",
            [("sol", "sun"), ("mar", "sea"), ("luz", "light")],
        ),
        ("sol = sun\nmar=sea\nluz = light\n", [("sol", "sun"), ("mar", "sea"), ("luz", "light")]),
        (
            "sun    太阳\nice cream n. 冰淇淋\nsea  海\n",
            [("sun", "太阳"), ("ice cream", "n. 冰淇淋"), ("sea", "海")],
        ),
        ("猫 cat\n犬 dog\n海 the sea\n", [("猫", "cat"), ("犬", "dog"), ("海", "the sea")]),
    ],
)
def test_rows_are_split_when_spacing_varies(text, expected):
    assert read_front_answer_pairs(text) == expected


def test_word_list_with_sections_is_not_a_configuration_file():
    text = "[Animals]\nperro = dog\ngato = cat\n[Numbers]\nuno = 1\ndos = two\n"
    assert ("perro", "dog") in read_front_answer_pairs(text)
