"""The warning that `stop:` keeps even a unanimous vote from passing a test of its size."""

import ast
from collections.abc import Iterator
from typing import Any

from solvi_cli.binding.inputs import ABSENT, Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.features.feature import Doubt
from solvi_cli.features.vote.tally import Ballot, count, share_name, tally_name
from solvi_cli.stats.stopping import StoppingRule

_LENGTHS_OF_A_LIST = (10, 100)  # tried when only the row says how many candidates there are


def unreachable_tests(
    name: str, rule: StoppingRule, k: int | None, linker: Linker, inputs: Inputs
) -> Iterator[Doubt]:
    share, tally = share_name(name), tally_name(name)
    defaults = {i.name: i.default for i in inputs.by_name.values() if i.default is not ABSENT}
    readers = {
        read.at: read.parameter
        for read in linker.reads
        if read.fact in (share, tally) and read.parameter
    }
    for at, (code, _) in readers.items():
        reads = {r.parameter[1]: r.fact for r in linker.reads if r.at == at and r.parameter}
        for size in [k] if k else _LENGTHS_OF_A_LIST:
            drawn = rule.next_look(0, size, [])
            early, full = (_unanimous(name, n, size) | defaults for n in (drawn, size))
            if drawn < size and _tells_apart(code, reads, early, full, share):
                yield Doubt(
                    "unreachable-share",
                    at,
                    f"with `stop:`, {size} equal candidates stop at {drawn}, so {share} is only "
                    f"{drawn / size:.2g} and this takes them for a weak vote; test "
                    f"{tally}['drawn_share'] or {tally}['lead'] instead",
                )
                break


def _unanimous(name: str, drawn: int, k: int) -> dict[str, Any]:
    tally = count([""] * drawn, [Ballot("", "")] * drawn, k, {})
    # How many were drawn is meant to differ.
    return {share_name(name): tally["share"], tally_name(name): {**tally, "drawn": k}}


def _tells_apart(
    code: Any, reads: dict[str, str], early: dict[str, Any], full: dict[str, Any], share: str
) -> bool:
    """Whether a comparison comes out otherwise for the early vote, or may for all that we know."""
    if not isinstance(code, str):
        return share in reads.values()
    for node in ast.walk(ast.parse(f"(\n{code}\n)", mode="eval")):
        if isinstance(node, ast.Compare):
            used = {
                n.id: reads[n.id]
                for n in ast.walk(node)
                if isinstance(n, ast.Name) and n.id in reads
            }
            if not all(fact in early for fact in used.values()):
                if share in used.values():
                    return True
            elif _outcome(node, used, early) != _outcome(node, used, full):
                return True
    return False


def _outcome(comparison: ast.Compare, names: dict[str, str], facts: dict[str, Any]) -> Any:
    scope = {name: facts[fact] for name, fact in names.items()}
    try:
        return eval(compile(ast.Expression(comparison), "<expr>", "eval"), scope)
    except Exception:
        return None
