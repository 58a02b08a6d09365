"""Whether the usual `OTEL_*` variables ask for spans."""

import os
import sys
from functools import cache

from solvi_cli.errors import SolviError, import_extra

_ASKING = ("TRACES_EXPORTER", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT")


def spans_wanted() -> bool:
    def variable(name: str) -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower()

    is_off = variable("SDK_DISABLED") == "true" or variable("TRACES_EXPORTER") == "none"
    return any(map(variable, _ASKING)) and not is_off and _sdk_is_installed()


@cache
def _sdk_is_installed() -> bool:
    """Platforms set these variables for every program, so its absence is no error."""
    try:
        import_extra("opentelemetry.sdk", extra="otel")
    except SolviError as error:
        print(f"solvi: warning: no spans are sent, as {error}", file=sys.stderr)
        return False
    return True
