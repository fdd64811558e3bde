"""Reading of Excel and OpenDocument workbooks."""

import datetime
import zipfile

import openpyxl
import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_front_answer_pairs, read_test_bundle

EXPECTED_PAIRS = [("el perro", "dog, hound"), ("el año", "year")]


def test_workbook_creates_subdeck_for_each_sheet_with_cards(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for title, rows in {
        "Numbers": [(1, "uno"), (2.5, "dos y medio")],
        "Odd": [(True, datetime.date(2026, 1, 5))],
    }.items():
        sheet = workbook.create_sheet(title)
        for row in [(), ("Front", "Back"), *rows]:
            sheet.append(row)
    workbook.save(path := tmp_path / "workbook.xlsx")
    assert read_front_answer_pairs(path) == [("1", "uno"), ("2.5", "dos y medio"), ("TRUE", "2026-01-05")]
    bundle = read_test_bundle(path)
    assert [card.deck_name for card in bundle.cards] == ["words::Numbers"] * 2 + ["words::Odd"]
    assert "holds no cards" in str(bundle.notices[0])


@pytest.mark.parametrize("cell_address", ["XFD1048576", "XFD9", "ALL90000"])
def test_workbook_is_rejected_when_distant_cell_exceeds_limit(tmp_path, cell_address):
    workbook = openpyxl.Workbook()
    workbook.active.append(["uno", "one"])
    workbook.active[cell_address] = "x"
    workbook.save(path := tmp_path / "workbook.xlsx")
    with pytest.raises(FlashmtError, match="limit"):
        read_test_bundle(path)


def test_open_document_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{cell.format(front)}{cell.format(back)}</table:table-row>"
        for front, back in EXPECTED_PAIRS
    )
    with zipfile.ZipFile(path := tmp_path / "workbook.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert read_front_answer_pairs(path) == EXPECTED_PAIRS
