"""One row's search: hold what does not depend on the candidate, explore, ask the winner in full."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.plan import Answer, Plan
from solvi_cli.engine.tape import Tape
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Outage, Undecided, describe
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.procedure import Loop, LoopOptions, Procedure, answer
from solvi_cli.features.search.audit import Audit
from solvi_cli.features.search.criteria import Criteria, Shape, evaluate
from solvi_cli.features.search.explore import Explorer
from solvi_cli.features.search.findings import Findings, best_so_far, findings_of, nothing_found
from solvi_cli.features.search.isolation import HeldCopies, HeldFactChanged
from solvi_cli.features.search.judge import Judge
from solvi_cli.features.search.ranking import Ranking
from solvi_cli.features.search.settings import Domains, SearchSettings
from solvi_cli.features.search.spaces import combinations, in_order
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.tree import Tree
from solvi_cli.waiting.scope import raise_if_cancelled

_FOR_THE_TAPE_ONLY = ("domains", "outage", "interrupted")


class Search(Loop):
    def __init__(self, name: str, settings: SearchSettings, linker: Linker) -> None:
        self.name, self.at = name, (name,)
        self._settings = settings
        self._criteria = Criteria(settings, linker)
        self._gateway = linker.gateway
        self._find_type = linker.modules.find_type

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self._criteria.finish(inputs)

    def wiring(self) -> tuple[None, str | None]:
        return None, self._settings.into

    def repeated(self, demand: Demand, row: RowSizes, audit: int) -> Iterator[Demand]:
        into = self._settings.into
        given = self._criteria.domains or ([into] if into else row.absent_inputs)
        if demand.fact not in given:  # else the search stands in for that fact's model
            for_each = demand.fact in self._criteria.catalog.downstream(given)
            yield demand._replace(
                requests=demand.requests * (self._most_asks(audit) if for_each else 1),
                at_once=min(demand.at_once, demand.requests),
            )

    def _most_asks(self, audit: int) -> int:
        """The winner is asked once more. A node below a reopened cut may be asked three times."""
        space, budget = self._settings.space, self._settings.budget
        if isinstance(space, list):
            return min(len(space), budget) + 1
        if isinstance(space, Domains):
            return min(math.prod(map(len, space.domains.values())), budget) + 1
        return budget * (1 + 3 * audit) + 1

    def procedure(self, options: LoopOptions) -> Procedure:
        return partial(self._decide, options)

    def _decide(
        self, options: LoopOptions, plan: Plan, given: dict[str, Any], tape: Tape
    ) -> Decision:
        criteria = self._criteria
        row = Walk(plan.catalog, given, tape)
        row.need(*(criteria.space.reads if criteria.space else ()))
        findings: Findings = tape.pin("search", "findings", lambda: self._search(row, options))
        tape.outage = tape.outage or findings.get("outage")
        shape = criteria.shape(findings["domains"])
        held = self._hold(row, shape) if findings["asked"] else row
        search: dict[str, Any] = {"best": None, "value": None}
        search |= {key: item for key, item in findings.items() if key not in _FOR_THE_TAPE_ONLY}
        search["held"] = list(held.computed)
        try:
            decision = self._ask_winner(plan, held, shape, search) if search["kept"] else None
        except Undecided as error:
            decision = None
            _withdraw(search, str(error))
        if decision is None:
            decision = _abstention(plan, held, search["escalation"])
        decision["search"] = search
        if findings.get("interrupted"):
            decision["interrupted"] = True
        return decision

    def _search(self, row: Walk, options: LoopOptions) -> Findings:
        distrusted: set[str] = set()
        while True:
            with suppress(HeldFactChanged):  # start again, now copying that fact for every call
                try:
                    space, shape = self._space(row)
                except Undecided as error:
                    return nothing_found(str(error))
                held = self._hold(row, shape)
                if row.tape.outage:
                    return nothing_found(row.tape.outage)
                return self._explore(space, shape, held, HeldCopies(distrusted), options)

    def _space(self, row: Walk) -> tuple[Tree | Iterable[Any], Shape]:
        settings, criteria = self._settings, self._criteria
        space: Any = (
            settings.space.domains if isinstance(settings.space, Domains) else settings.space
        )
        if criteria.space:
            space = evaluate(criteria.space, "the space", row)
        if isinstance(space, Mapping):
            if not space or not all(isinstance(name, str) for name in space):
                raise Undecided("the space is a dict, so it must map facts' names to their values")
            return combinations(space), criteria.shape(space)
        if settings.into is None:
            raise Undecided("the space is no dict of domains, so `into:` must name its candidate")
        candidates = space if isinstance(space, Tree) else in_order(space, "the space")
        return candidates, criteria.shape(())

    def _hold(self, row: Walk, shape: Shape) -> Walk:
        """Compute what does not depend on the candidate; a false cheap check spares the models."""
        criteria, catalog = self._criteria, row.catalog
        changing = catalog.downstream(shape.names)
        behind = catalog.parts_for(criteria.wanted, known=shape.names)
        parts = [part for part in behind if part.name not in changing]
        row.run(catalog.stages(part for part in parts if part not in catalog.needs_model))
        if row.reasons.keys().isdisjoint(criteria.checks):
            row.run(catalog.stages(parts))
        return row.fork({}, changing)

    def _explore(
        self,
        space: Tree | Iterable[Any],
        shape: Shape,
        held: Walk,
        held_copies: HeldCopies,
        options: LoopOptions,
    ) -> Findings:
        settings = self._settings
        judge = Judge(self._criteria, shape, held, held_copies)
        ranking = Ranking(settings.keep, settings.maximize, settings.objective is not None)
        explorer = Explorer(judge, ranking, Audit(options.audit) if options.audit else None)

        def pause() -> None:
            if self._gateway.closed:  # how Ctrl-C reaches a row that runs on another thread
                raise KeyboardInterrupt
            raise_if_cancelled()
            held_copies.verify()
            if options.tell:
                options.tell(best_so_far(explorer))

        stopped, outage, interrupted = None, None, False
        try:
            if not explorer.run(space, settings.budget, pause):
                stopped = f"the budget of {settings.budget:,} asks stopped the search"
            if explorer.audit and isinstance(space, Tree):
                explorer.audit.reopen(space, judge, ranking, settings.budget)
        except KeyboardInterrupt:
            stopped, interrupted = "the search was interrupted", True
        except Outage as error:
            stopped, outage = f"an outage stopped the search: {error}", str(error)
        except (Exception, SystemExit) as error:
            stopped = f"the space failed: {describe(error)}"
        if not interrupted:  # starting again would ignore Ctrl-C; the full ask still has its say
            held_copies.verify()
        findings = findings_of(explorer, shape.domains, stopped)
        if outage:
            findings["outage"] = outage
        if interrupted:
            findings["interrupted"] = True
        return findings

    def _ask_winner(self, plan: Plan, held: Walk, shape: Shape, search: dict[str, Any]) -> Decision:
        """The ordinary, recorded ask has the last word on the best candidate."""
        criteria, acceptance, first = self._criteria, self._criteria.acceptance, search["kept"][0]
        # Read back even now, so that a winner that replay could not rebuild is not given out.
        subject, given = shape.given(decode(first["candidate"], self._find_type))
        walk = held.fork(given, frozenset())
        walk.missing.update(criteria.spared(plan, shape))
        verdict = acceptance.verdict(walk, acceptance.plan.answer(walk)[criteria.question.name])
        if not verdict.accepted:
            _withdraw(search, "; ".join(verdict.reasons))
            return answer(plan, walk)
        search["best"], search["value"] = first["candidate"], encode(criteria.value(walk, subject))
        if search["value"] != first["value"]:
            search["exact"] = False
            search["why_exact"] = "not exact: the winner's objective changed when asked in full"
        return answer(plan, walk)


def _withdraw(search: dict[str, Any], why: str) -> None:
    why = f"the best candidate was not accepted when asked in full: {why}"
    search.update(best=None, value=None, kept=[], exact=False, escalation=why)
    search["why_exact"] = f"not exact: {why}"


def _abstention(plan: Plan, held: Walk, why: str) -> Decision:
    """The record of the held facts, with no candidate to answer the questions about."""
    decision = answer(Plan(plan.catalog, ()), held)
    abstain: Answer = {"answer": None, "status": "abstain", "why": why}
    decision["answers"] = dict.fromkeys(plan.questions, abstain)
    return decision
