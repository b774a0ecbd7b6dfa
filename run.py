#!/usr/bin/env python3
"""Set up a private environment, then run the demo or the tests. It needs only Python.

python3 run.py demo [--keep-running]
python3 run.py test [PYTEST ARGUMENTS]
python3 run.py setup
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / "bin" / "python"
SOURCES = ["budget", "compute", "services", "tenants"]
UNUSED = r"site-packages/(.*/tests?|pip|mypyc|ray/(rllib|tune|train|llm|data))/"
COMMANDS = {"demo": ["cfaas", "demo"], "test": ["pytest", "--numprocesses=2"], "setup": []}


def set_up() -> None:
    """Install the pinned packages and this project, unless that is already done."""
    inputs = b"".join(
        (ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")
    )
    wanted = hashlib.sha256(inputs + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=not PYTHON.with_name("pip").exists(), symlinks=True)
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    if subprocess.call([*install, "-r", "requirements.lock", "-e", "."], cwd=ROOT):
        sys.exit("The installation failed. The lines above say why.")
    # On every core, and for the sources too, which each Ray process would otherwise compile anew.
    compiler = [str(PYTHON), "-m", "compileall", "-qq", "-j0", "-x", UNUSED]
    subprocess.call([*compiler, ".venv/lib", *SOURCES], cwd=ROOT)
    stamp.write_text(wanted)


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if command not in COMMANDS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("cfaas needs Python 3.11 or later.")
    set_up()
    if COMMANDS[command]:
        os.chdir(ROOT)
        os.execv(PYTHON, [str(PYTHON), "-m", *COMMANDS[command], *arguments])


if __name__ == "__main__":
    main()
