"""The checks of what SQLite cannot verify: lost commits, stored fits and media files."""

from dataclasses import dataclass

from flashmt.progress import ProgressCallback
from flashmt.scheduler.fit_integrity import is_population_damaged
from flashmt.store.database import Database
from flashmt.store.learners import list_learners
from flashmt.study.data_loss import describe_data_losses
from flashmt.study.fit_runner import FitRunner
from flashmt.study.media_check import check_media
from flashmt.text import escape_control_characters


@dataclass(frozen=True)
class VerificationResult:
    """The result of `Collection.verify`."""

    row_counts: dict[str, int]
    problems: list[str]
    """One message for each loss, and for each damage that was not repaired."""
    notices: list[str]
    """Messages that need no action, such as repairs."""


def verify_collection(
    db: Database, fits: FitRunner, row_counts: dict[str, int], report: ProgressCallback
) -> VerificationResult:
    """Verify the fits and the media of the valid database `db`. A data loss is reported only once."""
    problems = describe_data_losses(db)
    has_data_loss = bool(problems)
    if fits.is_damaged():
        problems.append(
            "The stored fit is damaged, so the bundled model is in use and a refit is due. "
            "The app starts it, or run `flashmt fit`."
        )
    problems += [
        f"The class fit stored for “{learner.name}” is damaged. `flashmt sync` downloads it again."
        for learner in list_learners(db)
        if is_population_damaged(db, learner.id)
    ]
    media = check_media(db, report)
    if has_data_loss:
        db.clear_data_losses()
    return VerificationResult(
        row_counts,
        [*map(escape_control_characters, problems + media.problems)],
        [*map(escape_control_characters, media.notices)],
    )
