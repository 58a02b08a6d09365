"""The specs of a trace's runs, loaded as those runs saw them."""

from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec, load_spec
from solvi_cli.trace.records import Header
from solvi_cli.values.jsontext import canonical


class RecordedSpecs:
    """Loads each spec once for each set of recorded variables, however many runs used it."""

    def __init__(self, spec: Path | None, offline: bool = True) -> None:
        """Without `spec`, each run gets the file that it was made with."""
        self._spec, self._offline = spec, offline
        self._loaded: dict[tuple[Path, str], Spec] = {}

    def of(self, header: Header) -> Spec:
        path = self._spec or self._named_by(header)
        key = path, canonical(header["env"])
        if key not in self._loaded:
            gateway = Gateway(offline=self._offline)
            self._loaded[key] = load_spec(path, gateway, recorded_env=header["env"])
        return self._loaded[key]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(str(path) for path, _ in self._loaded))

    def close(self) -> None:
        for spec in self._loaded.values():
            spec.gateway.close()

    def _named_by(self, header: Header) -> Path:
        trace = Path(header["read_from"])
        path = (trace.resolve().parent / header["spec"]).resolve()
        if not path.is_file():
            raise SolviError(
                f"{trace} was made with {path}, which is not there; name it with --spec"
            )
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def job_like(header: Header, spec: Spec) -> Job:
    """The job of a recorded run, as far as `spec` still has its section and its questions."""
    command = header["command"] if header["command"] in ("run", *spec.loops) else "ask"
    questions = [name for name in header["questions"] or () if name in spec.catalog.questions]
    return Job(spec, command, questions)
