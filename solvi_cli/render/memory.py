"""A memory's cases, and what became of those that were added or removed."""

from collections.abc import Mapping, Sequence
from typing import Any

from solvi_cli.calibrate.learning import Learned
from solvi_cli.features.memory.case import Case, text_of
from solvi_cli.features.memory.memory import Memory
from solvi_cli.render.console import Output, say, styled
from solvi_cli.values.display import as_text

_MOST_SKIPPED = 20
_MOST_CASES = 200


def learned_fields(learned: Learned) -> dict[str, Any]:
    return {key: getattr(learned, key) for key in ("added", "known", "replaced", "skipped")}


def tell_skipped(learned: Learned) -> None:
    for where, why in learned.skipped[:_MOST_SKIPPED]:
        say(f"skipped {where}: {why}")
    if (more := len(learned.skipped) - _MOST_SKIPPED) > 0:
        say(f"and {more:,} more; --json lists them")


def show_learned(results: Mapping[str, Learned], output: Output) -> None:
    for name, learned in results.items():
        tell_skipped(learned)
        if learned.outage:
            say(f"{learned.outage}; the cases so far are stored, so run this again for the rest")
        if not output.as_json:
            counts = f"{learned.added:,} added, {learned.known:,} already there"
            counts += f", {learned.replaced:,} replaced" * bool(learned.replaced)
            output.show(styled(f"{name}: {counts}; it holds {learned.n:,} cases"))
    if output.as_json:
        output.json({name: {**learned_fields(one), "n": one.n} for name, one in results.items()})


def show_cases(memories: Sequence[Memory], output: Output) -> None:
    if output.as_json:
        output.json({memory.name: _listing(memory) for memory in memories})
        return
    from rich.table import Column, Table

    for memory in memories:
        cases = memory.contents.cases
        text = Column("text", no_wrap=True, ratio=1)
        table = Table("id", "label", "source", "by", text, box=None, expand=True, pad_edge=False)
        for case in cases[-_MOST_CASES:]:
            cells = (as_text(case.label), case.source, case.by or "", _text(memory, case)[:300])
            table.add_row(styled(case.id, "cyan"), *(styled(" ".join(c.split())) for c in cells))
        shown = f", the last {_MOST_CASES} shown; --json lists all" * (len(cases) > _MOST_CASES)
        output.show(
            styled(memory.name, "bold") + styled(f"  {len(cases):,} cases{shown}"),
            *([table] if cases else []),
            styled(memory.guarantee or "no promise; `solvi calibrate-memory` sets one", "dim"),
        )


def show_removed(removed: Mapping[str, list[str]], output: Output) -> None:
    if output.as_json:
        output.json({name: {"removed": len(ids), "ids": ids} for name, ids in removed.items()})
    else:
        output.show(
            *(styled(f"{name}: removed {len(ids)}") for name, ids in removed.items() if ids)
        )


def show_rebuilt(counts: Mapping[str, int], output: Output) -> None:
    if output.as_json:
        output.json({name: {"n": count} for name, count in counts.items()})
    else:
        output.show(
            *(styled(f"{name}: {count:,} cases read anew") for name, count in counts.items())
        )


def show_proposal(result: Mapping[str, Any], output: Output) -> None:
    if "error" in result:
        say(result["error"])
    if output.as_json:
        output.json(result)
    elif "error" not in result:
        support = f"  strength {result['strength']:g}, agreement {result['agreement']:g}"
        verdict = (
            styled(f"abstains: {result['abstain']}", "magenta")
            if result["abstain"]
            else styled(as_text(result["proposal"]), "bold") + styled(support)
        )
        output.show(
            styled(as_text(result["id"]), "cyan") + styled(f"  {result['question']}  ") + verdict,
            *(
                styled(f"  {near['id']}  {near['distance']:.3f}  {as_text(near['label'])}", "dim")
                for near in result["neighbours"]
            ),
        )


def _listing(memory: Memory) -> dict[str, Any]:
    keys = ("id", "label", "source", "by", "time", "stored_id")
    cases = [
        {**{key: getattr(case, key) for key in keys}, "text": _text(memory, case)}
        for case in memory.contents.cases
    ]
    return {
        "n": len(cases),
        "fp": memory.fingerprint,
        "guarantee": memory.guarantee,
        "cases": cases,
    }


def _text(memory: Memory, case: Case) -> str:
    return text_of(case.facts.get(memory.about, case.facts))
