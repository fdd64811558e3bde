from datetime import date, timedelta

import pytest

from flashmt.errors import FlashmtError
from flashmt.tui.parsing import parse_date_input, parse_number_input

TODAY = date(2027, 3, 1)


@pytest.mark.parametrize(
    ("text", "expected_offset"), [("0", 0), ("in 3 days", 3), ("2w", 14), (" 1 Week ", 7), ("2027-03-15", 14)]
)
def test_parse_date_input_accepts_relative_and_iso_dates(text, expected_offset):
    assert parse_date_input(text, TODAY) == TODAY + timedelta(expected_offset)


@pytest.mark.parametrize("text", ["", "soon", "2027-02-30"])
def test_parse_date_input_rejects_other_text(text):
    with pytest.raises(FlashmtError, match="is not a date"):
        parse_date_input(text, TODAY)


@pytest.mark.parametrize(
    ("text", "expected"), [(" ", None), ("2,5", 2.5), ("1,500", 1500), ("1,500.5", 1500.5)]
)
def test_parse_number_input_distinguishes_decimal_and_thousands_commas(text, expected):
    assert parse_number_input(text, "Minutes") == expected


@pytest.mark.parametrize("text", ["ten", "nan", "inf"])
def test_parse_number_input_rejects_all_but_finite_numbers(text):
    with pytest.raises(FlashmtError, match="Minutes must be a number"):
        parse_number_input(text, "Minutes")
