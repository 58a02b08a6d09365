"""The tape on which `calibrate` decides a row."""

from collections.abc import Mapping

from solvi_cli.engine.tape import Recording
from solvi_cli.features.memory.held_out import HeldOut


class Measuring(HeldOut):
    """Guarantees withhold nothing. A cascade looks for the confidence in `sought`, by question."""

    __slots__ = ("sought",)

    def __init__(
        self, earlier: Recording | None, sought: Mapping[str, float], leaves_out: bool = True
    ) -> None:
        super().__init__(earlier)
        self.sought, self.leaves_out = sought, leaves_out
