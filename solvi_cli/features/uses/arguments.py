"""Where an inner spec's inputs come from, and how they are admitted as a row's would be."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from solvi_cli.binding.inputs import ABSENT, Input, Inputs, Mask
from solvi_cli.binding.linker import Linker, Read
from solvi_cli.binding.types import allows_none
from solvi_cli.engine.parts import Facts, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import BadRow, Place, SpecError, Undecided, suggest
from solvi_cli.features.recorded_calls import TapeKey, observe, read_back, with_relative_paths
from solvi_cli.features.uses.settings import UsesSettings
from solvi_cli.values.codec import encode
from solvi_cli.values.document import Document
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec

Values = dict[str, Any]  # by the inner spec's names for them


class Arguments:
    def __init__(self, settings: UsesSettings, inner: "Spec", linker: Linker, at: Place) -> None:
        _check_names(settings, inner, at)
        self._settings, self._inner, self._linker, self._at = settings, inner, linker, at
        self._inputs = inputs = inner.inputs
        # Each maps an input to the outer fact that it reads.
        self.each = settings.each
        named = {*settings.each, *settings.with_, *inner.linker.given}
        self.shared = {name: name for name in inputs.by_name if name not in named} | settings.reads
        self._masks = dict(inputs.masks)
        self._outer_defaults: Values = {}
        reads = [read for name in self.each | self.shared for read in self._reads(name)]
        linker.reads += reads
        self.facts = tuple(dict.fromkeys(read.fact for read in reads))
        self.optional = frozenset(self.facts) - {read.fact for read in reads if not read.optional}
        constants = {
            name: linker.typed(value, inputs.by_name[name].hint, (*at, "with", name))
            for name, value in settings.with_.items()
        }
        try:
            admitted = inputs.admit(constants)
        except BadRow as error:
            raise SpecError(f"{inner.source.name} refuses {error}", (*at, "with")) from None
        self.constants = inputs.facts({n: v for n, v in admitted.items() if n not in constants})
        self.constants |= {name: admitted[name] for name in constants}

    def finish(self, outer: Inputs) -> None:
        linker = self._linker
        for name, fact in (self.each | self.shared).items():
            if fact in linker.sections["facts"] and name not in self._inputs.documents:
                self._masks.pop(name, None)  # it is applied as the fact is computed
            if (item := outer.by_name.get(fact)) is None:
                continue
            is_the_rows = fact not in linker.given and not linker.gives_any_fact
            if (mask := self._mask(name)) and item.mask and is_the_rows:  # noqa: SIM102
                if mask.identity <= item.mask.identity:
                    del self._masks[name]  # it was applied as the row was read
            if name in self.shared and item.default is not ABSENT:
                self._take_default(name, item.default)

    def for_all(self, facts: Facts) -> Values:
        given = {name: facts[fact] for name, fact in self.shared.items() if fact in facts}
        defaults = self._outer_defaults
        return {n: value for n, value in given.items() if n not in defaults or value != defaults[n]}

    def items(self, facts: Facts) -> list[Values]:
        """What each item has of its own. Raises Undecided."""
        lists = {fact: facts[fact] for fact in self.each.values()}
        for fact, value in lists.items():
            if not isinstance(value, list | tuple):
                raise Undecided(f"'{fact}' must be a list, but it is {brief(value)}")
            if len(value) > (most := self._settings.max_items):
                raise Undecided(f"'{fact}' has {len(value):,} items, and `max_items` is {most:,}")
        if len(set(map(len, lists.values()))) > 1:
            lengths = ", ".join(f"'{fact}' has {len(value):,}" for fact, value in lists.items())
            raise Undecided(f"the lists under `each` differ in length: {lengths}")
        columns = [lists[fact] for fact in self.each.values()]
        return [dict(zip(self.each, row, strict=True)) for row in zip(*columns, strict=True)]

    def admitted(self, values: Values, tape: Tape) -> Values:
        """Read, masked and typed. Raises Undecided."""
        inputs, row = self._inputs, Values()
        for name, value in values.items():
            if value is None:
                row |= {name: None} if allows_none(inputs.by_name[name].hint) else {}
            elif name in inputs.documents and not isinstance(value, Document):
                # It is recorded, as a row's document is, so that replay needs no file.
                key = TapeKey(name).of(self.stored({name: value}))
                opening = partial(observe, partial(self._open, name, value))
                entry = tape.from_file(str(self._at[1]), key, opening)
                row[name] = read_back(entry, self._linker.modules.find_type)
            else:
                row[name] = self._admit(name, value)
        try:
            typed = inputs.facts(row)
        except BadRow as error:
            raise Undecided(f"the input {error}") from None
        return {name: typed[name] for name in row if name in typed}

    def stored(self, values: Values) -> dict[str, Json]:
        """Encoded, with paths from the spec's folder, as a trace may be replayed in another."""
        folders = self._linker.folder, self._inputs.folder
        return {name: with_relative_paths(encode(value), folders) for name, value in values.items()}

    def _open(self, name: str, path: Any) -> Any:
        document = self._admit(name, path)
        sys.audit("solvi_cli.read", self._inputs.folder / path)
        return document

    def _admit(self, name: str, value: Any) -> Any:
        try:
            if name in self._inputs.documents:
                value = self._inputs.documents[name](value)
            return self._masks[name](value) if name in self._masks else value
        except BadRow as error:
            raise Undecided(f"the input {error}") from None
        except ValueError as error:
            raise Undecided(f"the input {name}: {error}") from None

    def _take_default(self, name: str, default: Any) -> None:
        """Typed now, since a server refuses paths that come with a row, and this one does not."""
        if name not in self._inputs.documents:
            with suppress(Undecided):
                self.constants |= self.admitted({name: default}, Tape())
                self._outer_defaults[name] = default

    def _reads(self, name: str) -> Iterator[Read]:
        """The outer spec's input, if that is what it reads, takes the inner one's type and mask."""
        item, at, mask = self._inputs.by_name[name], self._at, self._mask(name)
        if name in self.each:
            yield Read(self.each[name], (*at, "each", name), list, mask=mask)
            return
        renamed = name in self._settings.reads
        optional = not renamed and (not item.required or self._inner.linker.gives_any_fact)
        place = (*at, "reads", name) if renamed else (*at, "spec")
        read = Read(self.shared[name], place, item.hint, optional, None, mask, _sees_pictures(item))
        yield read
        for own in self._inner.linker.reads:
            if own.fact == name and own.parameter:
                yield replace(read, parameter=own.parameter)

    def _mask(self, name: str) -> Mask | None:
        """For the outer fact. A list of documents is a list of paths, with nothing to mask."""
        if (own := self._inputs.by_name[name].mask) is None:
            return None
        apply = self._inputs.masks[name]
        if name not in self.each:
            return Mask(apply, own.identity, own.finds)
        if name in self._inputs.documents:
            return None
        identity = frozenset(f"each {one}" for one in own.identity)
        return Mask(partial(_on_each, apply), identity, own.finds)


def _sees_pictures(item: Input) -> bool:
    return item.scans == "accept"


def _on_each(mask: Any, items: Any) -> list[Any]:
    if not isinstance(items, list | tuple):
        raise BadRow("a masked input under `each` is not a list")
    return [None if item is None else mask(item) for item in items]


def _check_names(settings: UsesSettings, inner: "Spec", at: Place) -> None:
    known, seen = inner.inputs.by_name, dict[str, str]()
    for key, given in ("each", settings.each), ("reads", settings.reads), ("with", settings.with_):
        for name in given:
            if name not in known:
                why = f"{inner.source.name} has no input '{name}'{suggest(name, known)}"
                raise SpecError(why, (*at, key, name))
            if (first := seen.setdefault(name, key)) != key:
                why = f"'{name}' is in both `{first}` and `{key}`; keep one"
                raise SpecError(why, (*at, key, name))
