"""Every nonblank line of a text table is part of a note, is listed as skipped, or is the header."""

import random
import re

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_test_bundle

TEXT_COUNT = 40
# The preamble and the row template of each format. Each "@" becomes a unique word.
FORMATS = {
    "CSV": ("", "@,@"),
    "CSV with a header": ("Title @\nword,meaning,example\n", '@,"@, @",@'),
    "CSV with multi-line cells": ("sep=;\n", '@;"@\n@"'),
    "TSV": ("", "@\t@"),
    "pipes": ("", "@ | @"),
    "dashes": ("", "@ - @"),
    "bullets": ("", "- @: @"),
    "aligned": ("", "@    @"),
    "blank row separator": ("", "@\t@\n@\n"),
    "custom row separator": ("", "@=@;@=@;"),
    "line pairs": ("", "@\n@\n"),
    "Anki": ("#separator:tab\n#html:true\n#tags column:3\n", "@\t@\t@"),
    "flashmt": ('"front","back","deck"\n', '"@","@","@"'),
    "LingQ": ("term,phrase,tag1,meaninglanguage1,meaning1\n", "@,@,@,en,@"),
    "Pleco": ("", "书@[書]\tshu1\tnoun @ 看书 kàn shū @"),
    "Google Translate": ("", "Spanish,English,@,@"),
}
IRREGULAR_LINES = [
    "@",
    "Lesson 1 @",
    "# @",
    "// @",
    "- @",
    "@,",
    ",@",
    "\t@",
    "@\t",
    '@\t"',
    "@ @, @.",
    "-----",
    "",
]


def generate_text(rng, preamble, row_template):
    lines = [row_template] * 10
    for line in rng.choices(IRREGULAR_LINES, k=rng.randint(0, 3)):
        lines.insert(rng.randint(0, len(lines)), line)
    return re.sub(
        "@", lambda _: "zq" + "".join(rng.choices("bcdfghklmnprst", k=7)), preamble + "\n".join(lines)
    )


@pytest.mark.parametrize(("preamble", "row_template"), FORMATS.values(), ids=FORMATS)
def test_every_line_is_in_note_or_skipped(preamble, row_template):
    rng = random.Random(0)
    accepted_count = 0
    for _ in range(TEXT_COUNT):
        text = generate_text(rng, preamble, row_template)
        try:
            bundle = read_test_bundle(text)
        except FlashmtError:
            continue
        accepted_count += 1
        stored_text = "".join(note.fields + note.tags for note in bundle.notes)
        stored_text += "".join(card.deck_name for card in bundle.cards)
        skipped_text = "".join(notice.text for notice in bundle.skipped_notices)
        skipped_line_numbers = {notice.line for notice in bundle.skipped_notices}
        for line_number, line in enumerate(text.split("\n"), 1):
            words = re.findall("zq[a-z]{7}", line) or re.findall("-----", line)
            missing_words = [word for word in words if word not in stored_text + skipped_text]
            assert not missing_words or line_number in skipped_line_numbers, (line_number, text)
    assert accepted_count >= TEXT_COUNT // 4
