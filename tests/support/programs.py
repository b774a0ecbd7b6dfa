"""Outside programs that tests run. `.ci/programs` installs them."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

INSTALLED = Path(__file__).parents[2] / ".programs" / "bin"


def program(name):
    """Its path. A test that lacks it is skipped, but fails in CI."""
    if path := shutil.which(name, path=INSTALLED) or shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"{name} is not installed. Run .ci/programs.")


def free_ports(count):
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def free_port():
    return free_ports(1)[0]


@contextmanager
def running(command, log, **options):
    """A process that writes to the file `log`, and is killed afterwards with all that it began."""
    with log.open("a") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
    try:
        yield process
    finally:
        kill_tree(process)
        process.wait()


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
