"""Digests of a spec's settings and code, for telling later what has changed."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.names import inner_name
from solvi_cli.engine.parts import rule_name
from solvi_cli.errors import Place
from solvi_cli.features.feature import Feature
from solvi_cli.spec.environment import PRIVATE_KEYS
from solvi_cli.spec.sections import LOOPS
from solvi_cli.trace.records import Header
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json, digest, texts_in

# How a model is reached and paid changes no reply.
_NOT_THE_MODEL = (
    *PRIVATE_KEYS,
    "timeout",
    "retries",
    "concurrency",
    "requests_per_minute",
    "price",
    "recording",
    "samples_per_request",
    "warm_prompt_cache",
    "texts_per_request",
)


class Fingerprints(msgspec.Struct, frozen=True):
    whole: str
    parts: dict[str, str]  # each entry's settings with the code behind it, by its name
    code: dict[str, str]  # each source file, by its path from the spec's folder
    learned: dict[str, str]  # each memory and calibration, by the part that uses it
    # Where the spec itself can name a data file. `spec/data.py` looks them up when asked to.
    constants: list[str]
    expressions: list[str]

    def changed_since(self, header: Header) -> list[str]:
        """The entries and files that differ from those of a recorded run."""
        return _differing(header["parts"], self.parts) + _differing(header["code"], self.code)

    def stale_since(self, header: Header) -> frozenset[str]:
        """The parts whose pins and timeouts, as that run recorded them, no longer stand."""
        entries = _differing(header["parts"], self.parts)
        stale = {*entries, *map(rule_name, entries)}
        stale.update(_differing(header.get("learned", {}), self.learned))
        if stale:  # these depend on every part before them
            of_inner = tuple(inner_name("", loop) for loop in LOOPS)
            stale.update(self.learned, LOOPS, (n for n in self.parts if n.endswith(of_inner)))
        return frozenset(stale)


def take_fingerprints(document: dict[str, Any], linker: Linker) -> Fingerprints:
    contents: dict[str, list[Json]] = {}
    for place, settings in _entries(document, linker.linked).items():
        code = linker.code_behind(place)
        contents.setdefault(str(place[-1]), []).append([place[0], encode(settings), code])
    inner = {name: spec.fingerprints for name, spec in linker.inner.items()}
    for name, own in inner.items():
        # With what it has learned, since a calibration of this spec rests on that.
        contents[name].append(["inner", own.whole, own.learned])
    parts = {name: digest(sorted(found))[:16] for name, found in contents.items()}
    parts |= {inner_name(n, part): of for n, own in inner.items() for part, of in own.parts.items()}
    constants = list(_texts_under(("with", "default"), document))
    expressions = list(_texts_under(("expr",), document))
    # The order of checks is the order of their reasons, which a re-ask quotes.
    whole = digest([parts, list(document.get("checks") or ())])
    return Fingerprints(
        whole,
        parts,
        code=dict(sorted(linker.originals.code_digests.items())),
        learned=linker.learned,
        constants=constants + [text for own in inner.values() for text in own.constants],
        expressions=expressions + [text for own in inner.values() for text in own.expressions],
    )


def _texts_under(keys: tuple[str, ...], tree: Any) -> Iterator[str]:
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if key in keys:
            yield from texts_in(item)
        elif isinstance(item, dict | list):
            yield from _texts_under(keys, item)


def _entries(document: dict[str, Any], features: Iterable[Feature]) -> dict[Place, Any]:
    entries: dict[Place, Any] = {}
    for section, content in document.items():
        if section in LOOPS:
            entries[(section,)] = content
        elif isinstance(content, dict):
            for name, settings in content.items():
                if section == "models":
                    settings = {k: v for k, v in settings.items() if k not in _NOT_THE_MODEL}
                entries[section, name] = settings
    for feature in features:
        entry, keys = feature.at[:2], feature.at[2:]
        if keys:  # it is one key of a question
            written = entries[entry]
            entries[entry] = written | {keys[0]: feature.fingerprinted(written[keys[0]])}
        else:
            entries[entry] = feature.fingerprinted(entries[entry])
    return entries


def _differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]
