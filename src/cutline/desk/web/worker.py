"""Models in a process of their own, at a low priority, so that the page never waits for them.

That process runs this module, and answers each line of JSON with another.
"""

import json
import os
import queue
import signal
import sys
from contextlib import suppress
from subprocess import PIPE, Popen
from threading import Lock, Thread
from typing import Any

from cutline.core.errors import CutlineError, described


class Worker:
    """It starts on the first request, and ends when this process does, however that ends."""

    def __init__(self) -> None:
        self._process: Any = None
        self._starting, self._is_closed = Lock(), False

    def ask(self, job: str, **arguments: Any) -> Any:
        """`job` is a function in `jobs.py`. For one thread at a time."""
        with self._starting:
            if self._is_closed:
                raise CutlineError("The desk has closed.")
            if not self._process:
                command = [sys.executable, "-P", "-m", __name__]
                found = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
                self._process = Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=found)
            process, line = self._process, ""
        with suppress(OSError, ValueError):
            print(json.dumps([job, arguments]), file=process.stdin, flush=True)
            line = process.stdout.readline()
        if not line:
            self._stop()
            raise CutlineError("The model's process stopped, perhaps for want of memory.")
        answer, error = json.loads(line)
        if error:
            raise CutlineError(error)
        return answer

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _stop(self) -> None:
        with self._starting:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to act on
    if hasattr(os, "nice"):
        os.nice(10)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a model prints is no answer
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    from cutline.desk.web import jobs

    while True:
        job, arguments = json.loads(requests.get())
        try:
            reply = [getattr(jobs, job)(**arguments), None]
        except Exception as error:  # anybody's model may raise anything
            reply = [None, str(error) if isinstance(error, CutlineError) else described(error)]
        print(json.dumps(reply), file=answers, flush=True)


if __name__ == "__main__":
    _serve()
