"""An inner spec's mask on a fact that the outer spec computes.

The outer trace holds that fact and what it came from, so the mask must apply before the inner spec.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from solvi_cli.binding.file_inputs import is_database
from solvi_cli.binding.inputs import Input, Mask
from solvi_cli.binding.linker import Linker, Read
from solvi_cli.binding.types import core_type
from solvi_cli.errors import BadRow, SpecError
from solvi_cli.features.rules.rules import add_fact
from solvi_cli.values.document import Document
from solvi_cli.values.objects import fields_of, rebuild

_HOLDS_TEXT = ("str", "document", "list", "dict", "any", None)
# Code may look something up by a value that is nothing else, and would then find nothing.
_KEYS = ("[email]", "[phone]", "[iban]")


def mask_at_sources(reads: list[Read], inputs: list[Input], linker: Linker) -> list[Input]:
    """Masks the facts that these read. Gives the inputs, with masks on those behind such facts."""
    facts = linker.sections["facts"]
    of_facts: dict[str, Mask] = {}
    of_inputs: dict[str, Mask] = {}
    for read in reads:
        assert read.mask
        # Such a fact may be a path, which has to be opened as it is.
        is_document = core_type(read.hint) is Document
        behind = _behind(read.fact, linker)
        for item in inputs:
            holds_it = item.label in (["document"] if is_document else _HOLDS_TEXT)
            if item.name in behind and holds_it and not item.mask and not is_database(item):
                _add(of_inputs, item.name, _for_source(read, item.name))
        if read.fact in facts and not is_document:
            _add(of_facts, read.fact, read.mask)
        for name in sorted(behind & facts.keys()) if read.mask.finds and not is_document else ():
            if facts[name].recorded:
                _add(of_facts, name, _for_source(read, name))
    for name, mask in of_facts.items():
        linker.catalog.remove(name)
        add_fact(name, facts[name], linker, mask.apply)
    return [replace(item, mask=of_inputs.get(item.name, item.mask)) for item in inputs]


def _behind(fact: str, linker: Linker) -> set[str]:
    found, unvisited = set[str](), [fact]
    while unvisited:
        if part := linker.catalog.providers.get(unvisited.pop()):
            unvisited += set(part.reads) - found
            found.update(part.reads)
    return found


def _add(masks: dict[str, Mask], name: str, mask: Mask) -> None:
    masks[name] = masks[name].followed_by(mask) if name in masks else mask


def _for_source(read: Read, source: str) -> Mask:
    """Only a ready mask means the same for a whole text as for a piece of it."""
    assert read.mask
    why = f"the inner spec masks '{read.fact}', which comes from '{source}'"
    if (finds := read.mask.finds) is None:
        raise SpecError(f"{why}; the trace would hold that, so give it a `mask:` too", read.at)
    identity = frozenset(f"in texts {one}" for one in read.mask.identity)
    return Mask(partial(_masked_source, finds, why), identity, finds)


def _masked_source(finds: Callable[[Any], Any], why: str, value: Any) -> Any:
    masked = _in_texts(finds, value)
    if isinstance(masked, str) and masked in _KEYS:
        raise BadRow(f"{why}, of which only {masked} would be left; give that its own `mask:`")
    return masked


def _in_texts(finds: Callable[[Any], Any], value: Any) -> Any:
    """Numbers and classes stay as they are, since other parts compute with them."""
    if isinstance(value, str):
        return finds(value)
    if type(value) in (list, tuple):
        return type(value)(_in_texts(finds, item) for item in value)
    if isinstance(value, dict):
        return {key: _in_texts(finds, item) for key, item in value.items()}
    fields = fields_of(value)
    return rebuild(type(value), _in_texts(finds, fields)) if fields else value
