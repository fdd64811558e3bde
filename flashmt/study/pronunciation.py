"""The word of a card's note and its reading, for text-to-speech."""

import re
from typing import NamedTuple

from flashmt.rendering.extras import infer_extra_kind
from flashmt.rendering.fields import SOUND_TAG_PATTERN, convert_html_to_text, split_fields
from flashmt.rendering.rendered_card import ExtraKind
from flashmt.store.cards import get_learner_card
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.words import find_side_field_indices
from flashmt.study.cards import Card
from flashmt.study.learner import Learner

_KANA_PATTERN = re.compile(r"[ぁ-ヿ]+")


class Pronunciation(NamedTuple):
    """A note's word as plain text, and the fields that may hold its reading, the likeliest first."""

    word: str
    readings: tuple[str, ...]


def load_pronunciation(learner: Learner, card: Card) -> Pronunciation:
    """Return the word of the note of `card`, which is empty for a cloze, and its readings."""
    db = learner.context.db
    row = get_learner_card(db, learner.context.learner_id, card.id)
    if (side_indices := find_side_field_indices(db, row.note_type_id)) is None:
        return Pronunciation("", ())
    names = get_cached_note_type(db, row.note_type_id).fields
    texts = [convert_html_to_text(SOUND_TAG_PATTERN.sub("", field)) for field in split_fields(row.fields)]
    texts += [""] * (len(names) - len(texts))
    word_index = side_indices[card.deck_config.languages.word_on_back]
    kinds = list(map(infer_extra_kind, names))
    named_readings = [text for text, kind in zip(texts, kinds, strict=False) if kind is ExtraKind.READING]
    unnamed_readings = [
        text
        for index, (text, kind) in enumerate(zip(texts, kinds, strict=False))
        if (kind is ExtraKind.UNNAMED or index in side_indices)
        and index != word_index
        and _KANA_PATTERN.fullmatch(text)
    ]
    return Pronunciation(texts[word_index], tuple(filter(None, named_readings + unnamed_readings)))
