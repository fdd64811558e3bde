"""Checking of a typed answer against its card, and against the other cards that it may be the answer of."""

from copy import replace
from dataclasses import dataclass, field
from typing import NamedTuple

from flashmt.language.alternatives import split_typed_alternatives
from flashmt.language.spelling import AnswerSpelling
from flashmt.language.tags import get_base_language
from flashmt.rating import Rating
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import SOUND_TAG_PATTERN, convert_html_to_text, split_fields
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.rendering.renderer import render_card
from flashmt.rendering.typed_answer import AnswerDiff, ExpectedAnswer, Slip, is_same_prompt
from flashmt.scheduler.context import LearnerContext
from flashmt.store.answer_search import find_notes_by_alternative, list_note_cards_in_decks
from flashmt.store.cards import LearnerCardRow, get_learner_cards
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key
from flashmt.store.languages import get_deck_languages
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.words import iter_note_sides

_MAX_CANDIDATE_CARD_COUNT = 40


@dataclass(frozen=True)
class AnswerCheck:
    """The result of `Card.check_answer`."""

    correct: bool
    slip: Slip | None = None
    """What is wrong: an "accent", the "article", or a "confusion" with another card. None for any other."""
    other_card_id: int | None = None
    """The card whose answer was typed. If `correct`, it has the same prompt."""
    other_meaning: str = ""
    """What the typed text means on that card."""
    typed: str = ""
    diff: AnswerDiff | None = field(default=None, repr=False)
    """None if `correct`."""

    @property
    def suggested_rating(self) -> int:
        """Good for a correct answer, else Again."""
        return Rating.GOOD if self.correct else Rating.AGAIN


class _OtherCardMatch(NamedTuple):
    """Another card that accepts the typed text. The greatest match is the best."""

    has_same_prompt: bool
    is_exact: bool
    """False if the typed text has a slip for that card too."""
    has_same_direction: bool
    card_id: int
    meaning: str


def check_typed_answer(
    context: LearnerContext, row: LearnerCardRow, rendered: RenderedCard, typed: str
) -> AnswerCheck:
    """Compare `typed` with the answer of the card `row`, which is displayed as `rendered`."""
    typed = typed.strip()
    expected = _build_expected_answer(context.db, row, rendered)
    if expected.accepts_text(typed):
        return AnswerCheck(True, typed=typed)
    check = AnswerCheck(False, expected.find_slip(typed), typed=typed, diff=expected.compute_diff(typed))
    matches = _find_other_card_matches(context, row, rendered, expected, typed)
    match = max(matches, key=lambda match: match[:3], default=None)
    if match is None or (check.slip and not match.is_exact):
        return check
    if not match.has_same_prompt:
        return replace(check, slip="confusion", other_card_id=match.card_id, other_meaning=match.meaning)
    if match.is_exact and not check.slip:
        return AnswerCheck(True, None, match.card_id, match.meaning, typed)
    return check


def list_related_deck_ids(context: LearnerContext, deck_id: int) -> list[int]:
    """Return the decks under the same top-level deck as `deck_id`, and the studied ones in its language."""
    configs = context.deck_configs.by_id
    root_name = get_deck_key(configs[deck_id].deck_name)[0]
    languages = {
        other_id: get_base_language(deck_languages.language or "")
        for other_id, deck_languages in get_deck_languages(context.db).items()
    }
    return [
        other_id
        for other_id, config in configs.items()
        if languages[other_id] == languages[deck_id]
        and (config.is_studied or get_deck_key(config.deck_name)[0] == root_name)
    ]


def _build_expected_answer(db: Database, row: LearnerCardRow, rendered: RenderedCard) -> ExpectedAnswer:
    language, native_language, _ = get_deck_languages(db)[row.deck_id]
    is_meaning = _is_answer_a_meaning(db, row, rendered)
    spelling = AnswerSpelling.from_languages(language, native_language, is_meaning=is_meaning)
    spelling = replace(spelling, match_diacritics=not rendered.ignores_diacritics)
    accepts_readings = spelling.deck_rules.romanization is not None and not is_meaning
    if rendered.is_cloze:
        # Every word of a deletion is required, and commas separate deletions, not synonyms.
        spelling = replace(spelling, optional_word_groups=())
        accepts_readings &= rendered.answer in split_fields(row.fields)  # The word's gap, uninflected.
    readings = _list_readings(db, row) if accepts_readings else []
    prompt = rendered.front.text
    return ExpectedAnswer.from_text(
        rendered.answer,
        spelling,
        split_synonyms=not rendered.is_cloze,
        readings=[reading for reading in readings if reading not in prompt],
        prompt=prompt,
    )


def _is_answer_a_meaning(db: Database, row: LearnerCardRow, rendered: RenderedCard) -> bool:
    """Return whether the card's answer is on the side that is not in the language being learned."""
    if rendered.is_cloze:
        return False
    is_reversed = row.ordinal > 0
    if not get_cached_note_type(db, row.note_type_id).is_table:
        sides = next(iter_note_sides(db, [row.note_id]), None)
        is_reversed = bool(is_reversed and sides and rendered.answer != sides.back)
    return is_reversed == get_deck_languages(db)[row.deck_id].word_on_back


def _list_readings(db: Database, row: LearnerCardRow) -> list[str]:
    """Return the plain text of the note's reading fields."""
    names = get_cached_note_type(db, row.note_type_id).fields
    return [
        convert_html_to_text(SOUND_TAG_PATTERN.sub("", value))
        for name, value in zip(names, split_fields(row.fields), strict=False)
        if infer_field_role(name) is FieldRole.READING
    ]


def _find_other_card_matches(
    context: LearnerContext, row: LearnerCardRow, rendered: RenderedCard, expected: ExpectedAnswer, typed: str
) -> list[_OtherCardMatch]:
    """Return the cards of other notes that accept `typed`, exactly or apart from a slip."""
    db = context.db
    spelling = expected.spelling
    first_alternative = next(iter(split_typed_alternatives(typed)), "")
    headword = spelling.remove_optional_word(spelling.remove_article(first_alternative))
    note_ids = find_notes_by_alternative(db, spelling.list_stored_spellings(headword))
    if not note_ids and len(words := headword.split()) > 1:  # As for "to get tired" in "to get (very) tired".
        note_ids = find_notes_by_alternative(db, words[-1:])
    deck_ids = list_related_deck_ids(context, row.deck_id)
    candidate_ids = list_note_cards_in_decks(db, note_ids, deck_ids, row.id, _MAX_CANDIDATE_CARD_COUNT)
    is_meaning = _is_answer_a_meaning(db, row, rendered)
    has_language = get_deck_languages(db)[row.deck_id].language is not None
    matches: list[_OtherCardMatch] = []
    for other_row in get_learner_cards(db, context.learner_id, candidate_ids):
        note_type = get_cached_note_type(db, other_row.note_type_id)
        other = render_card(note_type, split_fields(other_row.fields), other_row.ordinal)
        has_same_direction = not has_language or _is_answer_a_meaning(db, other_row, other) == is_meaning
        if not has_same_direction:
            if not note_type.is_table:
                continue
            # The word can be confused even if its note has no card for this direction.
            other_row = other_row._replace(ordinal=1 - other_row.ordinal)
            other = render_card(note_type, split_fields(other_row.fields), other_row.ordinal)
        has_same_prompt = _has_same_prompt(rendered, other)
        if not has_same_prompt and any(match.is_exact and match.has_same_direction for match in matches):
            continue  # It cannot be a better match.
        other_expected = _build_expected_answer(db, other_row, other)
        is_exact = other_expected.accepts_text(typed)
        if is_exact or other_expected.find_slip(typed):
            matches.append(
                _OtherCardMatch(has_same_prompt, is_exact, has_same_direction, other_row.id, other.front.text)
            )
    return matches


def _has_same_prompt(card: RenderedCard, other: RenderedCard) -> bool:
    front, other_front = card.front, other.front
    has_same_audio = (front.sounds, front.speech) == (other_front.sounds, other_front.speech)
    if front.images != other_front.images or not (front.lines or has_same_audio):
        return False
    if card.is_cloze or other.is_cloze:
        return front.text == other_front.text
    return is_same_prompt(front.text, other_front.text)
