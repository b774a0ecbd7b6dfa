"""Every figure of docs/performance.md, and its plot: `python -m benchmarks [NAME …]`.

It needs the `dev` and `peers` groups, and an otherwise idle machine for about an hour.
"""

import subprocess
import sys

RUNS = {
    "serving": ["20000", "200000", "1000000", "2000000"],
    "in_process": [],
    "peer_speed": [],
    "load": [],
    "neighbours": [],
    "soak": [],
    "device": [],
    "audit": [],
    "explanations": ["--peer"],
}

for name in sys.argv[1:] or RUNS:
    print(f"\n== {name}", flush=True)
    module, arguments = ("load", ["soak"]) if name == "soak" else (name, RUNS[name])
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
