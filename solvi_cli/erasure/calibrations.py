"""Erasing the marks by which a calibration knows its labelled rows. Its thresholds stay."""

from solvi_cli.erasure.scope import Scope, named_by
from solvi_cli.features.guarantee.file import Sample, editing_calibration, read_calibrations


def erase_marks(scope: Scope) -> int:
    def kept(sample: Sample) -> list[bytes]:
        erased = {sample.mark_of(decision["input"]) for decision in scope.decisions}
        return [mark for mark in sample.marks if mark not in erased]

    count = 0
    for spec in {named_by(run, run["spec"]) for run in scope.headers.values() if "spec" in run}:
        samples = (calibration.sample for calibration in read_calibrations(spec).values())
        if any(sample and kept(sample) != sample.marks for sample in samples):
            with editing_calibration(spec) as saved:
                for sample in filter(None, (c.sample for c in saved.questions.values())):
                    count += len(sample.marks) - len(marks := kept(sample))
                    sample.packed = b"".join(marks)
    return count
