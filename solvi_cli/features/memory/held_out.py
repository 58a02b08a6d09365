"""The tape for a labelled row, which a memory may hold."""

from solvi_cli.engine.tape import Tape


class HeldOut(Tape):
    """Memories leave out their cases of this row's text, so that it fares as a fresh row would."""

    __slots__ = ()
    leaves_out = True
    has_met_case = False  # a memory holds the row's text

    @classmethod
    def in_place_of(cls, unused: Tape) -> "HeldOut":
        return cls(unused._earlier if unused.is_repeat else None)

    def _of_the_same_kind(self) -> Tape:
        """Even while the outer spec is calibrated, an inner one's guarantees hold as they will."""
        return HeldOut()
