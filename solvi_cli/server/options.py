"""What a server was started with. Worker processes are sent a copy."""

from pathlib import Path

import msgspec

DEFAULT_MAX_BODY = 1 << 20
DEFAULT_MAX_QUEUE = 2048


class SpecOptions(msgspec.Struct, frozen=True):
    """For any way of offering a spec. Paths are absolute, with their links left unresolved."""

    spec: Path
    trace: Path | None
    questions: list[str]
    timeout: float  # seconds for a row
    allow: list[str]  # the folders, files and URLs that rows may name
    private: list[Path]  # what they may never name
    cache: Path | None
    offline: bool
    max_requests: int | None
    max_cost: float | None
    processes: int = 1  # that share each model's concurrency


class HttpOptions(msgspec.Struct, frozen=True):
    host: str
    allow_hosts: list[str]
    max_body: int
    max_queue: int
    log_requests: bool
    shadow: Path | None
    shadow_max_cost: float | None
