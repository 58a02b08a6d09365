"""Loading a spec: read, validate, link, fingerprint. Every mistake gets its file and line."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker, SpecFile
from solvi_cli.binding.originals import LearnedFiles, Originals
from solvi_cli.engine.catalog import Catalog
from solvi_cli.engine.names import inner_name
from solvi_cli.errors import Place, SpecError
from solvi_cli.features.feature import Feature
from solvi_cli.features.procedure import Loop
from solvi_cli.models.gateway import Gateway
from solvi_cli.spec import link, wiring
from solvi_cli.spec.environment import Environment
from solvi_cli.spec.fingerprint import Fingerprints, take_fingerprints
from solvi_cli.spec.sections import ENTRIES, LOOPS
from solvi_cli.spec.settings import SpecSettings
from solvi_cli.spec.source import SpecSource
from solvi_cli.spec.validation import validated

MAX_INNER_SPECS = 256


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
    source: SpecSource

    @property
    def name(self) -> str:
        return self.settings.name or self.path.stem

    @property
    def entries(self) -> dict[str, str]:
        """The section of each entry that a feature links, such as `sql: agreements`."""
        return {name: s.key for s in ENTRIES for name in getattr(self.settings, s.key)}

    @property
    def waits(self) -> bool:
        """Whether a row may wait on a model or a service."""
        parts = self.catalog.parts.values()
        return self.gateway.concurrency > 0 or any(part.slow for part in parts)

    @property
    def memory_files(self) -> list[Path]:
        features = (feature for spec in self.with_inner().values() for feature in spec.features)
        return list(dict.fromkeys(path for feature in features for path in feature.memory_files()))

    @property
    def inner(self) -> dict[str, "Spec"]:
        """The specs that its entries run, by the entry's name."""
        return self.linker.inner

    def with_inner(self) -> dict[str, "Spec"]:
        """This spec and those that it runs, at any depth, by what their steps' names start with."""
        return {"": self} | {
            inner_name(name, start): spec
            for name, inner in self.inner.items()
            for start, spec in inner.with_inner().items()
        }

    def where(self, at: Place) -> str:
        return self.source.where(at)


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
    source = SpecSource(path, originals)
    environment = environment or Environment(recorded_env, replaying=recorded_env is not None)
    lenient = environment.replaying or not learned
    rows_folder = rows_folder or source.folder
    spec = _Loader(gateway or Gateway(), environment, originals, lenient, rows_folder).load(source)
    spec.gateway.secrets.update(environment.secrets)
    specs = spec.with_inner().values()
    if any(each.inputs.documents for each in specs):
        from solvi_cli.spec.documents import keep_pages

        for each in specs:
            keep_pages(each.catalog)
    return spec


def relink(spec: Spec) -> Spec:
    """The same settings and code, with the memories and calibrations as they are now."""
    return load_spec(spec.path, spec.gateway, spec.environment, originals=spec.linker.originals)


class _Loader(msgspec.Struct):
    """What a spec shares with those that it runs."""

    gateway: Gateway
    environment: Environment
    originals: Originals
    lenient: bool
    rows_folder: Path
    learned_files: LearnedFiles = msgspec.field(default_factory=LearnedFiles)
    inner_specs: int = 0

    def load(self, source: SpecSource) -> Spec:
        try:
            return self._link(source)
        except SpecError as error:
            raise source.located(error) from None

    def _load_inner(self, outer: SpecSource, path: str, at: Place) -> Spec:
        self.inner_specs += 1
        if self.inner_specs > MAX_INNER_SPECS:
            raise SpecError(f"a spec may run {MAX_INNER_SPECS} others at most, at any depth", at)
        return self.load(outer.named(path, at))

    def _link(self, source: SpecSource) -> Spec:
        if isinstance(source.document, dict) and "include" in source.document:
            from solvi_cli.spec.includes import merge_includes

            merge_includes(source)
        self.environment.expand(source.document, source.folder)
        settings = validated(source.document)
        file = SpecFile(
            source.path,
            settings.as_dict(),
            LOOPS,
            link.fact_names(settings),
            source.numerals,
            source.folder_of,
            partial(self._load_inner, source),
        )
        linker = Linker(file, self.gateway, self.lenient, self.originals, self.learned_files)
        link.link_sections(settings, linker)
        inputs = wiring.resolve_inputs(linker, self.rows_folder)
        linker.catalog.close()
        wiring.refuse_idle_checks(linker)
        fingerprints = take_fingerprints(source.document, linker)
        for feature in linker.linked:
            feature.finish(inputs, fingerprints.whole)
        return Spec(
            path=linker.path,
            settings=settings,
            catalog=linker.catalog,
            inputs=inputs,
            features=linker.linked,
            loops=linker.all(Loop),
            fingerprints=fingerprints,
            environment=self.environment,
            gateway=self.gateway,
            linker=linker,
            source=source,
        )
