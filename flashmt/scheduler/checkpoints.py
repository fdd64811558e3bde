"""A learner's posterior on the latest and some earlier days, to resume from when past events change."""

import struct
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Self

from flashmt.memory.kalman import LearnerPosterior

NO_CARD_ID = -(2**63)
"""Sorts before every card id."""

_HEADER = struct.Struct("<3q")


@dataclass(frozen=True)
class PosteriorCheckpoints:
    """The posteriors at the start of some days, and the progress of the daily update."""

    posteriors: tuple[LearnerPosterior, ...]
    """Oldest first."""
    last_event_id: int = 0
    """The highest event id at the time when the latest posterior was computed."""
    last_refreshed_card_id: int = NO_CARD_ID
    """The cursor of the round-robin refresh of the stored memory states."""

    def truncate_to_day(self, day: int) -> Self:
        """Return the checkpoints that do not depend on reviews from `day` or later."""
        return replace(
            self, posteriors=tuple(posterior for posterior in self.posteriors if posterior.day <= day)
        )

    def add_checkpoint(self, latest: LearnerPosterior, last_event_id: int) -> Self:
        """Return the checkpoints with `latest` added, keeping the oldest one for each power of two of age."""
        by_log_age = {
            (latest.day - posterior.day).bit_length(): posterior for posterior in reversed(self.posteriors)
        }
        by_log_age[0] = latest
        posteriors = tuple(by_log_age[log_age] for log_age in sorted(by_log_age, reverse=True))
        return replace(self, posteriors=posteriors, last_event_id=last_event_id)

    def to_bytes(self) -> bytes:
        """Serialise as a header, the size in bytes of each posterior, and the posteriors."""
        header = _HEADER.pack(len(self.posteriors), self.last_event_id, self.last_refreshed_card_id)
        chunks = [posterior.to_bytes() for posterior in self.posteriors]
        return b"".join([header, struct.pack(f"<{len(chunks)}q", *map(len, chunks)), *chunks])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Parse the result of `to_bytes`. Raise `ValueError` if `data` is corrupt or of another version."""
        count, last_event_id, last_refreshed_card_id = _HEADER.unpack_from(data.ljust(_HEADER.size, b"\0"))
        first_offset = _HEADER.size + 8 * count
        if count < 1 or first_offset > len(data):
            raise ValueError(f"invalid checkpoint count {count} for {len(data)} bytes of data")
        offsets = accumulate(struct.unpack_from(f"<{count}q", data, _HEADER.size), initial=first_offset)
        chunks = (data[start:stop] for start, stop in pairwise(offsets))
        return cls(tuple(map(LearnerPosterior.from_bytes, chunks)), last_event_id, last_refreshed_card_id)
