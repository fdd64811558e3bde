"""The read-only part of mining: from a file to a preview of its words, for one learner."""

import hashlib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import IO

from flashmt.bulk import disable_garbage_collection
from flashmt.dictionary.cards import build_word_note
from flashmt.dictionary.library import DictionaryLibrary
from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages
from flashmt.language.frequency import get_frequency_list_code
from flashmt.language.lemmas import get_lemma
from flashmt.language.tags import get_base_language, get_language_name, normalize_language_tag
from flashmt.language.tokens import load_tokenizer
from flashmt.mining.examples import ExampleSelector, format_example
from flashmt.mining.existing import NoteIndex, find_mined_note_ids
from flashmt.mining.readers.reader import read_source_text
from flashmt.mining.readers.types import SourceText
from flashmt.mining.readings import Lexicon
from flashmt.mining.senses import order_senses
from flashmt.mining.text_language import detect_text_language
from flashmt.mining.types import MinedWord, MiningPreview, UnknownLanguageError
from flashmt.mining.vocabulary import Vocabulary, extract_lookup_vocabulary, extract_text_vocabulary
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.scheduler.knowledge import list_probed_domains, predict_word_probabilities
from flashmt.scheduler.scheduler import Scheduler
from flashmt.scheduler.understanding import predict_understanding
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, list_decks, split_deck_name, validate_deck_name
from flashmt.store.languages import get_deck_languages
from flashmt.text import escape_control_characters

_DEFAULT_DECK_NAME = "Mined words"
_MAX_DECK_NAME_LENGTH = 60
_PROGRESS_INTERVAL_WORDS = 200
_MIN_FOUND_FRACTION = 0.5


def preview_text(
    scheduler: Scheduler,
    library: DictionaryLibrary,
    file: Path | IO[bytes],
    *,
    deck: str | None,
    language: str | None,
    native_language: str | None,
    encoding: str | None,
    report: ProgressCallback,
) -> MiningPreview:
    """Analyze `file` for the learner of `scheduler`. See `MiningManager.preview_file`."""
    db = scheduler.context.db
    if deck is not None:
        validate_deck_name(deck)
    language = language and normalize_language_tag(language)
    native_language = native_language and normalize_language_tag(native_language)
    filename = _get_filename(file)
    try:
        source = read_source_text(file, encoding, scale_progress(report, 0, 0.05))
    except FlashmtError as error:
        raise FlashmtError(escape_control_characters(f"Cannot mine {filename}. {error}")) from error
    deck = deck or _derive_deck_name(source.title or (Path(filename).stem if isinstance(file, Path) else ""))
    deck_id = find_deck_id(db, deck)
    deck_languages = DeckLanguages() if deck_id is None else get_deck_languages(db)[deck_id]
    detected_language = _detect_source_language(source)
    if not (language := language or detected_language or deck_languages.language):
        raise UnknownLanguageError(f"Cannot tell the language of {filename}. Name it with --language.")
    load_tokenizer(language)  # A missing extra is reported before the user is sent to get a dictionary.

    native_language = native_language or deck_languages.native_language
    with library.open_language(language, native_language) as dictionary, disable_garbage_collection():
        lexicon = Lexicon(dictionary, language)
        vocabulary = _extract_vocabulary(source, lexicon, scale_progress(report, 0.05, 0.7))
        note_index = NoteIndex(db, lexicon, deck_id)
        words = _build_words(scheduler, vocabulary, lexicon, note_index, scale_progress(report, 0.7, 1))
        noted_words, missing_words = _match_missing_words(
            scheduler, vocabulary.missing_words, language, note_index
        )
    preview = MiningPreview(
        filename,
        source.format_name,
        language,
        dictionary.native_language,
        deck,
        sorted(words + noted_words, key=lambda word: -word.occurrences),
        dict(missing_words.most_common()),
        is_lookup_list=bool(source.lookups),
        is_placed=any(
            domain.language == get_frequency_list_code(language)
            for domain in list_probed_domains(scheduler.context)
        ),
        text_digest=hashlib.blake2b(
            repr((source.paragraphs, source.lookups)).encode(), digest_size=8
        ).hexdigest(),
    )
    _check_word_count(preview, source, detected_language)
    return preview


def find_deck_id(db: Database, name: str) -> int | None:
    """Return the id of the deck `name`, or None if it does not exist."""
    return next((deck.id for deck in list_decks(db) if get_deck_key(deck.name) == get_deck_key(name)), None)


def _get_filename(file: Path | IO[bytes]) -> str:
    if not isinstance(file, Path):
        return "standard input"
    return escape_control_characters((file.name or str(file)).encode(errors="replace").decode())


def _derive_deck_name(title: str) -> str:
    return ": ".join(split_deck_name(title[:_MAX_DECK_NAME_LENGTH])) or _DEFAULT_DECK_NAME


def _detect_source_language(source: SourceText) -> str | None:
    """Return the language of the words of `source`, or else its declared one, which is often wrong."""
    declared_language = None
    with suppress(FlashmtError):
        declared_language = source.language and get_base_language(normalize_language_tag(source.language))
    if source.lookups:
        return declared_language or detect_text_language(
            [lookup.context or lookup.word for lookup in source.lookups]
        )
    return detect_text_language(source.paragraphs) or declared_language


def _extract_vocabulary(source: SourceText, lexicon: Lexicon, report: ProgressCallback) -> Vocabulary:
    if not source.lookups:
        return extract_text_vocabulary(source.paragraphs, lexicon, report)
    language = get_base_language(lexicon.language)
    lookups = [
        lookup for lookup in source.lookups if get_base_language(lookup.language or language) == language
    ]
    return extract_lookup_vocabulary(lookups, lexicon, report)


def _build_words(
    scheduler: Scheduler,
    vocabulary: Vocabulary,
    lexicon: Lexicon,
    note_index: NoteIndex,
    report: ProgressCallback,
) -> list[MinedWord]:
    """Return the words of `vocabulary`, each with the sentence that the learner understands best."""
    report("Estimating what you know", 0)
    entries = {word.entry.lemma: word.entry for word in vocabulary.context_words + vocabulary.words}
    notes = {lemma: build_word_note(entry, "") for lemma, entry in entries.items()}
    note_ids = {lemma: note_index.find_note_id(note.front, lemma) for lemma, note in notes.items()}
    note_ids |= find_mined_note_ids(scheduler.context.db, entries, lexicon.language)
    priors = predict_word_probabilities(
        scheduler.context,
        [note.front for note in notes.values()],
        [note.back for note in notes.values()],
        lexicon.language,
    )
    understanding = _predict_understanding(scheduler, list(filter(None, note_ids.values())))
    probabilities = {
        lemma: understanding.get(note_ids[lemma] or 0, prior)
        for lemma, prior in zip(notes, priors.tolist(), strict=True)
    }

    example_selector = ExampleSelector(probabilities)
    words = []
    for index, word in enumerate(vocabulary.words):
        if index % _PROGRESS_INTERVAL_WORDS == 0:
            report("Choosing sentences", index / len(vocabulary.words))
        lemma = word.entry.lemma
        sentence, occurrence = example_selector.select_usage(word.usages)
        example = format_example(sentence.text, occurrence.spans) if occurrence.spans else ""
        note = build_word_note(order_senses(sentence, occurrence, lexicon), "")
        words.append(
            MinedWord(
                lemma,
                note.front,
                note.back,
                note.reading,
                example,
                word.occurrence_count,
                probabilities[lemma],
                note_ids[lemma],
            )
        )
    return words


def _match_missing_words(
    scheduler: Scheduler, missing_words: Counter[str], language: str, note_index: NoteIndex
) -> tuple[list[MinedWord], Counter[str]]:
    """Return those of the words that the dictionary lacks which have a note, and the others by lemma."""
    counts: Counter[str] = Counter()
    for form, count in missing_words.items():
        counts[form if note_index.find_note_id(form) else get_lemma(form, language)] += count
    note_ids = {lemma: note_id for lemma in counts if (note_id := note_index.find_note_id(lemma))}
    understanding = _predict_understanding(scheduler, list(note_ids.values()))
    words = [
        MinedWord(lemma, lemma, "", "", "", counts.pop(lemma), understanding.get(note_id, 0), note_id)
        for lemma, note_id in note_ids.items()
    ]
    return words, counts


def _predict_understanding(scheduler: Scheduler, note_ids: list[int]) -> dict[int, float]:
    return (
        predict_understanding(scheduler.ensure_day_state(scheduler.context.get_today().toordinal()), note_ids)
        if note_ids
        else {}
    )


def _check_word_count(preview: MiningPreview, source: SourceText, detected_language: str | None) -> None:
    """Raise `FlashmtError` if `preview` has no words, or only the homographs of another language."""
    name = get_language_name(preview.language)
    is_other_language = detected_language not in (None, get_base_language(preview.language))
    token_count = sum(paragraph.count(" ") + 1 for paragraph in source.paragraphs)
    if is_other_language and detected_language and preview.token_count <= _MIN_FOUND_FRACTION * token_count:
        raise FlashmtError(
            f"Cannot mine {preview.filename} as {name}. "
            f"It seems to be in {get_language_name(detected_language)}."
        )
    if not preview.words:
        raise FlashmtError(f"Cannot mine {preview.filename}. None of its words is in the {name} dictionary.")
