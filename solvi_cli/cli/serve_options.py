"""What `serve` and `mcp` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import SolviError
from solvi_cli.server.options import SpecOptions

LIMITS = "Limits"
DEFAULT_TIMEOUT = 120

Timeout = Annotated[
    float,
    Option(metavar="SECONDS", help="A row that takes longer is an outage.", rich_help_panel=LIMITS),
]
MaxBody = Annotated[
    int, Option(min=2, metavar="BYTES", help="The largest row.", rich_help_panel=LIMITS)
]
MaxQueue = Annotated[
    int,
    Option(min=1, metavar="N", help="The most rows that a process holds.", rich_help_panel=LIMITS),
]
Allow = Annotated[
    list[str] | None,
    Option(
        metavar="PATH|URL",
        envvar="SOLVI_ALLOW",
        help="A folder, file or database URL that rows may name; may be repeated.",
        rich_help_panel=LIMITS,
    ),
]


def spec_file(spec: Path) -> Path:
    return (spec / "spec.yaml" if spec.is_dir() else spec).absolute()


def spec_options(
    spec: Path,
    trace: Path,
    questions: list[str] | None,
    timeout: float,
    allow: list[str] | None,
    models: Models,
    private: Sequence[Path | None] = (),
) -> SpecOptions:
    if not 0 < timeout < 1e7:
        raise SolviError("--timeout is a number of seconds above 0")
    return SpecOptions(
        spec=spec_file(spec),
        trace=trace.absolute(),
        questions=opt.question_names(questions),
        timeout=timeout,
        allow=allow or [],
        private=[path.absolute() for path in (trace, models.cache, *private) if path],
        cache=models.cache and models.cache.absolute(),
        offline=models.offline,
        max_requests=models.max_requests,
        max_cost=models.max_cost,
    )
