"""Starts a Ray node for each line of JSON that it reads, and lists it in the file named.

`ray start` adds a worker only in a mode that looks up a route to the internet.
"""

import json
import os
import sys
from pathlib import Path

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster = Cluster()
    for line in sys.stdin:
        environment, options = json.loads(line)
        os.environ.update(environment)
        node = cluster.add_node(wait=False, **options)
        with Path(sys.argv[1]).open("a") as started:
            print(node.node_id, node.all_processes["raylet"][0].process.pid, file=started)
