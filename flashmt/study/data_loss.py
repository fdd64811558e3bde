"""The messages about commits that were lost with the write-ahead log."""

from datetime import datetime

from flashmt.store.database import Database, DataLoss
from flashmt.text import pluralize


def describe_data_losses(db: Database) -> list[str]:
    """Return one message for each loss that `flashmt check` has not reported yet."""
    return [_describe_data_loss(db, loss) for loss in db.list_data_losses()]


def _describe_data_loss(db: Database, loss: DataLoss) -> str:
    count_by_noun = {"answer": loss.answer_count, "other change": loss.other_count}
    counts = " and ".join(pluralize(count, noun) for noun, count in count_by_noun.items() if count)
    return (
        f"Lost {counts} from {_format_time(loss.first_time)} to {_format_time(loss.last_time)}: "
        f"after a crash, the write-ahead log {db.path.name}-wal was missing or damaged. "
        "A sync brings back what had been sent."
    )


def _format_time(time_ms: int) -> str:
    return f"{datetime.fromtimestamp(time_ms / 1000).astimezone():%Y-%m-%d %H:%M:%S}"
