"""The search for the other card that a typed text refers to.

A scan of 100,000 notes in SQL is too slow for a key press. So their search text is kept in memory as bytes,
with uniform separators, in which a whole alternative is found by one substring search.
"""

from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.notes import normalize_search_text

_CHUNK_NOTE_COUNT = 500
_MAX_SPELLING_COUNT = 8
_MAX_HIT_COUNT = 500

_NOTE_END = b"\x00"
_ALTERNATIVE_END = b"\x1f"
_SENTENCE_END = b"\x1e"
_ALTERNATIVE_END_CHARACTERS = b"\n,;/()[]"
_ASCII_TRANSLATION = bytes.maketrans(
    _ALTERNATIVE_END_CHARACTERS + b".!?" + b"'\"",
    _ALTERNATIVE_END * len(_ALTERNATIVE_END_CHARACTERS) + _SENTENCE_END * 3 + b"  ",
)
_NON_ASCII_REPLACEMENTS = (
    *((character.encode(), _ALTERNATIVE_END) for character in "、،؛¿¡"),
    *((character.encode(), _SENTENCE_END) for character in "。؟"),
    ("’".encode(), b" "),
)


class _TextChunk(NamedTuple):
    note_ids: array[int]
    text: bytes
    """The notes' normalized search text, each followed by `_NOTE_END`."""


# The last change id, and the chunks. Unlike `Database.memoize`, it is shared by threads and survives answers.
_cache_by_database: WeakKeyDictionary[Database, tuple[int, list[_TextChunk]]] = WeakKeyDictionary()


def ensure_text_chunks(db: Database) -> list[_TextChunk]:
    """Return the search text of all notes, loading it if any content has changed."""
    change_id = db.get_high_water_marks().last_change_id
    cached_change_id, chunks = _cache_by_database.get(db, (None, []))
    if cached_change_id != change_id:
        chunks = []
        with db.transaction(write=False):
            rows = db.execute("SELECT id, CAST(search AS BLOB) FROM note WHERE NOT deleted")
            for batch in batched(rows, _CHUNK_NOTE_COUNT, strict=False):
                text = b"".join([b"\x1f%b\x1f\x00" % search.replace(_NOTE_END, b"") for _, search in batch])
                chunks.append(_TextChunk(array("q", [row[0] for row in batch]), _normalize_separators(text)))
        _cache_by_database[db] = change_id, chunks
    return chunks


def find_notes_by_alternative(db: Database, spellings: Sequence[str]) -> list[int]:
    """Return the notes in which an alternative, or else a sentence, ends with one of `spellings`."""
    return _find_notes(db, spellings, [b" %b" + _ALTERNATIVE_END, b" %b" + _SENTENCE_END])


def find_notes_by_substring(db: Database, spellings: Sequence[str]) -> list[int]:
    """Return the notes that contain one of `spellings`: first as a word, then as a prefix, then anywhere."""
    formats = [b" %b" + _ALTERNATIVE_END, _ALTERNATIVE_END + b" %b", b" %b", b"%b"]
    return _find_notes(db, spellings, formats)


def list_note_cards_in_decks(
    db: Database, note_ids: Sequence[int], deck_ids: Collection[int], card_id: int, limit: int
) -> list[int]:
    """Return at most `limit` cards of `note_ids` in `deck_ids`, except those of the note of `card_id`.

    Those in the deck of `card_id` come first, then the order is that of `note_ids`. Within a note, the card
    with the ordinal of `card_id` is first.
    """
    query = f"""SELECT card.id FROM json_each(?) AS selected CROSS JOIN card ON card.note_id = selected.value
            CROSS JOIN card AS own ON own.id = ?
        WHERE NOT card.deleted AND card.note_id != own.note_id AND card.deck_id IN {ID_LIST}
        ORDER BY card.deck_id != own.deck_id, selected.key, card.ordinal != own.ordinal LIMIT ?"""
    rows = db.fetch_rows(query, encode_json_array(note_ids), card_id, encode_json_array(deck_ids), limit)
    return [other_id for (other_id,) in rows]


def _find_notes(db: Database, spellings: Sequence[str], formats: list[bytes]) -> list[int]:
    """Return the notes that match each of `formats` in turn, by the offset of the match in the note."""
    encoded = (normalize_search_text(text).encode(errors="replace") for text in spellings)
    texts = dict.fromkeys(_normalize_separators(text).strip(b" \x00\x1e\x1f") for text in encoded)
    needle_texts = [*filter(None, texts)][:_MAX_SPELLING_COUNT]
    chunks = ensure_text_chunks(db) if needle_texts else []
    note_ids: list[int] = []
    for needle_format in formats:
        hits = (hit for text in needle_texts for hit in _iter_hits(chunks, needle_format % text))
        note_ids += [note_id for _, note_id in sorted(islice(hits, _MAX_HIT_COUNT))]
        if len(note_ids) >= _MAX_HIT_COUNT:
            break
    return [*dict.fromkeys(note_ids)]


def _iter_hits(chunks: list[_TextChunk], needle: bytes) -> Iterator[tuple[int, int]]:
    """Yield the offset of `needle` in each note that contains it, and the note's id."""
    for note_ids, text in chunks:
        note_index = start = 0
        while (offset := text.find(needle, start)) >= 0:
            note_index += text.count(_NOTE_END, start, offset)
            yield offset - text.rfind(_NOTE_END, 0, offset), note_ids[note_index]
            start = text.index(_NOTE_END, offset)


def _normalize_separators(text: bytes) -> bytes:
    """Return `text` with each separator as a control character, preceded by no space and followed by one."""
    text = text.translate(_ASCII_TRANSLATION)
    for old, new in _NON_ASCII_REPLACEMENTS:
        text = text.replace(old, new)
    for separator in (_ALTERNATIVE_END, _SENTENCE_END):
        text = text.replace(b" " + separator, separator).replace(separator + b" ", separator)
    for separator in (_ALTERNATIVE_END, _SENTENCE_END):
        text = text.replace(separator, separator + b" ")
    return text
