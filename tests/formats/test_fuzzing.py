"""Every input produces either cards or a `FlashmtError`. FUZZ_ROUNDS scales the number of inputs."""

import io
import os
import random
import zipfile

import pytest

from flashmt.errors import FlashmtError
from flashmt.rendering.notetype import CardTemplate, NoteType
from flashmt.rendering.renderer import render_card
from flashmt.text import escape_control_characters

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "100"))
TEXT_FRAGMENTS = [
    *"\n\n\n\t\t,,;|:\" #'-=[]\\<>&?`*\0\x1b\x1f\ré猫ש",
    *(
        "front",
        "back",
        "id",
        "tags",
        "deck",
        "guid",
        "both ways",
        "word",
        "12",
        "²",
        "::",
        ":::",
        "==",
        "@@",
        "\n\n",
    ),
    *(
        "\nQ: ",
        "\nA: ",
        "\nC: ",
        "\n?\n",
        "---\n",
        "```",
        "|---|---|\n",
        "> a: b",
        "![](a.png)",
        "#flashcards/a",
    ),
    *("<!--SR:!2026-02-01,3,250-->", "<!--SR:!9999-12-31,99999,1-->", "<!-- deck: ", " -->", "{{c1::", "}}"),
    *(
        "#separator:",
        "#html:true\n",
        "#columns:",
        "#tags column:2\n",
        "#notetype column:1\n",
        "#deck column:9\n",
        "sep=",
    ),
]
HTML_FRAGMENTS = [
    *'<>{}[] &;:"\n\0\x1b\x9bé猫',
    *(
        "{{A}}",
        "{{B}}",
        "{{#A}}",
        "{{^B}}",
        "{{/A}}",
        "{{/B}}",
        "{{FrontSide}}",
        "{{c1::",
        "{{c2,1::",
        "::",
        "}}",
        "{{",
    ),
    *(
        f"{{{{{name}:A}}}}"
        for name in ("cloze", "hint", "type", "type:cloze", "furigana", "tts x", "cloze-only", "")
    ),
    *(
        f"<{slash}{tag}>"
        for slash in ("", "/")
        for tag in [
            "table",
            "tr",
            "td",
            "ul",
            "li",
            "pre",
            "ruby",
            "rt",
            "details",
            "summary",
            "script",
            "style",
            "b",
        ]
    ),
    *(
        "<br>",
        "<hr id=answer>",
        "<img src>",
        "<i style='color:",
        "rgb(",
        "'>",
        "[sound:",
        "&#27;",
        "<!--",
        "[anki:tts]",
    ),
    *(".a", "{display:none}", "{color:red}", "<div class=a>", "<font color=#1>", ":not(", "@media"),
]


def generate_random_text(rng, fragments, max_fragment_count):
    return "".join(rng.choices(fragments, k=rng.randint(0, max_fragment_count)))


def corrupt_bytes(rng, data):
    """Return `data` with up to four nonzero bytes replaced by random values."""
    data = bytearray(data)
    nonzero_indices = [index for index in rng.choices(range(len(data)), k=200) if data[index]]
    for index in nonzero_indices[: rng.randint(1, 4)]:
        data[index] = rng.randrange(256)
    return bytes(data)


def corrupt_archive_member(rng, members, corrupt_name):
    """Return a valid zip archive of `members` in which the member `corrupt_name` is corrupted."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, corrupt_bytes(rng, data) if name == corrupt_name else data)
    return file.getvalue()


def assert_no_control_characters(card):
    for side in card.front, card.back:
        text = (
            side.text + side.to_rich_text(show_hints=True).plain + card.answer + (card.fallback_reason or "")
        )
        assert text == escape_control_characters(text)


def try_import(collection, learner, data):
    """Import `data` as a dry run, check the preview, and return whether the input was accepted."""
    try:
        (summary,) = collection.import_files([io.BytesIO(data)], history_for=learner, dry_run=True)
    except FlashmtError:
        return False
    assert summary.cards
    for preview in summary.preview_cards:
        assert_no_control_characters(preview.rendered_card)
    return True


@pytest.mark.slow
def test_import_accepts_or_rejects_random_text(collection, learner):
    rng = random.Random(1)
    input_count = 3 * ROUND_COUNT
    accepted_count = sum(
        try_import(collection, learner, generate_random_text(rng, TEXT_FRAGMENTS, 40).encode())
        for _ in range(input_count)
    )
    assert accepted_count >= input_count // 4


def test_render_card_escapes_control_characters_for_random_templates():
    rng = random.Random(2)
    for _ in range(10 * ROUND_COUNT):
        front, back, css, *fields = (generate_random_text(rng, HTML_FRAGMENTS, 14) for _ in range(5))
        templates = (CardTemplate("Card", front, back),)
        note_type = NoteType("Type", ("A", "B"), templates, cloze=rng.random() < 0.4, css=css, anki_id=1)
        for ordinal in note_type.list_card_ordinals(fields) or [0]:
            assert_no_control_characters(render_card(note_type, fields, ordinal))


@pytest.mark.parametrize(
    ("legacy", "database_name"),
    [(True, "collection.anki21"), (False, "collection.anki21b")],
)
def test_import_accepts_or_rejects_corrupt_packages(
    collection, learner, create_anki_collection, legacy, database_name
):
    rng = random.Random(3)
    anki = create_anki_collection()
    note = anki.add_note("{{c1::uno}}[sound:a.mp3]", note_type="Cloze", deck="A::B")
    anki.add_revlog_rows(note.card_ids()[0], (1_700_000_000_000, 3, 1, 2500, 4), type=2, queue=2, ivl=3)
    anki.collection.media.write_data("a.mp3", b"sound")
    path = anki.export_package(legacy=legacy)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    accepted_count = 0
    for _ in range(ROUND_COUNT // 2):
        accepted_count += try_import(collection, learner, corrupt_bytes(rng, path.read_bytes()))
        corrupt_name = rng.choice(["meta", "media", *[database_name] * 6])
        accepted_count += try_import(collection, learner, corrupt_archive_member(rng, members, corrupt_name))
    assert accepted_count >= ROUND_COUNT // 4
