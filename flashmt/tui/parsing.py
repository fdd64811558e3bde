"""Parses the dates and numbers that are typed into forms."""

import math
import re
from contextlib import suppress
from datetime import date, timedelta

from flashmt.errors import FlashmtError

_RELATIVE_DATE_PATTERN = re.compile(r"(?:in )?(?P<count>\d{1,4}) *(?:d(?:ays?)?|(?P<weeks>w)(?:eeks?)?)?")
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r",(?=\d{3}\b)")


def parse_date_input(text: str, today: date) -> date:
    """Parse `text` as an ISO date such as 2027-03-15, or as a number of days or weeks from `today`."""
    text = text.strip()
    if match := _RELATIVE_DATE_PATTERN.fullmatch(text.lower()):
        return today + timedelta(int(match["count"]) * (7 if match["weeks"] else 1))
    try:
        return date.fromisoformat(text)
    except ValueError:
        example_date = today + timedelta(30)
        raise FlashmtError(
            f"“{text}” is not a date. Write it as {example_date}, or as “30 days” or “4 weeks” from today."
        ) from None


def parse_number_input(text: str, field_name: str) -> float | None:
    """Parse `text` as a finite number, or return None if it is blank. `field_name` is used in the error.

    A comma before exactly three digits is a thousands separator. Any other comma is a decimal separator.
    """
    if not text.strip():
        return None
    with suppress(ValueError):
        number = float(_THOUSANDS_SEPARATOR_PATTERN.sub("", text).replace(",", "."))
        if math.isfinite(number):
            return number
    raise FlashmtError(f"{field_name} must be a number, not “{text.strip()}”.")
