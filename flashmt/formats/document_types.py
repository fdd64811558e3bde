"""Detection of text files that are not word lists, such as subtitles, YAML, source code and logs."""

import re
from itertools import groupby

MINING_ADVICE = "To make cards of its words, use `flashmt mine`, or M in the app."
MINEABLE_DOCUMENT_TYPES = ("subtitles", "a web page")

_MAX_SAMPLE_CHARACTERS = 20_000
_MAX_SAMPLE_LINE_COUNT = 200
_MAX_LINE_CHARACTERS = 300
_MIN_TABLE_LINE_FRACTION = 0.8
_MIN_LOG_LINE_FRACTION = 0.5
_MIN_SETTING_LINE_FRACTION = 0.5
_MIN_CODE_LINE_FRACTION = 0.4
_MIN_CODE_SYNTAX_FRACTION = 0.04

_TYPE_BY_PREFIX_PATTERN = frozendict(
    {
        r"card_id,review_time": "a review log, for `flashmt evaluate`, and has no cards",
        r"%PDF-": "a PDF",
        r"\{\\rtf": "rich text",
        r"(?i)(?:<\?xml[^<>]*>\s*)?(?:<!doctype html|<html)": "a web page",
        r"<\?xml": "XML",
        r'\[?\s*\{\s*"[^"\n]*"\s*:|\[\s*\[?\s*"|\[\s*\[?[-\d.,\s\[\]]*\]\s*\Z': "JSON",
        r"WEBVTT\b|\[Script Info\]": "subtitles",
        r"%YAML ": "YAML",
        r"#!/|<\?php": "source code",
    }
)
# SubRip and WebVTT, SubStation Alpha, SubViewer, MicroDVD and LRC.
_SUBTITLE_TIMING_PATTERN = re.compile(
    r"[\d:]+:\d\d[,.]\d+ *--> *\d|Dialogue: *[\w=]+,\d+:\d\d:|[\d:]+:\d\d\.\d+,[\d:]+:\d\d\.\d+$"
    r"|\{\d+\}\{\d+\}|\[\d\d:\d\d\.\d+\]"
)
_LOG_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL)"
_LOG_LINE_PATTERN = re.compile(
    rf".{{0,40}}\d:\d\d:\d\d.{{0,60}}\b{_LOG_LEVEL}\b|\[{_LOG_LEVEL}\] |{_LOG_LEVEL}:[\w.]+:"
    r"|\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:|\[ *\d+\.\d{6}\] |\S+ \d{4}-\d\d-\d\d [\d:]{8}: "
    r"|\[?(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4},?[ T]|(?:\w{3} ){1,2} ?\d\d? )"
    r"\d\d?:\d\d(?:[,.]\d+|[\d:Z+-])*+\]?:? (?![AP]M[\t,;])"
)
_CODE_LINE_PATTERN = re.compile(
    r"(?:def|class|if|elif|for|while|with|except) .*:$|(?:else|try|finally):$|(?:end|fi|done|pass)$"
    r"|import [\w.{\"*]+(?:$|;| as |, |.* from )|from [\w.]+ import |#(?:include|define) "
    r"|(?:const|let|var) \w+ = |return\b(?! *[-–—=:,])|(?:.*\{|\}[,;)]*)$|[^(=]*[(=].*;$"
    r"|[\w.]+\(.*\)$|[\w.\[\], ]+ [-+:]?= (?:[\w.]+\(|[\[{])"
)
# No word list has such lines, so a few suffice.
_CODE_SYNTAX_PATTERN = re.compile(
    r'\}[,;)]*$|.*(?:\{|\*/)$|/\*|"""|#\s*(?:include|define|ifn?def|endif)\b|def \w+\(|from [\w.]+ import '
)
_TABLE_LINE_PATTERN = re.compile(
    r"\S\t+\S|\S [-–—] |\{\{c\d|^(?:[^(\[{]|\([^()]*\)|\[[^\[\]]*\])+?(?<! )[,;|][^\s,;]"
)
# A tab, a quoted cell or an Anki directive. The cells of such a table can have lines of any type.
_TABLE_START_PATTERN = re.compile(r'[^\t]*\S\t|[^(\[{=]*[^\s(\[{=][,;]"|#(?:separator|html|columns):')
_KEY_LINE_PATTERN = re.compile(r"( *(?:- )?)([^\s:#][^:]*):(?: +(.*))?$")
_IDENTIFIER_PATTERN = re.compile(r"[a-z][\w.-]*", re.A)
_SECTION_PATTERN = re.compile(r"\[[^\[\]]+\]")
_ASSIGNMENT_PATTERN = re.compile(r"\s*([\w.\[\]-]+) *= *(.*)", re.A)
_SETTING_KEY_PATTERN = re.compile(r"\w[_.]\w|[a-z][A-Z]")
_SETTING_VALUE_PATTERN = re.compile(r'(?i)true|false|[-\d.]+|".*"|\S*(?:^/|://|:\\|\w[._@]\w)\S*')
_YAML_SUFFIXES = (".yaml", ".yml")
_TYPE_BY_SUFFIX = frozendict(
    dict.fromkeys((".py", ".js", ".ts", ".c", ".h", ".cpp", ".java", ".go", ".rs", ".rb"), "source code")
    | dict.fromkeys((".sh", ".sql", ".css", ".php", ".cs", ".lua", ".r"), "source code")
    | dict.fromkeys((".toml", ".ini", ".cfg", ".conf"), "a configuration file")
    | {".log": "a log", ".json": "JSON", ".xml": "XML", ".html": "a web page"}
)


def detect_document_type(text: str, suffix: str) -> str | None:
    """Return what `text` is, as a complement to "The file is", or None if it may be a word list.

    Args:
        text: The whole file.
        suffix: The lowercase suffix of the file name. It decides only if the lines are not table rows.
    """
    sample = text[:_MAX_SAMPLE_CHARACTERS]
    for pattern, document_type in _TYPE_BY_PREFIX_PATTERN.items():
        if re.match(pattern, sample.lstrip()[:1000]):
            return document_type
    lines = [line[:_MAX_LINE_CHARACTERS].rstrip() for line in sample.split("\n") if line.strip()]
    del lines[_MAX_SAMPLE_LINE_COUNT:]

    def compute_match_fraction(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.match(line.lstrip())) for line in lines) / (len(lines) or 1)

    if compute_match_fraction(_SUBTITLE_TIMING_PATTERN) > 0.1:
        return "subtitles"
    if compute_match_fraction(_LOG_LINE_PATTERN) >= _MIN_LOG_LINE_FRACTION:
        return "a log"
    if _is_ini_file(lines):
        return "a configuration file"
    if any(map(_TABLE_START_PATTERN.match, lines[:2])):
        return None
    table_line_count = sum(bool(_TABLE_LINE_PATTERN.search(line)) for line in lines)
    is_table = table_line_count >= _MIN_TABLE_LINE_FRACTION * len(lines)
    is_minified = any(len(line) >= _MAX_LINE_CHARACTERS - 1 for line in lines)
    if suffix in _TYPE_BY_SUFFIX and (is_minified or not is_table):
        return _TYPE_BY_SUFFIX[suffix]
    if is_table:
        return None
    if len(lines) > 1 and (
        compute_match_fraction(_CODE_LINE_PATTERN) >= _MIN_CODE_LINE_FRACTION
        or compute_match_fraction(_CODE_SYNTAX_PATTERN) >= max(_MIN_CODE_SYNTAX_FRACTION, 1.5 / len(lines))
    ):
        return "source code"
    return _detect_key_value_type(lines, has_yaml_suffix=suffix in _YAML_SUFFIXES)


def _is_ini_file(lines: list[str]) -> bool:
    """Return whether `lines` have a section and settings. `perro = dog` under `[Animals]` is a word list."""
    settings = [match for line in lines if (match := _ASSIGNMENT_PATTERN.fullmatch(line))]
    setting_count = sum(
        bool(_SETTING_KEY_PATTERN.search(match[1]) or _SETTING_VALUE_PATTERN.fullmatch(match[2]))
        for match in settings
    )
    # A list of numerals has only numbers as its values.
    has_only_numbers = all(match[2].isdecimal() for match in settings)
    return (
        any(map(_SECTION_PATTERN.fullmatch, lines))
        and not has_only_numbers
        and setting_count >= _MIN_SETTING_LINE_FRACTION * len(settings)
    )


def _detect_key_value_type(lines: list[str], *, has_yaml_suffix: bool) -> str | None:
    """Return the type of `key: value` lines whose keys are not words to learn, or else None.

    `perro: dog` is a word list, also under headings such as `Animals:`.
    """
    matches = [match for line in lines if (match := _KEY_LINE_PATTERN.match(line))]
    if not has_yaml_suffix and 2 * len(matches) <= len(lines):
        return None
    parent_keys = [match[2] for match in matches if match[3] in (None, "|", ">")]
    depth_count = len({len(match[1]) for match in matches})
    has_identifier_keys = all(map(_IDENTIFIER_PATTERN.fullmatch, parent_keys))
    if (has_yaml_suffix and (parent_keys or any(line.startswith(" ") for line in lines))) or (
        parent_keys and depth_count > (1 if has_identifier_keys else 2)
    ):
        return "nested YAML"
    # A word with several meanings repeats on adjacent lines, and a field name once in each record.
    keys = [key for key, _ in groupby(match[2] for match in matches if match[3])]
    if keys and 2 * len(set(keys)) <= len(keys):
        return f"YAML or a transcript, since labels such as “{keys[0]}:” repeat"
    return None
