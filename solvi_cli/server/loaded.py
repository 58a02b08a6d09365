"""One loading of a served spec. Its learned files may change while it serves; nothing else does."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

from solvi_cli.binding.originals import stamp_of
from solvi_cli.errors import Outage, SolviError
from solvi_cli.features.guarantee.file import calibration_path, parse_calibration, read_calibrations
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.files import read_learned
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.governor import Governor
from solvi_cli.runtime.runtime import Runtime
from solvi_cli.server.confinement import own_databases
from solvi_cli.server.logs import log
from solvi_cli.server.options import SpecOptions
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.reader import json_row_reader
from solvi_cli.values.objects import SPEC_PACKAGE


class Loaded(Runtime):
    """A memory or a calibration that cannot be read leaves the one before it in service."""

    broken_files: Mapping[str, object] | None = None  # the stamps at which relinking failed

    def __init__(
        self, options: SpecOptions, governor: Governor, vet: Callable[[Spec], None] | None
    ) -> None:
        gateway = Gateway(options.cache, options.offline, None, options.max_cost, governor)
        super().__init__(options.spec, gateway, options.trace, options.questions)
        try:
            _refuse_damaged_calibration(self.spec)
            if vet:
                vet(self.spec)
            self.read_row = json_row_reader(self.spec.inputs)
            self.own_databases = own_databases(self.spec)
            self.files = self.spec.linker.originals.files
            self.questions = [plan.question for plan in self.prepare("run").plan.questions.values()]
        except BaseException:
            self.close()
            raise
        _warn_of_idle_guarantees(self.spec)
        if gateway.concurrency:  # or else the first requests would wait for these
            import_module("solvi_cli.models.client")
            import_module("solvi_cli.models.http")
            self._pool.keep(gateway.concurrency // options.processes)

    def close(self, grace: float = 0) -> None:
        super().close(grace)
        self._pool.keep(0)

    def relinked(self) -> Spec:
        old = self.spec
        learned = old.linker.learned_files
        stamps = {path: stamp_of(path) for path in learned.stamps}
        try:
            _refuse_damaged_calibration(old)
            new = super().relinked()
        except SolviError as error:
            if stamps != self.broken_files:
                log("reload_failed", "error", error=str(error))
            self.broken_files = stamps
            if any(map(_holds_replaced_calibration, old.with_inner().values())):
                raise Outage(f"a calibration changed, and cannot be taken up: {error}") from None
            learned.stamps.update(stamps)
            return old
        self.broken_files = None
        log("reloaded", what="learned files")
        _warn_of_idle_guarantees(new)
        return new

    def require_only_own_code_changed(self) -> None:
        """Python imports an installed module once, so the trace would name code that is not run."""
        installed = {
            vars(module).get("__file__")
            for name, module in sys.modules.copy().items()
            if not name.startswith(SPEC_PACKAGE) and hasattr(module, "__dict__")
        }
        for file, text in self.spec.linker.originals.code_texts.items():
            if str(file) in installed and _text_of(file) != text:
                raise SolviError(f"{file} is not beside the spec; restart to take up its change")


def guarantees_of(spec: Spec) -> dict[str, Guarantee]:
    return spec.linker.all(Guarantee)


def _text_of(file: Path) -> bytes:
    return read_learned(file).replace(b"\r\n", b"\n")


def _refuse_damaged_calibration(spec: Spec) -> None:
    for damaged in filter(_has_damaged_calibration, spec.with_inner().values()):
        path = calibration_path(damaged.path)
        raise SolviError(f"{path} is damaged; restore it, or run `solvi calibrate`")


def _has_damaged_calibration(spec: Spec) -> bool:
    data = read_learned(calibration_path(spec.path)) if guarantees_of(spec) else b""
    return bool(data) and parse_calibration(data) is None


def _holds_replaced_calibration(spec: Spec) -> bool:
    """Whether it answers under a calibration that has since been withdrawn, replaced or removed."""
    saved = read_calibrations(calibration_path(spec.path))
    return not _has_damaged_calibration(spec) and any(
        name not in saved or saved[name].withdrawn or saved[name].id != guarantee.calibration_id
        for name, guarantee in guarantees_of(spec).items()
        if not guarantee.problem
    )


def _warn_of_idle_guarantees(spec: Spec) -> None:
    for start, each in spec.with_inner().items():
        for name, guarantee in guarantees_of(each).items():
            if guarantee.problem:
                log("question_abstains", "warning", question=start + name, why=guarantee.problem)
