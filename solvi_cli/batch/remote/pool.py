"""What `--jobs` and `--cluster` have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from solvi_cli.batch.remote.job_description import JobDescription
    from solvi_cli.models.governor import Governor
    from solvi_cli.spec.loader import Spec

# A module-level function, run by a worker on a chunk, with the governor that all of them share.
ChunkTask = Callable[[list[Any], "Governor"], list[Any]]


class WorkerLost(Exception):
    """The worker died before it finished its chunk."""


class Pool(Protocol):
    lanes: int  # how many chunks to keep under way
    governor: "Governor"

    def provide(self, description: "JobDescription", spec: "Spec") -> None:
        """Make the job's spec loadable by every worker."""

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]: ...

    def interrupt(self) -> None:
        """Have the chunks under way end early, with what they have."""


class Proxy:
    """Stands in for an object that lives in another process."""

    def __init__(self, call: Callable[[str, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **keywords: self._call(method, args, keywords)
