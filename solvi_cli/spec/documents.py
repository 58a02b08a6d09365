"""What a spec's parts need once it reads documents."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from solvi_cli.binding.inputs import Input
from solvi_cli.binding.linker import Linker, Read
from solvi_cli.documents.content import Unreadable
from solvi_cli.documents.files import refuse_scans
from solvi_cli.documents.pieces import with_pages
from solvi_cli.engine.catalog import Catalog
from solvi_cli.engine.parts import Facts, Part
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import SpecError, Undecided
from solvi_cli.values.document import Document

Run = Callable[[Facts, Tape], Any]


def keep_pages(catalog: Catalog) -> None:
    """Have the pieces that a fact cuts from a document know their pages, however it cuts them."""

    def run_with_pages(reads: tuple[str, ...], run: Run, facts: Facts, tape: Tape) -> Any:
        return with_pages(run(facts, tape), map(facts.get, reads))

    for part in catalog.parts.values():
        if part.at[0] == "facts":
            _wrap(part, partial(run_with_pages, part.reads))


def accept_scans(inputs: list[Input], linker: Linker) -> list[Input]:
    """A document that a model is shown may be a scan. Then the parts that read its text fail."""
    by_name = {item.name: item for item in inputs}
    for read in (read for read in linker.reads if read.sees_pictures):
        _refuse_masked(read, by_name, linker)
    return [_accepting(item, linker) if item.label == "document" else item for item in inputs]


def _refuse_masked(read: Read, inputs: dict[str, Input], linker: Linker) -> None:
    """A fact can pass a document on, and its pictures are read from the file."""
    behind, seen = [read.fact], set[str]()
    while behind:
        seen.add(fact := behind.pop())
        if part := linker.catalog.providers.get(fact):
            behind += set(part.reads) - seen
        elif fact in inputs and inputs[fact].mask and inputs[fact].label == "document":
            raise SpecError(
                f"'{fact}' has a mask, which cannot cover what its pictures show; "
                "take away the mask, or do not attach it",
                read.at,
            )


def _accepting(item: Input, linker: Linker) -> Input:
    reads = [read for read in linker.reads if read.fact == item.name]
    of_text = [read for read in reads if not (read.sees_pictures or _reads_only_source(read))]
    is_read_by_loop = any(read.at[0] in linker.loops for read in of_text)
    if is_read_by_loop or not any(read.sees_pictures for read in reads):
        return item
    entries = {read.at[:2] for read in of_text}
    names = {name for section, name in entries if section != "questions"}
    for part in linker.catalog.parts.values():
        if part.at[:2] in entries or not names.isdisjoint(part.also):
            _wrap(part, partial(_run_on_text, item))
    return replace(item, scans="accept")


def _reads_only_source(read: Read) -> bool:
    """As `file.source.scanned` does."""
    code, name = read.parameter or (None, "")
    return isinstance(code, str) and not re.search(rf"\b{name}\b(?!\.source\b)", code)


def _run_on_text(item: Input, run: Run, facts: Facts, tape: Tape) -> Any:
    document = facts.get(item.name)
    if isinstance(document, Document):
        try:
            refuse_scans(document, some_are_fine=item.scans == "skip")
        except Unreadable as error:
            raise Undecided(str(error)) from None
    return run(facts, tape)


def _wrap(part: Part, wrapper: Callable[[Run, Facts, Tape], Any]) -> None:
    part.run, part.call = partial(wrapper, part.run), None
    if part.run_with_secrets:
        part.run_with_secrets = partial(wrapper, part.run_with_secrets)
