"""The terms that search a learner's progress and history, and creation and edit times."""

import operator
import re
from collections.abc import Callable
from typing import Any, Protocol

from flashmt.errors import FlashmtError
from flashmt.flags import FLAG_NAMES
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.store.cards import ITEM_DIFFICULTY_SQL
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind
from flashmt.store.search.parser import SearchTerm
from flashmt.store.search.statement import Condition, StatementParameters, build_condition

_MAX_DAY_COUNT = 36_500
_UNSUPPORTED_PREFIXES = "preset", "resched", "has-cd", "dupe", "did"

_ANSWER_SQL = f"event.kind <= {EventKind.PROBE} AND rating > 0 AND {ACTIVE_EVENT_SQL}"
# An imported card in a learning step is due on the day of its last answer, whatever the rating.
_LEARNING_SQL = "(last_rating <= 1 OR due <= last_day)"
# As in Anki, only Good and Easy end a card's first learning.
_GRADUATED_SQL = f"""EXISTS (SELECT 1 FROM event INDEXED BY event_identity
    WHERE event.learner_id = progress.learner_id AND event.card_id = card.id AND {ACTIVE_EVENT_SQL}
        AND day >= first_day AND day < last_day AND (rating >= 3 OR event.kind = {EventKind.INTERVAL}))"""
_AVAILABLE_SQL = "NOT suspended AND buried IS NOT {today}"
_STATE_CONDITIONS = frozendict(
    {
        "new": build_condition("first_day IS NULL", "progress"),
        "begun": build_condition("first_day IS NOT NULL", "progress", is_selective=True),
        "learn": build_condition(_LEARNING_SQL, "progress", is_selective=True),
        "review": build_condition(
            f"first_day IS NOT NULL AND ({_LEARNING_SQL} IS NOT TRUE OR {_GRADUATED_SQL})",
            "progress",
            is_selective=True,
        ),
        "due": build_condition(f"due <= {{today}} AND {_AVAILABLE_SQL}", "progress", is_selective=True),
        "suspended": build_condition("suspended", "progress", is_selective=True),
        "buried": build_condition("buried = {today}", "progress", is_selective=True),
    }
)
_INTEGER_PROPERTY_SQL = frozendict(
    {
        "ivl": "coalesce(max(due - last_day, 0), 0)",
        "due": f"iif({_AVAILABLE_SQL}, due - {{today}}, NULL)",
        "reps": "coalesce(reviews, 0)",
        "lapses": "coalesce(lapses, 0)",
        "pos": "iif(first_day IS NULL, position, NULL)",
    }
)
_COMPARISONS: frozendict[str, Callable[[Any, float], Any]] = frozendict(
    {
        "<=": operator.le,
        ">=": operator.ge,
        "!=": operator.ne,
        "=": operator.eq,
        "<": operator.lt,
        ">": operator.gt,
    }
)
_PROPERTY_PATTERN = re.compile(rf"([^<>=!]*)({'|'.join(_COMPARISONS)})(.*)", re.DOTALL)
_NUMBER_PATTERN = re.compile(r"[+-]?(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)")


class LearnerState(Protocol):
    """The values of a learner that a search needs and the store cannot compute."""

    @property
    def learner_id(self) -> int: ...

    @property
    def today(self) -> int:
        """The current study day."""

    def compute_day_start(self, day: int) -> int:
        """Return the start of the study day `day` in epoch milliseconds."""

    def find_leech_ids(self) -> list[int]:
        """Return the ids of the leeches."""

    @property
    def ensure_recalls(self) -> Callable[[], tuple[IntArray, FloatArray]]:
        """A function that returns the ids of the started cards, and today's recall probability of each."""


class StudyTerms:
    """Builds the conditions for the study terms of one search."""

    def __init__(self, learner: LearnerState, parameters: StatementParameters) -> None:
        self._learner = learner
        self._parameters = parameters

    def build_condition(self, term: SearchTerm) -> Condition | None:
        """Return the condition for `term`, or None if it is not a study term."""
        prefix, argument = map(str.lower, term.split_prefix())
        match prefix:
            case "is":
                return self._build_state_condition(argument)
            case "flag":
                return _build_flag_condition(argument)
            case "prop":
                return self._build_property_condition(argument, term)
            case "rated":
                day_count, rating_sql = _split_rating(argument, term)
                return self._build_answer_condition(
                    f"day >= {self._parse_first_day(day_count, term)}{rating_sql}"
                )
            case "introduced":
                first_day = self._parse_first_day(argument, term)
                earlier_sql = self._build_card_event_sql(f"day < {first_day} AND {_ANSWER_SQL}")
                return Condition(
                    f"{self._build_answer_condition(f'day >= {first_day}').sql} AND NOT {earlier_sql}"
                )
            case "added":
                return self._build_added_condition(self._parse_first_day(argument, term))
            case "edited":
                start_time = self._learner.compute_day_start(self._parse_first_day(argument, term))
                return build_condition(f"edited >= {start_time}", "note", is_selective=True)
            case "cid":
                ids = self._parameters.bind_list(term.parse_ids())
                return Condition(f"card.id IN {ids} OR card.anki_id IN {ids}")
            case "nid":
                ids = self._parameters.bind_list(term.parse_ids())
                return build_condition(
                    f"note.id IN {ids} OR note.anki_id IN {ids}", "note", is_selective=True
                )
            case _ if prefix in _UNSUPPORTED_PREFIXES:
                raise FlashmtError(f"Anki's “{prefix}:” is not supported.")
        return None

    def _build_state_condition(self, state: str) -> Condition:
        today = self._learner.today
        if state == "leech":
            return Condition(f"card.id IN {self._parameters.bind_list(self._learner.find_leech_ids())}")
        if state == "missed":
            return self._build_answer_condition(f"day = {today} AND rating = 1")
        if condition := _STATE_CONDITIONS.get("buried" if state == "buried-manually" else state):
            return condition._replace(sql=condition.sql.format(today=today))
        state_names = ", ".join([*_STATE_CONDITIONS, "missed", "leech"])
        raise FlashmtError(f"“is:{state}” is not a state. Use one of: {state_names}.")

    def _build_property_condition(self, argument: str, term: SearchTerm) -> Condition:
        if not (match := _PROPERTY_PATTERN.fullmatch(argument)):
            raise FlashmtError(f"“{term.text}” needs a comparison, as in prop:ivl>30. In a shell, quote it.")
        name, comparison, value = match.groups()
        if name in _INTEGER_PROPERTY_SQL:
            expression = _INTEGER_PROPERTY_SQL[name].format(today=self._learner.today)
            return build_condition(f"{expression} {comparison} {_parse_integer(value, term)}", "progress")
        match name:
            case "rated":
                day_offset, rating_sql = _split_rating(value, term)
                if (day := self._learner.today + _parse_integer(day_offset, term)) > self._learner.today:
                    raise FlashmtError(f"“{term.text}” needs 0 for today, or a negative number of days.")
                return self._build_answer_condition(f"day {comparison} {day}{rating_sql}")
            case "r" | "recall":
                threshold = _parse_number(value.removesuffix("%"), term) / (100 if value.endswith("%") else 1)
                if not 0 <= threshold <= 1:
                    raise FlashmtError(f"“{term.text}” needs a probability, such as 0.9 or 90%.")
                card_ids, recalls = self._learner.ensure_recalls()
                matching_ids = card_ids[_COMPARISONS[comparison](recalls, threshold)].tolist()
                return Condition(f"card.id IN {self._parameters.bind_list(matching_ids)}")
            case "d" | "difficulty":
                placeholder = self._parameters.bind_value(_parse_number(value, term))
                return Condition(f"{ITEM_DIFFICULTY_SQL} {comparison} {placeholder}")
        names = ", ".join([*_INTEGER_PROPERTY_SQL, "rated", "recall", "difficulty"])
        raise FlashmtError(f"“prop:{name}” is not supported. Use one of: {names}.")

    def _build_answer_condition(self, event_sql: str) -> Condition:
        return Condition(
            f"""card.id IN (SELECT card_id FROM event INDEXED BY event_day
            WHERE learner_id = {self._learner.learner_id} AND {event_sql} AND {_ANSWER_SQL})"""
        )

    def _build_card_event_sql(self, event_sql: str) -> str:
        return f"""EXISTS (SELECT 1 FROM event INDEXED BY event_identity
            WHERE learner_id = {self._learner.learner_id} AND card_id = card.id AND {event_sql})"""

    def _build_added_condition(self, first_day: int) -> Condition:
        """Match the cards with no evidence of an earlier creation. An Anki id is a creation time."""
        start_time = self._learner.compute_day_start(first_day)
        return Condition(
            f"""coalesce(card.anki_id, {start_time}) >= {start_time}
            AND coalesce((SELECT change_id FROM card_origin WHERE card_id = card.id), card.change_id)
                IN (SELECT id FROM change WHERE time >= {start_time})
            AND NOT {self._build_card_event_sql(f"day < {first_day}")}"""
        )

    def _parse_first_day(self, day_count_text: str, term: SearchTerm) -> int:
        """Return the first of the last `day_count_text` study days. As in Anki, 0 counts as 1."""
        if (day_count := _parse_integer(day_count_text, term)) < 0:
            raise FlashmtError(f"“{term.text}” needs a positive number of days.")
        return self._learner.today + 1 - min(max(day_count, 1), _MAX_DAY_COUNT)


def _build_flag_condition(argument: str) -> Condition:
    for flag, name in enumerate(FLAG_NAMES):
        if argument in (str(flag), name):
            return build_condition(f"coalesce(flag, 0) = {flag}", "progress", is_selective=flag != 0)
    raise FlashmtError(f"“flag:{argument}” is not a flag. Use 0 to 7, or one of: {', '.join(FLAG_NAMES)}.")


def _split_rating(argument: str, term: SearchTerm) -> tuple[str, str]:
    """Split `DAYS:RATING` into the days and an SQL condition to append, which is empty without a rating."""
    days, colon, rating = argument.partition(":")
    if colon and rating not in ("1", "2", "3", "4"):
        raise FlashmtError(f"“{term.text}” needs a rating from 1 (Again) to 4 (Easy), got “{rating}”.")
    return days, colon and f" AND rating = {rating}"


def _parse_integer(text: str, term: SearchTerm) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", text):
        raise FlashmtError(f"“{term.text}” needs an integer, got “{text}”.")
    return int(text)


def _parse_number(text: str, term: SearchTerm) -> float:
    if not _NUMBER_PATTERN.fullmatch(text):
        raise FlashmtError(f"“{term.text}” needs a number, got “{text}”.")
    return float(text)
