"""Time imports into an empty collection and exports from it, beside the `anki` package on the same file.

    python benchmarks/importing.py [--runs 3] [CASE...]

Anki writes the packages. Each run is a separate process, and the two programs alternate. A time runs from
the call until the cards are committed or the file is written, so flashmt's includes loading its readers
and replaying the history. The minimum over the runs is shown.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# Lazy, so that each measuring process loads only its own program, and the parent loads neither.
lazy from anki import collection as anki
lazy from synthetic_collection import create_anki_collection

lazy import flashmt


class ImportCase(NamedTuple):
    suffix: str
    card_count: int
    with_history: bool = False

    def __str__(self) -> str:
        return f"{self.card_count:,} cards{' and a million reviews' * self.with_history}, {self.suffix}"


CASES = {
    "apkg": ImportCase(".apkg", 20_000),
    "csv": ImportCase(".csv", 20_000),
    "large-apkg": ImportCase(".apkg", 100_000),
    "large-csv": ImportCase(".csv", 100_000),
    "history": ImportCase(".apkg", 100_000, with_history=True),
}


class Operations(NamedTuple):
    """One program's operations on a collection, in the order in which they run."""

    import_file: Callable[[], object]
    count_cards_and_reviews: Callable[[], list[int]]
    export_file: Callable[[], object]


def write_csv(path: Path, row_count: int) -> None:
    rng = random.Random(1)

    def generate_word() -> str:
        return "".join(rng.choices("aeiouáéñbcdfglmnprst", k=rng.randint(4, 10)))

    rows = (f"{generate_word()}{index},{generate_word()} {generate_word()}\n" for index in range(row_count))
    path.write_text("#separator:comma\n#html:false\n" + "".join(rows))


def write_package(path: Path, case: ImportCase) -> None:
    collection = anki.Collection(str(create_anki_collection(path.with_suffix(".anki2"), case.card_count)))
    options = anki.ExportAnkiPackageOptions(with_scheduling=case.with_history, legacy=False)
    collection.export_anki_package(out_path=str(path), options=options, limit=None)
    collection.close()


def build_anki_operations(data_directory: Path, input_path: Path, output_path: Path) -> Operations:
    collection = anki.Collection(str(data_directory / "collection.anki2"))

    def import_file() -> None:
        if input_path.suffix == ".csv":
            metadata = collection.get_csv_metadata(str(input_path), None)
            collection.import_csv(anki.ImportCsvRequest(path=str(input_path), metadata=metadata))
        else:
            options = anki.ImportAnkiPackageOptions(with_scheduling=True)
            collection.import_anki_package(
                anki.ImportAnkiPackageRequest(package_path=str(input_path), options=options)
            )

    def count_cards_and_reviews() -> list[int]:
        return [collection.card_count(), collection.db.scalar("SELECT count(*) FROM revlog")]

    def export_file() -> None:
        if output_path.suffix == ".csv":
            columns = {"with_tags": True, "with_deck": True, "with_notetype": False, "with_guid": False}
            collection.export_note_csv(out_path=str(output_path), limit=None, with_html=False, **columns)
        else:
            options = anki.ExportAnkiPackageOptions(with_scheduling=True, with_media=True)
            collection.export_anki_package(out_path=str(output_path), options=options, limit=None)

    return Operations(import_file, count_cards_and_reviews, export_file)


def build_flashmt_operations(data_directory: Path, input_path: Path, output_path: Path) -> Operations:
    collection = flashmt.open(data_directory)
    learner = collection.learner("learner")
    summaries = []
    return Operations(
        import_file=lambda: summaries.append(collection.import_file(input_path, history_for=learner)),
        count_cards_and_reviews=lambda: [summaries[0].cards, summaries[0].reviews],
        export_file=lambda: collection.export_file(output_path, history_of=learner),
    )


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def measure_program(program: str, input_path: Path) -> dict[str, object]:
    """Return the CPU seconds of the import and the export, the row counts, and the peak memory in MB."""
    build_operations = build_anki_operations if program == "anki" else build_flashmt_operations
    with tempfile.TemporaryDirectory() as temp_directory:
        output_path = Path(temp_directory, f"out{input_path.suffix}")
        operations = build_operations(Path(temp_directory), input_path, output_path)
        results = {
            "import": measure_cpu_seconds(operations.import_file),
            "counts": operations.count_cards_and_reviews(),
            "export": measure_cpu_seconds(operations.export_file),
        }
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return results | {"peak": peak_bytes / 1e6}


def run_subprocess(*arguments: object) -> str:
    """Run this script with `arguments`, and return its output."""
    return subprocess.check_output([sys.executable, __file__, *map(str, arguments)], text=True)


def print_case_row(case_name: str, run_count: int) -> None:
    """Measure both programs on one case, and print its table row."""
    case = CASES[case_name]
    runs_by_program = {"flashmt": [], "anki": []}
    with tempfile.TemporaryDirectory() as temp_directory:
        input_path = Path(temp_directory, f"words{case.suffix}")
        if case.suffix == ".csv":
            write_csv(input_path, case.card_count)
        else:  # in a subprocess, because a child's peak memory starts from its parent's
            run_subprocess("--package", case_name, input_path)
        for _ in range(run_count):
            for program, runs in runs_by_program.items():
                runs.append(json.loads(run_subprocess("--measure", program, input_path)))
    flashmt_runs, anki_runs = runs_by_program.values()
    assert [run["counts"] for run in flashmt_runs] == [run["counts"] for run in anki_runs], runs_by_program
    cells = []
    for operation in ("import", "export"):
        flashmt_seconds = min(run[operation] for run in flashmt_runs)
        anki_seconds = min(run[operation] for run in anki_runs)
        cells.append(f"{flashmt_seconds:.2f} s | {anki_seconds:.2f} s | {flashmt_seconds / anki_seconds:.1f}")
    print(f"| {case} | {' | '.join(cells)} | {min(run['peak'] for run in flashmt_runs):.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(CASES)}")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--package", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        program, input_path = options.measure
        print(json.dumps(measure_program(program, Path(input_path))))
    elif options.package:
        case_name, output_path = options.package
        write_package(Path(output_path), CASES[case_name])
    else:
        print("| file | import, CPU | Anki | ratio | export, CPU | Anki | ratio | flashmt's peak memory |")
        print("|---" * 8 + "|")
        for case_name in options.cases or CASES:
            print_case_row(case_name, options.runs)


if __name__ == "__main__":
    main()
