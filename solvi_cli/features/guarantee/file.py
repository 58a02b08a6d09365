"""The calibration file beside a spec: each question's thresholds, and what they are valid for."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from solvi_cli.files import read_learned, rewriting
from solvi_cli.stats.histogram import Histogram
from solvi_cli.values.jsontext import Json, canonical, digest

FORMAT: Literal[2] = 2
_MARK_BYTES = 4


class Threshold(msgspec.Struct, kw_only=True, omit_defaults=True):
    threshold: float | None  # None: no threshold keeps the promise
    promise: str | None
    answered: float
    risk: float
    error: float
    n: int


class Sample(msgspec.Struct):
    """The rows of a labelled file, so that the next calibration can tell which were added."""

    fields: list[str]
    packed: bytes = b""

    def mark_of(self, encoded_row: Json) -> bytes:
        values = [encoded_row.get(name) for name in self.fields]
        return sha256(canonical(values).encode()).digest()[:_MARK_BYTES]

    @property
    def marks(self) -> list[bytes]:
        starts = range(0, len(self.packed), _MARK_BYTES)
        return [self.packed[at : at + _MARK_BYTES] for at in starts]


class Refutation(msgspec.Struct):
    """What the last withdrawal leaves to the calibrations after it."""

    time: str
    onset: str  # rows from before this time would hide what broke the promise
    sample: Sample | None  # and so would these labelled ones


class Calibration(Threshold, kw_only=True, omit_defaults=True):
    """One question's. With `per`, its own figures are the sums over its `groups`."""

    groups: dict[str, Threshold] = {}
    memories: list[str] = []  # the fingerprints of those that it depends on
    data: dict[str, str] = {}  # a digest of each data file that the spec read
    served: dict[str, list[str]] = {}  # for each model, the names that its server reported
    signals: Histogram | None = None  # None: it was made in format 1
    sample: Sample | None = None
    withdrawals: int = 0  # of the question's calibrations before this one
    withdrawn: str | None = None  # why
    refutation: Refutation | None = None
    on_probation: bool = False  # it was made from the refuted sample, and so promises nothing
    accepts_others: bool = False  # `correct:` may accept another answer than the label

    def threshold_for(self, group: str | None) -> float | None:
        found = self if group is None else self.groups.get(group)
        return found.threshold if found else None

    @property
    def is_from_format_1(self) -> bool:
        return self.signals is None

    @property
    def id(self) -> str:
        """What traces know it by. Made again from the same rows, it has the same."""
        own = msgspec.structs.replace(self, withdrawn=None, sample=None, refutation=None)
        return digest(msgspec.to_builtins(own))[:12]


class CalibrationFile(msgspec.Struct):
    format: Literal[1, 2]
    fingerprint: str
    questions: dict[str, Calibration]


def calibration_path(spec: Path) -> Path:
    return spec.with_name(f"{spec.stem}.calibration.json")


def withdrawals_path(spec: Path) -> Path:
    """It has each question's last withdrawn calibration, in case the other file is lost."""
    return spec.with_name(f"{spec.stem}.withdrawn.json")


def parse_calibration(data: bytes) -> CalibrationFile | None:
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=CalibrationFile)
    except msgspec.DecodeError:
        return None


@contextmanager
def editing_calibration(
    path: Path, if_damaged: CalibrationFile | None = None
) -> Iterator[CalibrationFile]:
    """The file as it is now, with other writers held off. A block that raises saves nothing."""
    with rewriting(path, mode=0o666) as (data, write):
        saved = parse_calibration(data) or deepcopy(if_damaged) or CalibrationFile(FORMAT, "", {})
        saved.format = FORMAT
        yield saved
        write([msgspec.json.format(msgspec.json.encode(saved)), b"\n"])


def read_calibrations(
    path: Path, if_damaged: CalibrationFile | None = None
) -> dict[str, Calibration]:
    """By question, whether or not they still stand."""
    data = read_learned(path)
    saved = (parse_calibration(data) or if_damaged) if data else None
    return saved.questions if saved else {}
