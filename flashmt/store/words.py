"""Notes as words with meanings."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flashmt.bulk import select_integer_columns
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import SOUND_TAG_PATTERN, convert_html_to_text, split_fields
from flashmt.rendering.templates import TemplateError, iter_field_references, parse_template
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.languages import get_deck_languages
from flashmt.store.note_content import get_cached_note_type

_FURIGANA_PATTERN = re.compile(r" ?([\u3005\u3400-\u9fff]+)\[[^\[\]]*\]")


class NoteWord(NamedTuple):
    """A note of a deck that has a language. `word` and `meaning` are the plain text of two fields."""

    note_id: int
    deck_id: int
    word: str
    meaning: str
    language: str
    native_language: str | None


class NoteSides(NamedTuple):
    """The plain text of the main field on each side of a note's first card."""

    note_id: int
    front: str
    back: str


def load_note_words(db: Database, deck_ids: Collection[int]) -> list[NoteWord]:
    """Return the notes directly in those of `deck_ids` that have a language, in new-card order.

    Cloze notes and notes without a word are omitted.
    """
    languages_by_id = get_deck_languages(db)
    note_ids, note_deck_ids = read_note_decks(
        db, [deck_id for deck_id in deck_ids if languages_by_id[deck_id].language]
    )
    deck_id_by_note_id = dict(zip(note_ids.tolist(), note_deck_ids.tolist(), strict=True))
    words = []
    for note_id, front, back in iter_note_sides(db, note_ids.tolist()):
        deck_id = deck_id_by_note_id[note_id]
        language, native_language, word_on_back = languages_by_id[deck_id]
        word, meaning = (back, front) if word_on_back else (front, back)
        if word and language:
            words.append(NoteWord(note_id, deck_id, word, meaning, language, native_language))
    return words


def read_note_decks(db: Database, deck_ids: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the notes directly in `deck_ids`, in new-card order, and the deck id of each."""
    note_ids, card_deck_ids, positions = select_integer_columns(
        db.connection,
        ("note_id", "deck_id", "position"),
        f"card NOT INDEXED WHERE NOT deleted AND deck_id IN {ID_LIST}",
        encode_json_array(deck_ids),
    )
    order = np.argsort(positions, kind="stable")
    indices = order[np.sort(np.unique(note_ids[order], return_index=True)[1])]
    return note_ids[indices], card_deck_ids[indices]


def iter_note_sides(db: Database, note_ids: Sequence[int]) -> Iterator[NoteSides]:
    """Yield the sides of `note_ids` in order, omitting cloze notes and those with fewer than two fields."""
    rows = db.fetch_rows(
        """SELECT note.id, note_type_id, fields FROM json_each(?) AS selected
        JOIN note ON note.id = selected.value ORDER BY selected.key""",
        encode_json_array(note_ids),
    )
    indices_by_type_id = {
        type_id: find_side_field_indices(db, type_id) for type_id in {row[1] for row in rows}
    }
    for note_id, type_id, joined_fields in rows:
        fields = split_fields(joined_fields)
        if (indices := indices_by_type_id[type_id]) and max(indices) < len(fields):
            yield NoteSides(note_id, _extract_text(fields[indices[0]]), _extract_text(fields[indices[1]]))


def find_side_field_indices(db: Database, note_type_id: int) -> tuple[int, int] | None:
    """Return the indices of the main front field and back field of a note type, or None if it has none."""
    note_type = get_cached_note_type(db, note_type_id)
    if note_type.cloze:
        return None
    template = note_type.templates[0]
    names = note_type.fields
    if sides := template.sides:
        front_names, back_names = sides.front, sides.back + sides.extras
    else:
        front_names, back_names = (
            _list_template_fields(text, names) for text in (template.front, template.back)
        )
    front_name = _select_main_field(front_names, FieldRole.FRONT)
    back_name = _select_main_field([name for name in back_names if name != front_name], FieldRole.BACK)
    return (
        (names.index(front_name), names.index(back_name))
        if front_name in names and back_name in names
        else None
    )


def _list_template_fields(template_text: str, names: Sequence[str]) -> tuple[str, ...]:
    """Return the fields that `template_text` displays when all of `names` are nonempty."""
    try:
        references = iter_field_references(parse_template(template_text), dict.fromkeys(names, "x"))
    except TemplateError:
        return tuple(names)
    return tuple(reference.name for reference in references if reference.name in names) or tuple(names)


def _select_main_field(names: Sequence[str], role: FieldRole) -> str:
    """Return the first of `names` that is most likely to have `role`, or "" if `names` is empty."""
    rank_by_role = {role: 0, FieldRole.LANGUAGE: 1, None: 2}
    return min(names, key=lambda name: rank_by_role.get(infer_field_role(name), 3), default="")


def _extract_text(field: str) -> str:
    text = convert_html_to_text(field)
    return _FURIGANA_PATTERN.sub(r"\1", SOUND_TAG_PATTERN.sub("", text)).strip() if "[" in text else text
