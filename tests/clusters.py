"""A Ray cluster of several nodes, all on this machine and all on loopback."""

import os
from contextlib import contextmanager
from pathlib import Path

from wordsight.cluster.runtime import environment, private_environment


@contextmanager
def local_cluster(*workers, **head):
    """Yield a `ray.cluster_utils.Cluster`. Each worker, like the head, is `add_node`'s options.

    Inside the block, this process and its children hold the cluster's token, so
    `connected(cluster.address)` and `--ray ADDRESS` work. `serve deploy` needs
    `include_dashboard=True` and a free `dashboard_port`.
    """
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    with private_environment() as home:
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            # The head's workers keep this HOME, so they are told where the model cache is.
            with environment({"HOME": str(home), "XDG_CACHE_HOME": cache}):
                cluster.add_node(**{"include_dashboard": False} | head)
            for worker in workers:
                cluster.add_node(**worker)
            cluster.wait_for_nodes()
            yield cluster
        finally:
            cluster.shutdown()
