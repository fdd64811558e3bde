"""Row ids that need no central counter. They fit in 53 bits, so JSON readers preserve them exactly."""

import secrets
from collections.abc import Container
from hashlib import blake2b

_ID_BIT_COUNT = 52
_HASHER = blake2b(digest_size=8)


def derive_id(*components: object, used_ids: Container[int] = ()) -> int:
    """Hash `components` to a 52-bit id that is not in `used_ids`.

    Two devices that add the same content derive the same id, so a sync merges the rows. The id is derived
    only once: it does not change when the row is edited or renamed.
    """
    hasher = _HASHER.copy()  # Faster than constructing one; an import needs two for each note.
    hasher.update("\x1f".join(map(str, components)).encode("utf-8", "surrogatepass"))
    candidate = int.from_bytes(hasher.digest()) >> (64 - _ID_BIT_COUNT)
    while candidate in used_ids:
        candidate = derive_id(candidate)
    return candidate


def generate_random_id() -> int:
    """Return a random 52-bit id."""
    return secrets.randbits(_ID_BIT_COUNT)


def shift_id(row_id: int, shift: int) -> int:
    """Return the id of a row's published copy. Sibling ids stay adjacent, and `-shift` is the inverse."""
    return (row_id + shift) % (1 << _ID_BIT_COUNT)


def derive_card_id(note_id: int, ordinal: int) -> int:
    """Return a card's id, which is adjacent to its siblings' in every index and equal on every device."""
    return note_id + ordinal
