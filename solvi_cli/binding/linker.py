"""What every section of a spec is compiled through: it resolves names and remembers them."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from solvi_cli.binding.functions import annotation_of, expression_function, guarded, wire
from solvi_cli.binding.inputs import ABSENT, Mask
from solvi_cli.binding.modules import Modules
from solvi_cli.binding.originals import LearnedFiles, Originals
from solvi_cli.binding.sources import Sources
from solvi_cli.binding.templates import Template
from solvi_cli.binding.types import converter, core_type, type_label
from solvi_cli.engine.call import Argument, Call
from solvi_cli.engine.catalog import Catalog
from solvi_cli.engine.names import inner_name
from solvi_cli.engine.parts import Question
from solvi_cli.errors import Place, SpecError, suggest
from solvi_cli.function_settings import FunctionSettings
from solvi_cli.values.jsontext import digest
from solvi_cli.values.variables import revealed, variables_in

if TYPE_CHECKING:
    from solvi_cli.models.gateway import Gateway
    from solvi_cli.models.model import Model
    from solvi_cli.spec.loader import Spec


class Read(msgspec.Struct, frozen=True):
    """A place where the spec reads a fact."""

    fact: str
    at: Place
    hint: Any = Any
    optional: bool = False
    parameter: tuple[str | Callable[..., Any], str] | None = None  # of an expression or a function
    mask: Mask | None = None  # that the fact must have, if it is an input
    sees_pictures: bool = False  # the reader is shown a document's scans as well as its text


T = TypeVar("T")


class SpecFile(msgspec.Struct, frozen=True):
    """A validated spec, as far as linking needs it."""

    path: Path  # absolute
    sections: Mapping[str, Any]  # the settings under each top-level key
    loops: Container[str]  # the sections that are one entry, not a mapping of entries
    fact_names: frozenset[str]
    numerals: Mapping[Place, str]  # its floats as they were typed
    folder_of: Callable[[Place], Path]  # of the file that has this place, which may be included
    load: Callable[[str, Place], "Spec"]  # another spec, by its path as written at a place


class Linker:
    def __init__(
        self,
        spec: SpecFile,
        gateway: "Gateway",
        replaying: bool,
        originals: Originals,
        learned_files: LearnedFiles,
    ) -> None:
        self.path = spec.path
        self.folder = spec.folder_of(())
        self.sections = spec.sections
        self.loops = spec.loops
        self.fact_names = spec.fact_names
        self.gateway = gateway
        self.replaying = replaying  # learned files need not exist, as the record has their part
        self.catalog = Catalog()
        self.originals = originals
        self.folder_of = spec.folder_of
        self.modules = originals.code(self.folder)[0]
        self.learned_files = learned_files
        self.linked: list[Any] = []  # what each feature made of its entries
        self.learned: dict[str, str] = {}  # part -> digest of the memory or calibration it uses
        self.inner: dict[str, Spec] = {}  # the specs that entries run, by the entry's name
        self.reads: list[Read] = []
        self.given: dict[str, Any] = {}  # facts that a loop supplies -> their value outside it
        self.gives_any_fact = False  # a loop supplies facts whose names are known only as it runs
        self.modules_used: dict[Place, set[str]] = defaultdict(set)  # by entry, as ("facts", "x")
        self.models_asked: set[str] = set()  # by some entry other than their own
        self.resolved: set[str] = set()  # every dotted path
        self._numerals, self._load = spec.numerals, spec.load
        self._known_names = spec.fact_names
        self._models: dict[str, Model] = {}

    def all(self, kind: type[T]) -> dict[str, T]:
        """The entries of one feature that are linked so far, by name."""
        return {entry.name: entry for entry in self.linked if isinstance(entry, kind)}  # type: ignore[attr-defined]

    def entry_of(self, at: Place) -> Place:
        """The entry that a place lies in: ("checks", "x"), or ("refine",)."""
        return at[:1] if at[0] in self.loops else at[:2]

    def read_by_loops(self) -> list[str]:
        return [read.fact for read in self.reads if read.at[0] in self.loops]

    def code_at(self, at: Place) -> tuple[Modules, Sources]:
        """What the dotted paths at a place are looked up in."""
        return self.originals.code(self.folder_of(at))

    def code_behind(self, entry: Place) -> dict[str, str]:
        """The digest of each source file that an entry has used so far."""
        return self.code_at(entry)[1].behind(self.modules_used.get(entry, ()))

    def inner_spec(self, name: str, path: str, at: Place) -> "Spec":
        """Load a spec for the entry `name` to run, under the same budget, cache and variables.

        The entry must note what that spec decides as `InnerDecisions`.
        """
        inner = self.inner[name] = self._load(path, at)
        self.learned |= {inner_name(name, part): of for part, of in inner.linker.learned.items()}
        return inner

    def resolve(self, dotted: str, at: Place) -> Any:
        """The object at a dotted path. Its source joins the fingerprint of the entry at `at`."""
        found, module = self.code_at(at)[0].resolve(dotted, at)
        self.modules_used[self.entry_of(at)].add(module)
        self.resolved.add(dotted)
        return found

    def function(
        self,
        settings: FunctionSettings,
        at: Place,
        subject: str | None = None,
        reads_facts: bool = True,
    ) -> Call:
        """Bind a function. With `subject` (say "candidate"), the caller passes that argument.

        With `reads_facts` false, its other names are the caller's to supply, and are not checked.
        """
        if settings.expr is not None:
            function = expression_function(settings, self._known_names, subject, (*at, "expr"))
        else:
            function = self.resolve(settings.call or "", (*at, "call"))
        arguments = []
        for parameter, argument in wire(function, settings, subject, at):
            hint = annotation_of(function, parameter)
            if argument.fact and reads_facts:
                renamed = parameter.name in settings.reads
                place = (*at, "reads", parameter.name) if renamed else (*at, settings.source_key)
                optional, code = argument.optional and not renamed, settings.expr or function
                self.reads.append(
                    Read(argument.fact, place, hint, optional, (code, parameter.name))
                )
            elif not argument.fact and not argument.subject:
                argument = self._constant(argument, hint, (*at, "with", parameter.name))
            arguments.append(argument)
        doc = function.__doc__ if inspect.isfunction(function) else None
        blocking = guarded(function, settings.timeout)
        return Call(blocking, tuple(arguments), blocking is not function, doc)

    def template(self, source: str, at: Place) -> Template:
        template = Template(source, self._known_names, at)
        for fact in template.reads:
            self.read(fact, at)
        return template

    def read(self, fact: str, at: Place, hint: Any = Any, optional: bool = False) -> str:
        """Say that the spec reads a fact here, so that it is an input if no part gives it."""
        self.reads.append(Read(fact, at, hint, optional))
        return fact

    def show_pictures(self, fact: str, at: Place) -> None:
        """Say that this entry's model sees a document's pictures, wherever the entry reads it."""
        for index, read in enumerate(self.reads):
            if read.fact == fact and read.at[:2] == at[:2]:
                self.reads[index] = msgspec.structs.replace(read, sees_pictures=True)

    def give(self, fact: str, otherwise: Any = ABSENT) -> None:
        """Say that a loop supplies a fact. Outside it, the row does, or else `otherwise`."""
        self.given[fact] = otherwise
        self._known_names |= {fact}

    def question(self, name: str, at: Place) -> Question:
        return lookup(self.catalog.questions, name, "question", at)  # type: ignore[no-any-return]

    def model(self, name: str, at: Place) -> "Model":
        if at[0] != "models":
            self.models_asked.add(name)
        if name not in self._models:
            settings = lookup(self.sections["models"], name, "model", at)
            call, code, entry = None, "", ("models", name)
            if settings.call is not None:
                call = self.resolve(settings.call, (*entry, "call"))
                code = digest(self.code_behind(entry))
            self._models[name] = self.gateway.open(
                name, settings, call, code, self.folder_of(entry)
            )
        return self._models[name]

    def typed(self, value: Any, hint: Any, at: Place) -> Any:
        """A value written in the spec, as this type. A Decimal keeps every digit typed."""
        if at in self._numerals and type_label(core_type(hint)) in ("decimal", "str"):
            value = self._numerals[at]
        secrets, value = variables_in(value), revealed(value)
        if value is None or (secrets and variables_in(value)):  # a replay without the variable
            return value
        try:
            return converter(hint, self.folder_of(at))(value)
        except ValueError as error:
            why = f"the value of {secrets[0]} is not of the right type" if secrets else error
            raise SpecError(f"{'.'.join(map(str, at))}: {why}", at) from None

    def _constant(self, constant: Argument, hint: Any, at: Place) -> Argument:
        """YAML has no Decimal, date or path, so a constant takes its parameter's type."""
        if type_label(core_type(hint)) in (None, "list", "dict"):
            hint = Any
        return msgspec.structs.replace(constant, value=self.typed(constant.value, hint, at))


def lookup(known: Mapping[str, Any], name: str, what: str, at: Place) -> Any:
    if name not in known:
        hint = suggest(name, known) or f"; add it under `{what}s:`"
        raise SpecError(f"there is no {what} '{name}'{hint}", at)
    return known[name]
