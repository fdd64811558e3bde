from collections import Counter

import pytest

from flashmt.tui.accents import cycle_accent


@pytest.mark.parametrize(
    ("letter", "deck_text", "expected_forms"),
    [("e", "", "éè"), ("e", "èèé", "èé"), ("N", "ñ", "Ñ"), ("は", "", "ばぱは"), ("s", "ß", "ß")],
)
def test_cycle_accent_orders_forms_by_frequency(letter, deck_text, expected_forms):
    for expected_form in expected_forms:
        letter = cycle_accent(letter, Counter(deck_text))
        assert letter == expected_form
