"""The gender lesson of a deck."""

from collections import defaultdict

from flashmt.errors import FlashmtError
from flashmt.gender.lesson import GenderLesson
from flashmt.gender.nouns import WordRow, extract_nouns
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import build_card_scope
from flashmt.store.gender import find_note_card_ids, load_article_fields
from flashmt.store.words import iter_note_sides, read_note_decks


def create_gender_lesson(context: LearnerContext, deck: str, seed: int | None = None) -> GenderLesson:
    """Return a lesson on the nouns of `deck` and its sub-decks, in the language that has the most.

    Raises:
        FlashmtError: The nouns do not have at least two articles.
    """
    db = context.db
    languages_by_id = {config.deck_id: config.languages for config in context.deck_configs.get_subtree(deck)}
    rows_by_language = defaultdict(list)
    with db.transaction(write=False):
        note_ids, deck_ids = (ids.tolist() for ids in read_note_decks(db, languages_by_id))
        deck_id_by_note_id = dict(zip(note_ids, deck_ids, strict=True))
        articles_by_note_id = load_article_fields(db, note_ids)
        for note_id, front, back in iter_note_sides(db, note_ids):
            language, _, word_on_back = languages_by_id[deck_id_by_note_id[note_id]]
            word, meaning = (back, front) if word_on_back else (front, back)
            rows_by_language[language].append(
                WordRow(note_id, word, meaning, articles_by_note_id.get(note_id, ""))
            )
    nouns, language = max(
        ((extract_nouns(rows, language), language) for language, rows in rows_by_language.items()),
        key=lambda candidate: len(candidate[0]),
        default=([], None),
    )
    if not nouns:
        raise FlashmtError(
            f"A lesson on gender needs nouns with different articles, such as “der Hund” and “die Katze”, "
            f"and “{deck}” has too few."
        )
    return GenderLesson(nouns, language, seed)


def select_example_card_ids(context: LearnerContext, deck: str, count: int) -> list[int]:
    """Return a card of each of the `count` most instructive nouns of `deck`, in that order."""
    examples = create_gender_lesson(context, deck).select_examples(count)
    scope = build_card_scope(context.deck_configs.get_subtree(deck))
    return find_note_card_ids(context.db, scope, [noun.note_id for noun in examples])
