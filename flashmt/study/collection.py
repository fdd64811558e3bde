"""`Collection`: the facade over one data directory, with its decks, notes and learners."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import IO, Self, Unpack

from flashmt.config import DATABASE_FILENAME, MEDIA_DIRECTORY_NAME, get_data_directory, resolve_learner_name
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.pending_rebuild import run_pending_rebuild
from flashmt.store.activity import clear_activity_cache
from flashmt.store.backups import create_daily_backup
from flashmt.store.database import Database
from flashmt.store.events import list_card_ids_since_day
from flashmt.store.ids import derive_id
from flashmt.store.learners import list_learners, upsert_learner
from flashmt.study.decks import DeckManager
from flashmt.study.due import save_due_summary
from flashmt.study.learner import Learner
from flashmt.study.notes import NoteManager
from flashmt.timing import Clock, read_system_clock, to_epoch_milliseconds
lazy from flashmt.import_export.exporter import Exporter, ExportSummary
lazy from flashmt.import_export.importer import Importer
lazy from flashmt.import_export.types import ImportOptions, ImportSummary, ImportUndoSummary
lazy from flashmt.import_export.undo import undo_last_import
lazy from flashmt.study.dictionaries import DictionaryManager
lazy from flashmt.study.fit_runner import FitRunner
lazy from flashmt.study.fitting import CollectionFit
lazy from flashmt.study.mining import MiningManager
lazy from flashmt.study.note_types import NoteTypeManager
lazy from flashmt.study.verification import VerificationResult, verify_collection
lazy from flashmt.sync.remotes import prune_remotes


class Collection:
    """An open data directory, as returned by `flashmt.open`.

    Threads may share an instance, and several processes may have the same directory open.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, clock: Clock | None = None) -> None:
        self.folder = get_data_directory() if folder is None else Path(folder).expanduser().absolute()
        self.clock = clock or read_system_clock
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = Database(self.folder / DATABASE_FILENAME, lambda: to_epoch_milliseconds(self.clock()))
        except OSError as error:
            raise FlashmtError(
                f"Cannot use {self.folder} as the data directory: {error.strerror}."
            ) from error
        self._initial_high_water_marks = self._db.get_high_water_marks()
        self._learners_by_id: dict[int, Learner] = {}
        self.decks = DeckManager(self._db)
        self.notes = NoteManager(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        """Close the database. If it was changed, first write today's backup and the due summaries."""
        try:
            # All writes are already committed, so a failed backup or summary is not an error.
            with suppress(FlashmtError):
                if self._db.get_high_water_marks() != self._initial_high_water_marks:
                    self.back_up_if_due()
                    for learner in self._learners_by_id.values():
                        if not learner.schedule.stale:
                            save_due_summary(learner)
        finally:
            self._db.close()

    def reduce_memory_usage(self) -> None:
        """Shrink the calling thread's SQLite page cache, which frees up to 30 MB.

        Use it in long-lived threads that write little: a small cache slows bulk writes such as imports.
        """
        self._db.shrink_page_cache()

    def back_up_if_due(self) -> None:
        """Create today's automatic backup unless it exists. `close` also does so after a change."""
        try:
            create_daily_backup(self._db.path, self.clock().astimezone().date())
        except OSError as error:
            raise FlashmtError(f"Cannot write a backup in {self.folder}: {error.strerror}.") from error

    def check(self, report: ProgressCallback = ignore_progress) -> dict[str, int]:
        """Verify the database, rebuild every cache from the event log, and return row counts by name."""
        report("Verifying", 0)
        row_counts = self._db.check_integrity()
        learners = self._list_learners()
        for index, learner in enumerate(learners):
            report("Replaying the log", (index + 1) / (len(learners) + 1))
            clear_activity_cache(self._db, learner.context.learner_id)
            learner.scheduler.memory_cache.rebuild_from_log()
        return row_counts

    def verify(self, report: ProgressCallback = ignore_progress) -> VerificationResult:
        """Run `check`, report lost commits and damaged fits, and verify and repair the media files."""
        return verify_collection(self._db, self.fits, self.check(report), report)

    def import_file(
        self,
        path: str | os.PathLike[str],
        deck: str | None = None,
        *,
        history_for: Learner | None = None,
        report: ProgressCallback = ignore_progress,
        **options: Unpack[ImportOptions],
    ) -> ImportSummary:
        """Import the file at `path` in one transaction.

        Args:
            path: The file to import.
            deck: The destination deck. Defaults to the file's own decks, or its name.
            history_for: The learner who receives the file's reviews. If None, they are not imported.
            report: The progress callback.
            **options: Parsing options, `dry_run` and `apply_corrections`.
        """
        return self.import_files([Path(path)], deck, history_for, report, **options)[0]

    def import_files(
        self,
        sources: Sequence[Path | IO[bytes]],
        deck: str | None = None,
        history_for: Learner | None = None,
        report: ProgressCallback = ignore_progress,
        confirm_history: Callable[[ImportSummary], bool] = lambda summary: True,
        **options: Unpack[ImportOptions],
    ) -> list[ImportSummary]:
        """Import all of `sources` in one transaction, and return one summary for each.

        `confirm_history` is called for each file that has reviews, and returns whether to import them.
        The other parameters are those of `import_file`.
        """
        scheduler = history_for.scheduler if history_for else None
        summaries = Importer(self._db, self.media_directory).import_files(
            sources, deck, scheduler, report, confirm_history, **options
        )
        if options.get("apply_corrections"):  # This may have moved any learner's answers.
            self._run_pending_rebuilds()
        return summaries

    def undo_import(self, *, dry_run: bool = False) -> ImportUndoSummary:
        """Undo the last import on this device, but keep what was answered, edited or moved since.

        With `dry_run`, only return the summary. Raise `FlashmtError` if there is no import to undo.
        """
        summary = undo_last_import(self._db, dry_run=dry_run)
        self._run_pending_rebuilds()
        return summary

    def _run_pending_rebuilds(self) -> None:
        with suppress(FlashmtError):  # On a full disk, the rebuilds stay pending.
            for learner in self._list_learners():
                run_pending_rebuild(learner.scheduler)

    def export_file(
        self,
        path: str | os.PathLike[str],
        deck: str | None = None,
        *,
        history_of: Learner | None = None,
        overwrite: bool = False,
        report: ProgressCallback = ignore_progress,
    ) -> ExportSummary:
        """Export to `path`, in the format that its suffix names.

        Args:
            path: The output file.
            deck: The deck to export, with its sub-decks. Defaults to all decks.
            history_of: The learner whose reviews and due dates are included.
            overwrite: Whether to replace an existing file that is not an earlier export.
            report: The progress callback.
        """
        context = history_of.context if history_of else None
        exporter = Exporter(self._db, self.media_directory, deck, context, report)
        return exporter.export_file(Path(path), overwrite=overwrite)

    @property
    def import_suffixes(self) -> tuple[str, ...]:
        """The file name suffixes that a file picker offers for import."""
        return Importer.SUPPORTED_SUFFIXES

    def fit(
        self, *, seed: int = 0, nuts: bool = False, report: ProgressCallback = ignore_progress
    ) -> CollectionFit:
        """Fit item difficulties and learner decay rates to all learners' answers, in this process.

        Args:
            seed: The random seed of NUTS. The default variational fit is deterministic and ignores it.
            nuts: Whether to sample with NUTS, the slow reference method.
            report: The progress callback.
        """
        return self.fits.run_fit(report, seed if nuts else None)

    @cached_property
    def fits(self) -> FitRunner:
        """The status of fits, and the control of background fits."""
        return FitRunner(self._db, self.folder, self._list_learners)

    @cached_property
    def note_types(self) -> NoteTypeManager:
        """The note types, and adding notes of any of them."""
        return NoteTypeManager(self._db, self.notes)

    @cached_property
    def dictionaries(self) -> DictionaryManager:
        """The dictionaries, lookup, and notes that are filled in from them."""
        return DictionaryManager(self._db, self.folder, self.notes, self.learner)

    @cached_property
    def mining(self) -> MiningManager:
        """The mining of notes from books, subtitles and e-readers' look-ups."""
        return MiningManager(self.folder, self.learner)

    @property
    def media_directory(self) -> Path:
        """The directory of the notes' audio and image files."""
        return self.folder / MEDIA_DIRECTORY_NAME

    def learners(self) -> list[str]:
        """Return the names of all learners."""
        return [row.name for row in list_learners(self._db)]

    def learner(self, name: str | None = None) -> Learner:
        """Return the learner `name`, creating it if it is missing. Names are case-insensitive.

        `name` defaults to `FLASHMT_LEARNER`, the app's last learner or the login name, in that order.
        """
        name = resolve_learner_name(self.folder, name)
        if (learner_id := self._find_learner_id(name)) is None:
            with self._db.transaction():
                if (learner_id := self._find_learner_id(name)) is None:
                    learner_id = derive_id("learner", name.casefold())
                    upsert_learner(self._db, learner_id, name=name)
        if learner_id not in self._learners_by_id:
            learner = Learner(LearnerContext(self._db, learner_id))
            with suppress(FlashmtError):  # On a full or read-only disk, the rebuild stays pending.
                run_pending_rebuild(learner.scheduler)
            self._learners_by_id[learner_id] = learner
        return self._learners_by_id[learner_id]

    def remove_learner(self, name: str) -> None:
        """Remove the learner `name`, who must have no events. This undoes a mistyped name."""
        with self._db.transaction():
            if self._find_learner_id(resolve_learner_name(self.folder, name)) is None:
                raise FlashmtError(f"There is no learner “{name}”.")
            learner = self.learner(name)
            if list_card_ids_since_day(self._db, learner.context.learner_id, first_day=0):
                raise FlashmtError(f"Cannot remove learner “{learner.name}”, who has studied here.")
            learner.context.update_learner(deleted=True)
            prune_remotes(self._db)

    def _list_learners(self) -> list[Learner]:
        return [self.learner(name) for name in self.learners()]

    def _find_learner_id(self, name: str) -> int | None:
        return next(
            (row.id for row in list_learners(self._db) if row.name.casefold() == name.casefold()),
            None,
        )
