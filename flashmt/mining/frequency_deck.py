"""A deck of a language's most frequent words, which is written like the words of a mined text."""

from flashmt.dictionary.frequency_list import list_frequent_words
from flashmt.dictionary.lookup import Dictionary
from flashmt.errors import FlashmtError
from flashmt.language.tags import get_base_language, get_language_name
from flashmt.mining.existing import NoteIndex
from flashmt.mining.miner import find_deck_id
from flashmt.mining.readings import Lexicon
from flashmt.mining.types import MinedWord, MiningPreview, MiningSummary
from flashmt.mining.writer import check_deck_language, write_words
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.scheduler.context import LearnerContext


def generate_frequency_deck(
    context: LearnerContext,
    dictionary: Dictionary,
    language: str,
    word_count: int,
    deck_name: str,
    report: ProgressCallback,
) -> MiningSummary:
    """Add the `word_count` most frequent words to `deck_name`, sharing those that have a note."""
    if (deck_id := find_deck_id(context.db, deck_name)) is not None:
        check_deck_language(context.db, deck_id, deck_name, language)
    note_index = NoteIndex(context.db, Lexicon(dictionary, language), deck_id)
    words_by_key: dict[str, MinedWord] = {}
    for lemma, note in list_frequent_words(dictionary, word_count, scale_progress(report, 0, 0.9)):
        key = note.front if lemma in words_by_key else lemma  # "der See" and "die See" have one lemma.
        words_by_key[key] = MinedWord(
            key,
            note.front,
            note.back,
            note.reading,
            note.example,
            max(round(note.occurrences or 0), 1),
            note_id=note_index.find_note_id(note.front),
            translation=note.translation,
        )
    language_name = get_language_name(language)
    if not words_by_key:
        raise FlashmtError(f"The dictionary has none of the frequent words of {language_name}.")
    report("Adding cards", 0.9)
    preview = MiningPreview(
        filename=f"the frequent words of {language_name}",
        format="frequency list",
        language=language,
        native_language=dictionary.native_language,
        deck=deck_name,
        words=list(words_by_key.values()),
        missing_words={},
        is_lookup_list=True,  # Its counts are no running text, so they are not added to stored ones.
        is_placed=False,
        text_digest=f"frequent words {get_base_language(language)}",
    )
    return write_words(context, preview, preview.words, deck_name)
