"""A job as plain data, from which a worker makes the same job for itself."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from solvi_cli.batch.tracking import Tracker, journal_for
from solvi_cli.binding.data_reads import DataReads
from solvi_cli.errors import SolviError
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.governor import Governor
from solvi_cli.runtime.job import Job
from solvi_cli.spec.data import spec_data
from solvi_cli.spec.environment import Environment
from solvi_cli.spec.loader import load_spec

if TYPE_CHECKING:
    from solvi_cli.models.journal import Journal


class Copy(msgspec.Struct, frozen=True):
    """What stands in for the caller's disk on a cluster's worker."""

    root: str
    journal: "Journal"


# In a worker, by job token.
copies: dict[str, Copy] = {}
_loaded: dict[str, tuple[Job, Tracker | None]] = {}
_loading = threading.Lock()


class JobDescription(msgspec.Struct, frozen=True):
    spec: Path
    folder: Path  # where the relative paths of rows start
    command: str
    questions: list[str] | None
    audit: int
    variables: dict[str, str]
    replaying: bool
    fingerprints: Any  # those that the worker's spec must have
    cache: Path | None
    offline: bool
    trace: Path | None  # with the next two, what a `Tracker` is made from
    resumes: bool = False
    data_changed: bool = False
    token: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())

    @classmethod
    def of(
        cls, job: Job, cache: Path | None = None, offline: bool = False, trace: Path | None = None
    ) -> Self:
        spec = job.spec
        return cls(
            spec=spec.path,
            folder=spec.linker.folder,
            command=job.command,
            questions=job.questions,
            audit=job.audit,
            variables=spec.environment.shareable,
            replaying=spec.linker.replaying,
            fingerprints=_fingerprints(job),
            cache=cache and cache.absolute(),
            offline=offline,
            trace=trace,
        )

    def job(self, governor: Governor) -> Job:
        return self.load(governor)[0]

    def load(self, governor: Governor) -> tuple[Job, Tracker | None]:
        """Once in each worker."""
        with _loading:
            if self.token not in _loaded:
                _loaded[self.token] = self._load(governor)
            return _loaded[self.token]

    def _load(self, governor: Governor) -> tuple[Job, Tracker | None]:
        copy = copies.get(self.token)
        root = copy.root if copy else ""
        reads = DataReads() if self.trace else None
        spec = load_spec(
            Path(f"{root}{self.spec}"),
            Gateway(self.cache, self.offline, governor=governor),
            Environment(self.variables, self.replaying, prefer_given=True),
            rows_folder=self.folder,
        )
        job = Job(spec, self.command, self.questions, self.audit)
        if _fingerprints(job) != self.fingerprints:
            raise SolviError(
                f"a worker's copy of {self.spec.name}, or of code or files that it uses, differs "
                "from the caller's; install the same code there, and edit nothing during a run"
            )
        if reads is None or self.trace is None:
            return job, None
        journal = journal_for(job, self.trace)
        journal = copy.journal if copy and journal else journal
        tracker = Tracker(job, spec_data(spec, reads, root), journal, self.resumes)
        tracker.data_changed = self.data_changed
        return job, tracker


def forget(token: str) -> None:
    """Let a long-lived worker drop what a finished run left with it."""
    copies.pop(token, None)
    if token in _loaded:
        job, tracker = _loaded.pop(token)
        job.spec.gateway.close()
        job.spec.linker.originals.close()
        if tracker:
            tracker.data.reads.close()


def _fingerprints(job: Job) -> Any:
    return job.spec.fingerprints.whole, job.spec.fingerprints.learned
