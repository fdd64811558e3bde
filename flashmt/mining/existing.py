"""Finds the note that the collection already has for a word."""

from collections.abc import Iterable

from flashmt.language.headwords import extract_headword, split_article
from flashmt.language.lemmas import find_listed_lemma
from flashmt.language.tags import get_base_language
from flashmt.mining.readings import Lexicon
from flashmt.store.database import Database
from flashmt.store.import_queries import find_candidate_notes
from flashmt.store.languages import get_deck_languages
from flashmt.store.words import load_note_words

_NO_SOURCE_PREFIXES = ("\n", "\n")  # A source key starts with a name.


def build_word_guid(lemma: str, language: str) -> str:
    """Return the GUID of a mined note, by which devices that mine the same word add the same note."""
    return f"word:{get_base_language(language)}:{lemma}"


def find_mined_note_ids(db: Database, lemmas: Iterable[str], language: str) -> dict[str, int]:
    """Return the note that mining added for each of `lemmas` that has one, even if its front was edited."""
    lemma_by_guid = {build_word_guid(lemma, language): lemma for lemma in lemmas}
    return {
        lemma_by_guid[candidate.note.guid]: candidate.note.id
        for candidate in find_candidate_notes(db, _NO_SOURCE_PREFIXES, (), lemma_by_guid, ())
        if not candidate.is_deleted and candidate.note.guid in lemma_by_guid
    }


class NoteIndex:
    """The notes in the language of `lexicon`, by word. Those in the deck `deck_id` take precedence."""

    def __init__(self, db: Database, lexicon: Lexicon, deck_id: int | None) -> None:
        self._lexicon = lexicon
        language = get_base_language(lexicon.language)
        deck_ids = [
            other_id
            for other_id, languages in get_deck_languages(db).items()
            if get_base_language(languages.language or "") == language
        ]
        self._note_id_by_key: dict[str, int] = {}
        for note in sorted(load_note_words(db, deck_ids), key=lambda note: note.deck_id != deck_id):
            self._note_id_by_key.setdefault(self._derive_key(note.word), note.note_id)
        # A note can have an inflected form, such as a plural, which counts if none has the lemma itself.
        for key, note_id in list(self._note_id_by_key.items()):
            lemma = find_listed_lemma(key, language) or key
            if lemma not in self._note_id_by_key and not lexicon.find_entries(key):
                self._note_id_by_key.setdefault(self._derive_key(lemma), note_id)

    def find_note_id(self, *fronts: str) -> int | None:
        """Return the note for the first of `fronts` that has one. Each may have an article."""
        return next(
            filter(None, (self._note_id_by_key.get(self._derive_key(front)) for front in fronts)), None
        )

    def _derive_key(self, front: str) -> str:
        """Return the bare word in `front`, in lower case unless a capital marks it as a noun."""
        language, morphology = self._lexicon.language, self._lexicon.morphology
        words = extract_headword(front, language).replace("\u0301", "").split()
        key = " ".join(word for word in words if word not in morphology.reflexive_pronouns) or " ".join(words)
        if not morphology.capitalizes_nouns:
            return key.lower()
        if split_article(front, language)[0]:
            return key[:1].upper() + key[1:]
        # Some lists capitalize every word.
        is_noun = (find_listed_lemma(key, language) or "")[:1].isupper()
        return key if key.islower() or is_noun or self._lexicon.find_entries(key) else key.lower()
