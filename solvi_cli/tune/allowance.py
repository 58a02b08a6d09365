"""Keeping the requests of all variants together within what `estimate` shows for one run."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from threading import Lock

from solvi_cli.features.demands import Demands
from solvi_cli.runtime.job import Job
from solvi_cli.tune.cases import Case


class Allowance:
    """A variant can need a new reply from a judge, a later round or a model that reads a winner."""

    def __init__(self, job: Job, cases: Sequence[Case]) -> None:
        self.is_enforced = False  # not on the reference, which `estimate` has counted
        self._job, self._cases = job, cases
        self._made, self._lock = Counter[str](), Lock()

    def take(self, part: str, requests: int, is_exempt: bool) -> bool:
        """Whether the part may make these requests. If so, they are counted."""
        with self._lock:
            # A part that `estimate` does not list, such as a function without `cost:`, is free.
            is_limited = self.is_enforced and not is_exempt and part in self._estimated
            if is_limited and self._made[part] + requests > self._estimated[part]:
                return False
            self._made[part] += requests
            return True

    @cached_property
    def _estimated(self) -> Counter[str]:
        job, requests = self._job, Counter[str]()
        demands = Demands(job.spec, job.plan, job.loops, job.audit)
        for case in self._cases:
            for demand in demands.of(job.spec.inputs.facts(case.row.data)):
                requests[demand.fact] += demand.requests
        return requests
