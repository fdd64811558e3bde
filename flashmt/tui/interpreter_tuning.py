"""Process-wide garbage collector and GIL settings that reduce key latency."""

import gc
import sys

# At the default of 5 ms, each query of an answer would wait that long for the GIL during planning.
_SWITCH_INTERVAL_SECONDS = 0.0002


def tune_interpreter() -> None:
    """Shorten the GIL switch interval, and exclude the objects created so far from garbage collection.

    Imported objects live until exit, so scanning them only delays key handling.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    gc.freeze()


class ImportFreezer:
    """Excludes the objects of lazily imported modules, such as SciPy, from garbage collection."""

    def __init__(self) -> None:
        self._module_count = 0

    def freeze_new_imports(self) -> None:
        """Call `gc.freeze` if modules were imported since the last call. No-op before `tune_interpreter`."""
        if self._module_count != len(sys.modules) and gc.get_freeze_count():
            self._module_count = len(sys.modules)
            gc.freeze()
