"""Cleans up after an embedded server that was killed, for Ray's agents would outlive it."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from select import select

import psutil

LOOK_SECONDS = 1


@contextmanager
def reaped(scratch: str) -> Iterator[None]:
    """If this process dies in here, its descendants are killed and `scratch` is removed."""
    command = [sys.executable, "-m", __name__, scratch]
    # In a session of its own, so that Ctrl-C does not reach it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as reaper:
        try:
            yield
        finally:
            reaper.kill()


def _watch(scratch: str) -> None:
    me, family = psutil.Process(), set[psutil.Process]()
    server = psutil.Process(me.ppid())
    # Listed ahead, since orphans cannot be traced to the server. Its death closes the pipe.
    while not select([sys.stdin], [], [], LOOK_SECONDS)[0]:
        with suppress(psutil.NoSuchProcess):
            family = {*filter(psutil.Process.is_running, family), *server.children(recursive=True)}
    for member in family - {me}:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
