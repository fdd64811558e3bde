import subprocess
import sys

SCRIPT = """
import gc
from flashmt.cli.study import _import_app_class
app_class = _import_app_class()
print(gc.isenabled(), any(tracked is app_class for tracked in gc.get_objects()))
"""


def test_tui_import_is_excluded_from_garbage_collection():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.stdout == "True False\n", result.stderr
