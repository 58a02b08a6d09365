"""A job as plain data, from which a worker makes the same job for itself."""

import os
import threading
from pathlib import Path
from typing import Any, Self

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.governor import Governor
from solvi_cli.runtime.job import Job
from solvi_cli.spec.environment import Environment
from solvi_cli.spec.loader import load_spec

# In a worker, by token: the jobs made so far, and the folders that specs were unpacked into.
_jobs: dict[str, Job] = {}
_loading = threading.Lock()
unpacked: dict[str, Path] = {}


class JobDescription(msgspec.Struct, frozen=True):
    spec: Path
    command: str
    questions: list[str] | None
    audit: int
    variables: dict[str, str]
    replaying: bool
    guard: Any  # the fingerprints that the worker's spec must have
    cache: Path | None
    offline: bool
    token: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())

    @classmethod
    def of(cls, job: Job, cache: Path | None = None, offline: bool = False) -> Self:
        spec = job.spec
        return cls(
            spec=spec.path,
            command=job.command,
            questions=job.questions,
            audit=job.audit,
            variables=spec.environment.shareable,
            replaying=spec.linker.replaying,
            guard=_guard(job),
            cache=cache and cache.absolute(),
            offline=offline,
        )

    def job(self, governor: Governor) -> Job:
        with _loading:
            if self.token not in _jobs:
                _jobs[self.token] = self._load(governor)
            return _jobs[self.token]

    def _load(self, governor: Governor) -> Job:
        spec = load_spec(
            unpacked.get(self.token, self.spec.parent) / self.spec.name,
            Gateway(self.cache, self.offline, governor=governor),
            Environment(self.variables, self.replaying, prefer_given=True),
            rows_folder=self.spec.parent,
        )
        job = Job(spec, self.command, self.questions, self.audit)
        if _guard(job) != self.guard:
            raise SolviError(
                f"a worker's copy of {self.spec.name}, or of code or files that it uses, differs "
                "from the caller's; install the same code there, and edit nothing during a run"
            )
        return job


def forget(token: str) -> None:
    """Let a long-lived worker drop what a finished run left with it."""
    unpacked.pop(token, None)
    if job := _jobs.pop(token, None):
        job.spec.gateway.close()


def _guard(job: Job) -> Any:
    return job.spec.fingerprints.whole, job.spec.fingerprints.learned
