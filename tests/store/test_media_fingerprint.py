import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt.store.media_fingerprint import Fingerprint, MediaContent, diagnose_damage
from tests.support.media_files import DAMAGE_FUNCTIONS, generate_audio

AUDIO = generate_audio(0)
DRAWING = b'<svg><path fill="#00f" d="' + b"M 1 2 " * 50 + b'"/></svg>'


def diagnose_change(original, data, name="a.mp3"):
    return diagnose_damage(name, data, MediaContent.from_bytes(original).fingerprint)


@given(st.binary(max_size=600))
def test_media_content_has_sha256_digest_and_parsable_fingerprint(data):
    content = MediaContent.from_bytes(data)
    assert content.digest == hashlib.sha256(data).hexdigest()[:32]
    assert Fingerprint.parse_text(content.fingerprint.format_text()) == content.fingerprint


@pytest.mark.parametrize("original", [AUDIO[:300], b"abc", DRAWING])
def test_diagnose_damage_detects_truncation_at_every_length(original):
    assert {diagnose_change(original, original[:size]) for size in range(1, len(original))} == {"truncated"}


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
def test_diagnose_damage_detects_each_kind(damage):
    assert diagnose_change(AUDIO, DAMAGE_FUNCTIONS[damage](AUDIO))


@given(st.integers(1, 1000), st.integers(200, 4000) | st.just(len(AUDIO)))
def test_diagnose_damage_accepts_other_recording_with_same_tag(seed, size):
    assert diagnose_change(AUDIO, AUDIO[:60] + generate_audio(seed, size)[60:]) is None


@pytest.mark.parametrize(("old", "new"), [(b"#00f", b"#f00"), (b'2 "/>', b'2"/>')])
def test_diagnose_damage_accepts_small_edit_of_text_file(old, new):
    assert diagnose_change(DRAWING, DRAWING.replace(old, new), "a.svg") is None
