"""Users' files are parsed in a child process, which is ended if it takes too much memory or time.

A small file can unfold to any size, in ways that only its parser knows.
"""

import logging
import os
import pickle
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from select import select
from typing import IO, Any, TypeVar

import psutil

from cfaas.errors import CfaasError, InvalidInput
from cfaas.messages import say
from cfaas.telemetry.logs import log_as_json
from cfaas_budget import Deadline

Result = TypeVar("Result")

LEAST_BYTES = 256 * 2**20
UNFOLDING = 1_000
"""Beyond that, the memory allowed for each byte that is read. Compression gains a few hundred."""
LEAST_SECONDS, MOST_SECONDS = 30, 600
SECONDS_A_MEGABYTE = 60
LOOK_SECONDS = 0.005
KEPT_BYTES = 400 * 2**20
"""A child that has grown past this is not used again, since it would keep the memory."""
NICENESS = 10

log = logging.getLogger("cfaas.sandbox")


class Sandbox:
    """Any number of threads may use it, each with a child of its own. One child is kept ready."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._idle: deque[psutil.Popen] = deque()

    def run(self, work: Callable[[bytes], Result], file: IO[bytes], beside: int = 0) -> Result:
        """`work` must pickle. `beside` counts the bytes of a stored table that it reads too."""
        size = file.seek(0, os.SEEK_END)
        room = min(LEAST_BYTES + UNFOLDING * (size + beside), self._most_bytes)
        seconds = min(LEAST_SECONDS + SECONDS_A_MEGABYTE * (size + beside) / 1e6, MOST_SECONDS)
        child = self._child()
        try:
            ceiling = child.memory_info().rss + room
            pickle.dump((work, size), child.stdin)
            file.seek(0)
            shutil.copyfileobj(file, child.stdin)
            child.stdin.flush()
            _watch(child, ceiling, room, seconds)
            outcome = pickle.load(child.stdout)
            if not self._idle and child.memory_info().rss < KEPT_BYTES:
                self._idle.append(child)
                child = None
        except (EOFError, BrokenPipeError, pickle.UnpicklingError, psutil.NoSuchProcess):
            detail = say(
                "The file's reader stopped. It may be damaged or too large. Save it as CSV."
            )
            raise InvalidInput(detail, code="unreadable_table") from None
        finally:
            if child:
                _end(child)
        if isinstance(outcome, Exception):
            raise outcome
        result: Result = outcome
        return result

    def close(self) -> None:
        while self._idle:
            _end(self._idle.pop())

    def _child(self) -> Any:
        with suppress(IndexError):
            if (kept := self._idle.pop()).poll() is None:
                return kept
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        child = psutil.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        pickle.load(child.stdout)  # It is ready.
        return child


def _watch(child: Any, ceiling: int, room: int, seconds: float) -> None:
    deadline = Deadline.after(seconds)
    while not select([child.stdout], [], [], LOOK_SECONDS)[0]:
        if child.memory_info().rss > ceiling:
            raise InvalidInput(
                say(
                    "The file unfolds to more than {room:,} MiB, the limit for its size. Send"
                    " less, or send a table as plain CSV and a spec as JSON.",
                    room=room // 2**20,
                ),
                code="table_too_large",
                limit=room,
            )
        if deadline.passed():
            raise InvalidInput(
                say(
                    "The file was not read within {seconds:.0f} s. Send less, or send plain CSV.",
                    seconds=seconds,
                ),
                code="table_too_large",
            )


def _end(child: Any) -> None:
    with suppress(psutil.NoSuchProcess):
        child.kill()
    with suppress(BrokenPipeError):
        child.communicate()


def _serve() -> None:
    """It ends when its parent does, for that closes the pipe."""
    os.nice(NICENESS)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    import cfaas.runtime.table_work  # noqa: F401

    outcome: object = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(outcome, replies)
            replies.flush()
            del outcome
            work, size = pickle.load(requests)
            try:
                outcome = work(requests.read(size))
            except CfaasError as refusal:
                outcome = refusal.with_traceback(None)
            except Exception as fault:
                log.exception("A file's reader failed")
                outcome = RuntimeError(type(fault).__name__)
            del work


if __name__ == "__main__":
    log_as_json()
    _serve()
