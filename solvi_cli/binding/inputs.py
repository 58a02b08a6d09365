"""A spec's inputs, and the facts that a row gives them."""

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache, partial, reduce
from pathlib import Path
from typing import Any, Literal

import msgspec

from solvi_cli.allowlist import Allowlist, current_allowlist
from solvi_cli.binding.names import folded, near_miss
from solvi_cli.binding.operands import Code, computed_with
from solvi_cli.binding.types import Convert, allows_none, converter, core_type, type_label
from solvi_cli.errors import BadRow, SolviError
from solvi_cli.values.copying import private_copy
from solvi_cli.values.document import Document

ABSENT: Any = object()
# A mask is given such an input in its type, and may give back any other, as "[card]" for an int.
_SCALARS = ("str", "int", "float", "decimal", "bool", "date", "datetime")
_spells_number_or_false = re.compile(r"-?[0-9]+(\.[0-9]+)?|false|False|FALSE").fullmatch


class Mask(msgspec.Struct, frozen=True):
    apply: Convert
    identity: frozenset[str]  # of each function that it consists of
    finds: Convert | None = None  # those of them that are ready masks, which take any value

    def followed_by(self, other: "Mask") -> "Mask":
        """Masking twice is avoided, as it would change a hash or a pseudonym."""
        if other.identity <= self.identity:
            return self
        finds = _in_turn([mask.finds for mask in (self, other) if mask.finds])
        apply = _in_turn([self.apply, other.apply])
        return Mask(
            apply, self.identity | other.identity, finds if self.finds or other.finds else None
        )


class Input(msgspec.Struct, frozen=True):
    name: str
    hint: Any = Any
    default: Any = ABSENT
    required: bool = True  # some part cannot run without it
    # If nothing gives its type: each expression or function that reads it, with its name there.
    untyped_in: tuple[tuple[Code, str], ...] = ()
    mask: Mask | None = None
    has_fallback: bool = False  # without it, its own default or a parameter's applies
    # Of a document: "skip" reads it without its scanned pages; "accept" needs no text at all.
    scans: Literal["refuse", "skip", "accept"] = "refuse"
    parameters: tuple[tuple[str, Any], ...] = ()  # that it is passed as: each name and annotation

    @property
    def needs_type(self) -> bool:
        """It is used as a number or a truth value would be, and nothing says which it is."""
        return any(name in computed_with(code) for code, name in self.untyped_in)

    @property
    def label(self) -> str | None:
        """`str`, `int` and so on; `any` if untyped; None for a model or a generic type."""
        kind = core_type(self.hint)
        return "any" if kind is Any else type_label(kind)


class Inputs:
    def __init__(self, inputs: Iterable[Input], folder: Path) -> None:
        self.by_name = {item.name: item for item in inputs}
        self.folder = folder
        # Under a wrong name, these would go unnoticed: a default would apply, or a mask would not.
        self.easily_misnamed = [
            name for name, item in self.by_name.items() if item.mask or item.has_fallback
        ]
        # Each input's name, the type that it is ready in, and how to convert a text.
        self._steps: list[tuple[str, type | None, Convert]] = []
        self._converters: dict[str, Convert] = {}
        self._nullable = {name for name, item in self.by_name.items() if allows_none(item.hint)}
        self.masks: dict[str, Convert] = {}
        self.documents: dict[str, Convert] = {}
        for item in self.by_name.values():
            kind = core_type(item.hint)
            ready = kind if item.label and kind not in (Path, Decimal, Document) else None
            convert = converter(item.hint, folder)
            if kind is Document:
                convert = self.documents[item.name] = partial(_readable, item, folder, convert)
            if item.mask:
                self.masks[item.name] = partial(_masked, item, convert)
                convert = partial(_as_fits, convert) if item.label in _SCALARS else convert
            # A batch has few different values of these types.
            repeats = item.label in ("bool", "int", "date", "path")
            from_text = lru_cache(4096)(convert) if repeats else convert
            self._steps.append((item.name, ready, from_text))
            self._converters[item.name] = convert
        # For a value that has slipped into another field, and that a message would quote.
        self._without_finds = _in_turn(
            [item.mask.finds for item in self.by_name.values() if item.mask and item.mask.finds]
        )
        self._untyped = [name for name, item in self.by_name.items() if item.untyped_in]
        self.may_be_nan = [n for n, item in self.by_name.items() if item.label in ("float", "any")]
        self.admits_any_row = not (self.easily_misnamed or self.documents)  # and changes none

    def admit(self, row: dict[str, Any], unrelated: Container[str] = ()) -> dict[str, Any]:
        """A row from outside as it is decided and recorded. Raises BadRow.

        Every way in calls this once, before anything else sees the row. A stored row has passed it.
        The `unrelated` keys are known to be no misspelt inputs.
        """
        for name in self.easily_misnamed:
            if row.get(name) is None and near_miss(name, tuple(row)):
                self._refuse_near_miss(name, row, unrelated)
        if not (self.masks or self.documents):
            return row
        admitted = dict(row)
        for name, read in self.documents.items():  # the text is recorded, so replay needs no file
            path = self.by_name[name].default if row.get(name) is None else row[name]
            try:
                if path is not None and path is not ABSENT:
                    admitted[name] = read(path)
            except ValueError as error:
                own = self.by_name[name].mask
                raise BadRow(
                    f"{name}: {_masked_label(own, str(error)) if own else error}"
                ) from None
        for name, mask in self.masks.items():
            if admitted.get(name) is not None:
                admitted[name] = mask(admitted[name])
        return admitted

    def without_nans(self, row: dict[str, Any]) -> dict[str, Any]:
        """pandas gives NaN for an empty cell, and that would pass `not amount > limit`."""
        for name in self.may_be_nan:
            if isinstance(value := row.get(name), float) and value != value:
                row = {key: item for key, item in row.items() if key != name}
        return row

    def admit_or_withhold(
        self, row: dict[str, Any], problem: str | None, unrelated: Container[str] = ()
    ) -> tuple[dict[str, Any], str | None]:
        """`admit` for a reader. Neither a bad row nor its problem keeps what would be masked."""
        if problem is None:
            try:
                return self.admit(row, unrelated), None
            except BadRow as error:
                problem = str(error)
        elif (name := problem.partition(": ")[0]) in self.masks:
            options = " or ".join(re.findall(r"--[a-z]+ [a-z]+", problem))
            problem = f"{name}: its masked value is unclear{options and f'; pass {options}'}"
        rest = {name: value for name, value in row.items() if name not in self.masks}
        return self._without_finds(rest), self._without_finds(problem)

    def facts(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Typed inputs. A null stands for an absent input, unless its type allows None."""
        given = {}
        try:
            for name, ready, from_text in self._steps:
                kind = type(value := row.get(name))
                if kind is ready:
                    given[name] = value
                elif kind is str:
                    given[name] = from_text(value)
                elif value is not None:
                    given[name] = self._converters[name](value)
                elif name in self._nullable and name in row:
                    given[name] = None
                elif (default := self.by_name[name].default) is not ABSENT:
                    given[name] = private_copy(default)
        except ValueError as error:
            raise BadRow(f"{name}: {self._without_finds(str(error))}") from None
        if self._untyped:
            quoted = {}
            for name in self._untyped:
                if type(value := given.get(name)) is str and _spells_number_or_false(value):
                    quoted[name] = value
            if quoted:
                self._refuse_misread(quoted)
        if allowlist := current_allowlist.get():
            self._check_files(given, allowlist)
        return given

    @cached_property
    def _refuse_misread(self) -> Callable[[Mapping[str, str]], None]:
        from solvi_cli.binding.quoted_values import QuotedValues

        return QuotedValues(map(self.by_name.__getitem__, self._untyped)).refuse_misread

    @cached_property
    def _check_files(self) -> Callable[[Mapping[str, Any], Allowlist], None]:
        from solvi_cli.binding.file_inputs import FileInputs

        return FileInputs(self.by_name.values(), self.folder).check

    def _refuse_near_miss(self, name: str, row: dict[str, Any], unrelated: Container[str]) -> None:
        others = [key for key in row if key not in self.by_name and key not in unrelated]
        if name in row:  # a null says that the input is left out on purpose
            others = [k for k in others if row[k] is not None and folded(str(k)) == folded(name)]
        if others and (key := near_miss(name, tuple(others))):
            raise BadRow(
                f"the key '{key}' looks like the input '{name}', which the row does not give; "
                f'rename it, or if it is something else, add "{name}": null'
            )


def _readable(item: Input, folder: Path, read: Convert, value: Any) -> Any:
    from solvi_cli.documents.files import refuse_scans

    if type(value) is str or isinstance(value, Path):
        own = isinstance(item.default, Document) and item.default.source
        is_default = own and own.path == os.path.abspath(folder / value)
        if not is_default and (allowlist := current_allowlist.get()):
            allowlist(folder / value, item.name)
    document = read(value)
    if item.scans != "accept":
        refuse_scans(document, some_are_fine=item.scans == "skip")
    return document


def _masked(item: Input, convert: Convert, value: Any) -> Any:
    """An error's own words may quote the value, so they are left out."""
    assert item.mask
    try:
        value = convert(value) if item.label in _SCALARS else value
    except ValueError:
        problem = f"its value is not of the type {item.label}; it has a mask, so is not shown"
        raise BadRow(f"{item.name}: {problem}") from None
    try:
        masked = item.mask.apply(private_copy(value))
        if not (isinstance(value, Document) and isinstance(masked, str)):
            return masked
        if not isinstance(masked, Document):
            paged = value.rewritten(item.mask.apply)
            masked = paged if paged == masked else Document(masked)
        source = value.source and value.source._replace(
            path=_masked_label(item.mask, value.source.path)
        )
        return Document(masked, masked.page_starts, source)
    except SolviError:
        raise
    except (Exception, SystemExit) as error:
        raise BadRow(f"{item.name}: its mask raised {type(error).__name__}") from None


def _masked_label(mask: Mask, text: str) -> str:
    """Files are often named after people. A mask for documents may fail on so short a text."""
    with suppress(Exception):
        if isinstance(masked := mask.apply(Document(text)), str):
            return str(masked)
    return "[masked]"


def _in_turn(functions: list[Convert]) -> Convert:
    return lambda value: reduce(lambda so_far, function: function(so_far), functions, value)


def _as_fits(convert: Convert, value: Any) -> Any:
    try:
        return convert(value)
    except ValueError:
        return value
