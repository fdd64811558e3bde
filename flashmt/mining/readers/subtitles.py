"""SubRip, WebVTT and SubStation Alpha subtitles."""

import html
import re
import warnings

import pysubs2

from flashmt.errors import FlashmtError
from flashmt.mining.readers.plain_text import join_lines, normalize_characters
from flashmt.mining.readers.types import SourceText, check_text_length

_SIGNATURE_PATTERN_BY_FORMAT = frozendict(
    {
        "vtt": re.compile(r"\AWEBVTT\b"),
        "ass": re.compile(r"^\[(?:Script Info|V4\+? Styles|Events)\]", re.M),
        "srt": re.compile(r"^ *[\d:]{4,9}[,.]\d+ *--> *\d", re.M),
    }
)
_MAX_SIGNATURE_OFFSET = 2000
# Karaoke timestamps, and sounds and speakers for the hard of hearing.
_ANNOTATION_PATTERN = re.compile(r"<[\d:.]+>|\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|[♪♫]")
_SPEAKER_PATTERN = re.compile(r"[-–—] *|>> *|(?P<name>[^\W\d_][\w .]{1,20}): +")
_RUBY_PATTERN = re.compile(r"<rt>[^<]*</rt>")
_OPEN_SENTENCE_PATTERN = re.compile(r"[\w,;:、，]$")
_MAX_CONTINUATION_GAP_MS = 2000
_MAX_JOINED_LINE_COUNT = 6


def detect_subtitle_format(text: str) -> str | None:
    """Return pysubs2's name for the format of `text`, or None if it is not subtitles."""
    start = text[:_MAX_SIGNATURE_OFFSET].lstrip()
    return next(
        (name for name, pattern in _SIGNATURE_PATTERN_BY_FORMAT.items() if pattern.search(start)), None
    )


def read_subtitles(text: str, format_name: str) -> SourceText:
    """Return the dialogue in `text`. A sentence that spans several cues becomes one paragraph."""
    check_text_length(len(text))
    paragraphs: list[list[str]] = []
    previous_end_ms = 0
    previous_lines: list[str] = []
    for event in sorted(_parse_events(text, format_name), key=lambda event: event.start):
        plain_text = _ANNOTATION_PATTERN.sub("", html.unescape(event.plaintext))
        lines = [" ".join(line.split()) for line in normalize_characters(plain_text).split("\n")]
        gap_ms = event.start - previous_end_ms
        for index, line in enumerate(lines):
            # Rolling captions, and the layers of a styled line, repeat the previous cue.
            if not line or (gap_ms <= 0 and line in previous_lines):
                continue
            speech = _strip_speaker(line)
            is_continuation = (
                speech == line
                and paragraphs
                and len(paragraphs[-1]) < _MAX_JOINED_LINE_COUNT
                and (index > 0 or _continues_sentence(paragraphs[-1][-1], line, gap_ms))
            )
            if is_continuation:
                paragraphs[-1].append(line)
            elif speech:
                paragraphs.append([speech])
        previous_end_ms, previous_lines = event.end, lines
    return SourceText("subtitles", list(map(join_lines, paragraphs)))


def _parse_events(text: str, format_name: str) -> list[pysubs2.SSAEvent]:
    if format_name == "vtt":
        # pysubs2 appends comments and cue identifiers to the previous cue, so keep only the cues.
        cues = re.findall(r"^[\d:.]++ +--> .*(?:\n.+)*", _RUBY_PATTERN.sub("", text), re.M)
        text = "\n\n".join(["WEBVTT", *cues])
    try:
        with warnings.catch_warnings(action="ignore"):
            return [
                event for event in pysubs2.SSAFile.from_string(text, format_=format_name) if event.is_text
            ]
    except (pysubs2.exceptions.Pysubs2Error, ValueError, LookupError, TypeError) as error:
        raise FlashmtError(f"The subtitles are damaged: {str(error)[:100]}") from error


def _strip_speaker(line: str) -> str:
    """Remove a dialogue dash, and a speaker's name in capitals."""
    while (match := _SPEAKER_PATTERN.match(line)) and (match["name"] or "A").isupper():
        line = line[match.end() :]
    return line


def _continues_sentence(previous_line: str, line: str, gap_ms: int) -> bool:
    if gap_ms > _MAX_CONTINUATION_GAP_MS or not _OPEN_SENTENCE_PATTERN.search(previous_line[-1]):
        return False
    # Japanese and Chinese cues have neither case nor final punctuation.
    return line[0].islower() or not previous_line[-1].isalnum() or previous_line.split()[-1].islower()
