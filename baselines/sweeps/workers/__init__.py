"""Carrying out a sweep's runs: on local processes, or on a Dask cluster that shares no files."""

from baselines.sweeps.workers.cluster import run_on_cluster
from baselines.sweeps.workers.local import run_locally
from baselines.sweeps.workers.tasks import Outcome

__all__ = ["Outcome", "run_locally", "run_on_cluster"]
