"""`MiningManager`: notes from the words of a book, a web page, subtitles or an e-reader's look-ups."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, TypedDict, Unpack

from flashmt.dictionary.library import DictionaryLibrary
from flashmt.errors import FlashmtError
from flashmt.mining.readers.reader import SUPPORTED_MINING_SUFFIXES
from flashmt.mining.types import MiningPreview, MiningSummary
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.store.decks import validate_deck_name
from flashmt.study.learner import Learner
lazy from flashmt.mining.miner import find_deck_id, preview_text
lazy from flashmt.mining.writer import check_deck_language, write_words

type MiningSource = str | os.PathLike[str] | IO[bytes]


class MiningOptions(TypedDict, total=False):
    """The keyword options of mining. Those that are omitted or None are detected."""

    language: str | None
    """The language of the text, as a BCP 47 tag."""
    native_language: str | None
    """The language of the meanings, if there are dictionaries for several."""
    encoding: str | None


class MiningManager:
    """Mines texts into one collection. Each method's `learner` defaults to `get_default_learner()`."""

    SUPPORTED_SUFFIXES = SUPPORTED_MINING_SUFFIXES
    """The suffixes that a file picker offers."""

    def __init__(self, data_directory: Path, get_default_learner: Callable[[], Learner]) -> None:
        self._library = DictionaryLibrary(data_directory)
        self._get_default_learner = get_default_learner

    def mine_file(
        self,
        source: MiningSource,
        deck: str | None = None,
        *,
        learner: Learner | None = None,
        dry_run: bool = False,
        report: ProgressCallback = ignore_progress,
        **options: Unpack[MiningOptions],
    ) -> MiningSummary:
        """Call `preview_file` and then, unless `dry_run` is set, `add_words`."""
        learner = learner or self._get_default_learner()
        preview = self.preview_file(source, deck, learner=learner, report=report, **options)
        if not dry_run:
            return self.add_words(preview, learner=learner)
        if (deck_id := find_deck_id(learner.context.db, preview.deck)) is not None:
            check_deck_language(learner.context.db, deck_id, preview.deck, preview.language)
        new_count = len(preview.new_words)
        return MiningSummary(preview, preview.deck, new_count, len(preview.words) - new_count)

    def preview_file(
        self,
        source: MiningSource,
        deck: str | None = None,
        *,
        learner: Learner | None = None,
        report: ProgressCallback = ignore_progress,
        **options: Unpack[MiningOptions],
    ) -> MiningPreview:
        """Return the words of a text, without changing any note or deck.

        Args:
            source: A path, or a binary stream.
            deck: The target deck. Defaults to the book's title or the file's name.
            learner: Whose knowledge decides the example sentences and the coverage.
            report: The progress callback.
            **options: See `MiningOptions`.
        """
        return preview_text(
            (learner or self._get_default_learner()).scheduler,
            self._library,
            Path(source).expanduser() if isinstance(source, str | os.PathLike) else source,
            deck=deck,
            language=options.get("language"),
            native_language=options.get("native_language"),
            encoding=options.get("encoding"),
            report=report,
        )

    def add_words(
        self,
        preview: MiningPreview,
        deck: str | None = None,
        *,
        excluded: Collection[str] = (),
        learner: Learner | None = None,
    ) -> MiningSummary:
        """Write the words of `preview` in one transaction, which `Collection.undo_import` reverts.

        Args:
            preview: The result of `preview_file`.
            deck: The target deck. Defaults to `preview.deck`.
            excluded: The lemmas to leave out.
            learner: Who subscribes to the deck.
        """
        deck = preview.deck if deck is None else deck
        validate_deck_name(deck)
        excluded = set(excluded)
        if not (words := [word for word in preview.words if word.lemma not in excluded]):
            raise FlashmtError("No word is selected.")
        return write_words((learner or self._get_default_learner()).context, preview, words, deck)
