"""A spec's parts and questions as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from solvi_cli.engine.parts import Part
from solvi_cli.spec.loader import Spec
from solvi_cli.values.display import as_text

_SHAPES = {
    "inputs": "([{}])",
    "facts": "[{}]",
    "generators": "[/{}/]",
    "checks": "{{{{{}}}}}",
    "questions": "({})",
}

Node = tuple[str, str]  # its section and its name


def as_mermaid(spec: Spec) -> str:
    return "\n  ".join(["flowchart LR", *_lines(spec, "n")]) + "\n"


def _lines(spec: Spec, start: str) -> Iterator[str]:
    """Ids are numbers after `start`, since a name such as `end` would be a word of Mermaid's."""
    nodes: list[Node] = [("inputs", name) for name in spec.inputs.by_name]
    nodes += map(_node_of, spec.catalog.parts.values())
    edges = list(dict.fromkeys(_edges(spec)))
    nodes += (node for source, _, target in edges for node in (source, target))
    ids = {node: f"{start}{number}" for number, node in enumerate(dict.fromkeys(nodes))}
    for (section, name), node in ids.items():
        if name in spec.inner and section == spec.entries[name]:
            yield f"subgraph {node}[{_label(f'{name}: {spec.inner[name].path.name}')}]"
            yield from (f"  {line}" for line in _lines(spec.inner[name], f"{node}_"))
            yield "end"
        else:
            shape = _SHAPES.get(section, "(({}))" if section in spec.loops else "[[{}]]")
            yield node + shape.format(_label(name))
    yield from (f"{ids[source]} {arrow} {ids[target]}" for source, arrow, target in edges)


def _edges(spec: Spec) -> Iterator[tuple[Node, str, Node]]:
    catalog, entries = spec.catalog, spec.entries

    def giver(fact: str) -> Node:
        if fact in entries:  # another entry may have taken its part in
            return entries[fact], fact
        return _node_of(catalog.providers[fact]) if fact in catalog.providers else ("inputs", fact)

    known = {*catalog.providers, *spec.inputs.by_name, *entries}
    for read in spec.linker.reads:
        reader = str(read.at[0]), str(read.at[0 if read.at[0] in spec.loops else 1])
        if read.fact in known and read.at[2:3] not in (("reason",), ("requires",), ("returns",)):
            yield giver(read.fact), "-->", reader
    for name, question in catalog.questions.items():
        for check in catalog.governing(question):
            then = f"false: {as_text(check.then[name])}" if name in check.then else "must pass"
            yield _node_of(check), f"==>|{_label(then)}|", ("questions", name)
        if question.returns:
            yield giver(question.returns), '-.->|"returns"|', ("questions", name)
    for name, loop in spec.loops.items():
        question_name, fact = loop.wiring()
        if question_name:
            yield ("questions", question_name), "-.->", (name, name)
        if fact:
            yield (name, name), "-.->", giver(fact)


def _node_of(part: Part) -> Node:
    return str(part.at[0]), str(part.at[1])


def _label(text: str) -> str:
    return '"{}"'.format(re.sub(r"[^\w :,.-]", lambda found: f"#{ord(found[0])};", text))
