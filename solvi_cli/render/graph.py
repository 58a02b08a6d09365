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
    "agreements": "[[{}]]",
    "ensembles": "[[{}]]",
    "checks": "{{{{{}}}}}",
    "questions": "({})",
    "refine": "(({}))",
    "search": "(({}))",
}

Node = tuple[str, str]  # its section and its name
_REFINE = ("refine", "refine")


def as_mermaid(spec: Spec) -> str:
    """Ids are numbers, since a name such as `end` would be a word of Mermaid's."""
    nodes: list[Node] = [("inputs", name) for name in spec.inputs.by_name]
    nodes += map(_node_of, spec.catalog.parts.values())
    edges = list(dict.fromkeys(_edges(spec)))
    nodes += (node for source, _, target in edges for node in (source, target))
    ids = {node: f"n{number}" for number, node in enumerate(dict.fromkeys(nodes))}
    lines = [ids[node] + _SHAPES[node[0]].format(_label(node[1])) for node in ids]
    lines += (f"{ids[source]} {arrow} {ids[target]}" for source, arrow, target in edges)
    return "\n  ".join(["flowchart LR", *lines]) + "\n"


def _edges(spec: Spec) -> Iterator[tuple[Node, str, Node]]:
    catalog, settings = spec.catalog, spec.settings

    def giver(fact: str) -> Node:
        if fact in settings.generators:  # a vote may have taken its part in
            return "generators", fact
        return _node_of(catalog.providers[fact]) if fact in catalog.providers else ("inputs", fact)

    known = {*catalog.providers, *spec.inputs.by_name, *settings.generators}
    for read in spec.linker.reads:
        reader = str(read.at[0]), str(read.at[0 if read.at[0] in spec.loops else 1])
        if read.fact in known and read.at[2:3] not in (("reason",), ("requires",), ("returns",)):
            yield giver(read.fact), "-->", reader
    for votes in (settings.agreements, settings.ensembles):
        yield from ((giver(vote.of), "-->", giver(name)) for name, vote in votes.items())
    for name, question in catalog.questions.items():
        for check in catalog.governing(question):
            then = f"false: {as_text(check.then[name])}" if name in check.then else "must pass"
            yield _node_of(check), f"==>|{_label(then)}|", ("questions", name)
        if question.returns:
            yield giver(question.returns), '-.->|"returns"|', ("questions", name)
    if (search := settings.search) and search.into:
        yield ("search", "search"), "-.->", giver(search.into)
    if refine := settings.refine:
        yield ("questions", refine.question or next(iter(catalog.questions))), "-.->", _REFINE
        yield _REFINE, "-.->", giver(refine.proposer or refine.feedback_into)


def _node_of(part: Part) -> Node:
    return str(part.at[0]), str(part.at[1])


def _label(text: str) -> str:
    return '"{}"'.format(re.sub(r"[^\w :,.-]", lambda found: f"#{ord(found[0])};", text))
