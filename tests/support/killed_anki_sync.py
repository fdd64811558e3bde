"""A script that syncs with Anki, and sends itself SIGKILL at the first `profiler_event` of `function_name`.

`runpy.run_path` supplies the global `arguments`.
"""

import os
import signal
import sys

import flashmt

data_directory, function_name, profiler_event = globals()["arguments"]


def kill_at_event(frame, event, argument):
    if event == profiler_event and frame.f_code.co_name == function_name:
        os.kill(os.getpid(), signal.SIGKILL)


with flashmt.open(data_directory) as collection:
    learner = collection.learner("learner")
    sys.setprofile(kill_at_event)
    assert learner.sync.run_anki(confirm=True).error is None
