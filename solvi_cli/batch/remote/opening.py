"""Choosing a pool from `--jobs` and `--cluster`."""

from contextlib import AbstractContextManager, nullcontext

from solvi_cli.batch.remote.pool import Pool
from solvi_cli.errors import SolviError
from solvi_cli.models.governor import Governor


def open_pool(
    jobs: int, cluster: str | None, max_requests: int | None = None, max_cost: float | None = None
) -> AbstractContextManager[Pool | None]:
    """None for one job. Call it before loading a spec: processes fork while that is still safe."""
    if cluster is not None:
        if jobs > 1:
            raise SolviError("give --jobs or --cluster, not both; a cluster has its own workers")
        from solvi_cli.batch.remote.cluster import Cluster

        return Cluster(cluster, max_requests, max_cost)
    if jobs > 1:
        from solvi_cli.batch.remote.processes import Processes

        return Processes(jobs, Governor(max_requests, max_cost))
    return nullcontext()
