"""Reading text, HTML, EPUB, subtitles and look-up databases."""

import io
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flashmt.errors import FlashmtError
from flashmt.mining.readers import epub, types
from flashmt.mining.readers.reader import read_source_text
from flashmt.mining.readers.types import WordLookup
from tests.support.books import build_encryption_xml, build_epub, write_kindle_database

CHAPTER_PATH = "OPS/text/part 0.xhtml"
BOOK = build_epub("<p>Der Hund schläft.</p>")


def read_paragraphs(content):
    return read_source_text(io.BytesIO(content.encode() if isinstance(content, str) else content)).paragraphs


def test_wrapped_lines_are_joined_but_not_to_a_heading():
    text = (
        "Kapitel\nDer Hund schlief den ganzen Tag im Gar-\nten hinter dem Haus, und niemand sah den\nHund.\n"
    )

    assert read_paragraphs(text) == [
        "Kapitel",
        "Der Hund schlief den ganzen Tag im Garten hinter dem Haus, und niemand sah den Hund.",
    ]


def test_hyphen_at_line_end_stays_between_two_words():
    assert read_paragraphs("Il dit non. Viens, dit-\nil.") == ["Il dit non. Viens, dit-il."]


def test_gutenberg_header_credits_and_licence_are_removed():
    text = (
        "The Project Gutenberg eBook of X\n\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n\n"
        "Produced by volunteers\n\nEr _schlief_--lange.[1]\n\nEnd of Project Gutenberg's X\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK X ***\n\nUpdated editions will replace the previous one."
    )

    assert read_paragraphs(text) == ["Er schlief—lange."]


def test_invisible_characters_and_ligatures_are_normalized():
    assert read_paragraphs("Die ﬂei\xadßige Ba\u0308uerin\u202e.") == ["Die fleißige Bäuerin."]


def test_html_keeps_only_running_text():
    document = (
        '<!DOCTYPE html><meta charset="iso-8859-1"><nav>Start</nav><h1>Tür</h1><script>var a</script>'
        '<p>Der <i>H</i>und\nschläft<sup><a href="#n">1</a></sup> &lt;b&gt;.<p>Ende'
    )

    assert read_paragraphs(document.encode("latin-1")) == ["Tür", "Der Hund schläft <b>.", "Ende"]


def test_epub_is_read_in_spine_order_with_its_title():
    source = read_source_text(io.BytesIO(build_epub("<p>Eins.</p>", "<p><ruby>猫<rt>ねこ</rt></ruby></p>")))

    assert (source.paragraphs, source.title, source.language) == (["Eins.", "猫"], "Ein Buch", "de")


def test_epub_with_obfuscated_fonts_is_read():
    overrides = {"META-INF/encryption.xml": build_encryption_xml("OPS/font.otf")}

    assert read_paragraphs(build_epub("<p>Eins.</p>", overrides=overrides)) == ["Eins."]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"META-INF/encryption.xml": build_encryption_xml("OPS/text/part%200.xhtml")}, "protected by DRM"),
        ({"rights.xml": "<kdrm/>", CHAPTER_PATH: bytes(range(256))}, "protected by DRM"),
        ({CHAPTER_PATH: bytes(range(256))}, "damaged or encrypted"),
        ({CHAPTER_PATH: None}, "part 0.xhtml is missing"),
        ({"OPS/book.opf": "<package"}, "book.opf is not XML"),
        ({"META-INF/container.xml": None}, "not an EPUB"),
        ({CHAPTER_PATH: "<html><img src='page.png'/></html>"}, "has no text"),
    ],
)
def test_unreadable_epub_is_rejected_with_its_cause(overrides, message):
    with pytest.raises(FlashmtError, match=message):
        read_paragraphs(build_epub("<p>Eins.</p>", overrides=overrides))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (BOOK[:-40], "truncated or corrupt"),
        (b"%PDF-1.7", "PDF"),
        (bytes(60) + b"BOOKMOBI", "Kindle book"),
        (b"SQLite format 3\0" + bytes(200), "database is damaged"),
        (b"<html>" + b"<div>" * 6000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_rejected_with_its_cause(content, message):
    with pytest.raises(FlashmtError, match=message):
        read_paragraphs(content)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(index=st.integers(4, len(BOOK) - 1), value=st.integers(0, 255))
def test_corrupt_epub_is_rejected_or_read_whole(index, value):
    try:
        paragraphs = read_paragraphs(BOOK[:index] + bytes([value]) + BOOK[index + 1 :])
    except FlashmtError:
        return
    assert paragraphs == ["Der Hund schläft."]


def test_oversized_text_is_rejected(monkeypatch):
    monkeypatch.setattr(types, "MAX_TEXT_CHARACTERS", 10)

    with pytest.raises(FlashmtError, match="limit is 10"):
        read_paragraphs("Der Hund schläft.")


def test_oversized_epub_is_rejected(monkeypatch):
    monkeypatch.setattr(epub, "MAX_MARKUP_BYTES", 2000)

    with pytest.raises(FlashmtError, match="decompressed text is larger"):
        read_paragraphs(build_epub("a " * 600, "b " * 600))


@pytest.mark.parametrize(
    "text",
    [
        "1\n00:00:01,000 --> 00:00:02,000\n[Musik] <i>Ich weiß,</i>\n\n"
        "2\n00:00:02,100 --> 00:00:03,000\nwo er ist.\n- ANNA: Wo?\n",
        "WEBVTT\n\n00:01.000 --> 00:02.000 align:start\n<v Ben>Ich <00:00:01.500>wei&szlig;,\n\n"
        "NOTE a remark\n\nsecond\n00:02.000 --> 00:03.000\nIch weiß,\nwo er ist.\n- Wo?\n",
        "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        "Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,a remark\n"
        "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{\\i1}Ich weiß,\\Nwo er ist.\n"
        "Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,Wo?\n",
    ],
    ids=["srt", "vtt", "ass"],
)
def test_subtitles_yield_only_speech_in_whole_sentences(text):
    assert read_paragraphs(text) == ["Ich weiß, wo er ist.", "Wo?"]


def test_kindle_database_yields_words_with_their_sentences(tmp_path):
    path = write_kindle_database(tmp_path / "vocab.db", [("Hunde", "Hund", "de", "Die Hunde\nbellen. ")])

    assert read_source_text(path).lookups == [WordLookup("Hunde", "Die Hunde bellen.", "Hund", "de")]


def test_koreader_database_includes_its_write_ahead_log(tmp_path):
    path = tmp_path / "vocabulary_builder.sqlite3"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE vocabulary (word, create_time, prev_context, next_context, highlight);
            INSERT INTO vocabulary VALUES ('Hund', 1, 'Die ', ' bellen.', 'Hunde');
            INSERT INTO vocabulary VALUES ('Tür', 2, NULL, NULL, NULL);""")

        lookups = read_source_text(path).lookups

    assert lookups == [WordLookup("Hunde", "Die Hunde bellen.", "Hund"), WordLookup("Tür", "", "Tür")]
