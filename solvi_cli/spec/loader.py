"""Loading a spec: read, validate, link, fingerprint. Every mistake gets its file and line."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker, SpecFile
from solvi_cli.binding.originals import Originals
from solvi_cli.engine.catalog import Catalog
from solvi_cli.errors import Place, SolviError, SpecError
from solvi_cli.features.feature import Feature
from solvi_cli.features.procedure import Loop
from solvi_cli.models.gateway import Gateway
from solvi_cli.spec import link, wiring
from solvi_cli.spec.environment import Environment
from solvi_cli.spec.fingerprint import Fingerprints, take_fingerprints
from solvi_cli.spec.sections import ENTRIES, LOOPS
from solvi_cli.spec.settings import SpecSettings
from solvi_cli.spec.validation import validated
from solvi_cli.spec.yaml_reader import YamlReader

MAX_SPEC_BYTES = 8 << 20


class Spec(msgspec.Struct, frozen=True, eq=False):
    path: Path  # absolute
    settings: SpecSettings
    catalog: Catalog
    inputs: Inputs
    features: list[Feature]
    loops: dict[str, Loop]  # "search" and "refine", if it has them
    fingerprints: Fingerprints
    environment: Environment
    gateway: Gateway
    linker: Linker
    source: YamlReader

    @property
    def name(self) -> str:
        return self.settings.name or self.path.stem

    @property
    def entries(self) -> dict[str, str]:
        """The section of each entry that a feature links, such as `sql: agreements`."""
        return {name: s.key for s in ENTRIES for name in getattr(self.settings, s.key)}

    @property
    def memory_files(self) -> list[Path]:
        return [path for feature in self.features for path in feature.memory_files()]

    def where(self, at: Place) -> str:
        return _where(self.source, at)


@contextmanager
def _without_gc() -> Iterator[None]:
    """Loading makes many objects and little garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_gc()
def load_spec(
    path: Path,
    gateway: Gateway | None = None,
    environment: Environment | None = None,
    *,
    recorded_env: Mapping[str, str] | None = None,
    learned: bool = True,
    rows_folder: Path | None = None,
    originals: Originals | None = None,
) -> Spec:
    """Pass `recorded_env` to replay. Without `learned`, a memory that does not fit is no error.

    A row's relative paths start at `rows_folder`, by default the spec's own.
    """
    if path.is_dir():
        path = path / "spec.yaml"
    originals = originals or Originals()
    source = YamlReader(originals.read(path, spec_text), str(path))
    document = source.document()
    environment = environment or Environment(recorded_env, replaying=recorded_env is not None)
    try:
        environment.expand(document, path.parent)
        settings = validated(document)
        lenient = environment.replaying or not learned
        names = link.fact_names(settings)
        file = SpecFile(path.resolve(), dict(settings), LOOPS, names, source.numerals)
        linker = Linker(file, gateway or Gateway(), lenient, originals)
        link.link_sections(settings, linker)
        inputs = wiring.resolve_inputs(linker, rows_folder or linker.folder)
        if inputs.documents:
            wiring.keep_pages(linker.catalog)
        linker.catalog.close()
        wiring.refuse_idle_checks(linker)
        fingerprints = take_fingerprints(document, linker)
        for feature in linker.linked:
            feature.finish(inputs, fingerprints.whole)
    except SpecError as error:
        raise SpecError(f"{_where(source, error.at)}: {error}", error.at) from None
    return Spec(
        path=linker.path,
        settings=settings,
        catalog=linker.catalog,
        inputs=inputs,
        features=linker.linked,
        loops=linker.all(Loop),
        fingerprints=fingerprints,
        environment=environment,
        gateway=linker.gateway,
        linker=linker,
        source=source,
    )


def relink(spec: Spec) -> Spec:
    """The same settings and code, with the memories and calibrations as they are now."""
    return load_spec(spec.path, spec.gateway, spec.environment, originals=spec.linker.originals)


def spec_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
        if len(data) > MAX_SPEC_BYTES:
            raise SolviError(f"{path}: a spec may be {MAX_SPEC_BYTES >> 20} MiB at most")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        raise SolviError(f"{path}: no such spec; `solvi init` writes a starter") from None
    except OSError as error:
        raise SolviError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SolviError(f"{path}:{line}: this is not UTF-8; save the spec as UTF-8") from None


def _where(source: YamlReader, at: Place) -> str:
    while at and at not in source.lines:
        at = at[:-1]
    return f"{source.name}:{source.lines.get(at, 1)}"
