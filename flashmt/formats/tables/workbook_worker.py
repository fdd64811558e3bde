"""Subprocess that reads a workbook from stdin and writes its pickled `WorkbookSheets` to stdout.

A few bytes can declare gigabytes of cells, and calamine allocates them all before their count is available.
A separate process can have a memory limit, which is its only argument, in bytes.
"""

import io
import pickle
import sys
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

type WorkbookSheets = dict[str, list[tuple[int, list[object]]] | None]
"""The nonempty rows of each sheet as (row number, cells), by title. None for a hidden sheet."""


def _parse_workbook(data: bytes) -> WorkbookSheets:
    sheets: WorkbookSheets = {}
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for metadata in workbook.sheets_metadata:
            sheets[metadata.name] = None
            if metadata.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
                rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
                sheets[metadata.name] = [
                    (number, [*cells]) for number, cells in rows if cells.count("") < len(cells)
                ]
    return sheets


def _run_worker(max_memory_bytes: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every platform has resource limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
    try:
        pickle.dump(_parse_workbook(sys.stdin.buffer.read()), sys.stdout.buffer)
    except CalamineError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _run_worker(int(sys.argv[1]))
