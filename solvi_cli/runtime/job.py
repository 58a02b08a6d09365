"""One spec put to one use. The commands, the Python API, replay and diff all decide through it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from typing import Any, cast

from solvi_cli import __version__
from solvi_cli.engine.parts import Question
from solvi_cli.engine.plan import Answer, Plan
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import BadRow, SolviError, raised_errors, suggest
from solvi_cli.features.procedure import Loop, LoopOptions, procedure_of
from solvi_cli.runtime.outage_streak import OutageStreak
from solvi_cli.runtime.secrets import SecretFinder, without_passwords
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Asked, Decision, Header, Outline
from solvi_cli.values.codec import PLAIN, Unrecordable, encode
from solvi_cli.values.secrets import may_hold_password
from solvi_cli.values.sharing import encode_row


class Job:
    def __init__(
        self,
        spec: Spec,
        command: str = "run",
        questions: Sequence[str] | None = None,
        audit: int = 0,
        is_batch: bool = True,
    ) -> None:
        """`command` is run, ask, refine or search. Without `questions`, all are answered.

        `audit` is how many of its cuts a search reopens. A batch halts when its rows keep failing.
        """
        known = spec.catalog.questions
        for name in questions or ():
            if name not in known:
                raise SolviError(
                    f"{spec.source.name} has no question '{name}'{suggest(name, known)}"
                )
        self.spec = spec
        self.command = command
        wanted = set(questions or ())
        self.questions = [name for name in known if name in wanted] or None
        self.plan = Plan(spec.catalog, self.questions or known)
        self.audit = audit
        self.secrets = SecretFinder(spec)
        parts = spec.catalog.parts.values()
        self.asks_models = spec.gateway.has_costs
        self.may_wait = self.asks_models or any(p.slow or p.uses_model for p in parts)
        # Offline, an outage only says that the cache lacks that row.
        watches = is_batch and not spec.gateway.offline
        self.streak = OutageStreak(spec.gateway) if watches else None
        self.loops = self._loops()
        self._options = LoopOptions(audit)
        self._procedure = procedure_of(self.loops, self._options)
        self._has_inner = bool(spec.inner)
        if audit and all(loop.name != "search" for loop in self.loops):
            raise SolviError("--audit reopens a search's cuts, and no search is run here")
        # Then a row needs nothing but `ask` and `conclude`, and can take a shorter way.
        self.has_only_calls = (
            type(self) is Job
            and not (spec.features or self.may_wait or self.secrets.always)
            and all(part.call for part in parts)
        )
        if any(name.startswith("OTEL_") for name in os.environ):
            self._add_spans()

    @cached_property
    def inner(self) -> dict[str, "Job"]:
        """What each of the spec's inner specs does, for comparing their decisions."""
        return {name: Job(spec, is_batch=False) for name, spec in self.spec.inner.items()}

    def report_progress(self, tell: Callable[[str], None]) -> None:
        """Have a long search say now and then how far it is."""
        self._options.tell = tell

    def decide(
        self, row_id: Any, row: Mapping[str, Any], tape: Tape | None = None, is_plain: bool = False
    ) -> Decision:
        """The record of one row. Raises BadRow if an input does not convert to its type.

        A row that `is_plain`, as `is_plain_json` defines that, is recorded as it stands.
        """
        tape = Tape() if tape is None else tape
        tape.secrets = self.secrets.always
        if is_plain:
            decision: Decision = {"id": row_id, "input": row}
        else:
            decision, is_doubtful = _opening(row_id, row)
            if is_doubtful:
                tape.secrets = self.secrets.in_row(decision["input"], tape.live)
        if self.asks_models and tape.live:
            return copy_context().run(self._decide_with_models, decision, row, tape)
        decision = self._complete(decision, row, tape)
        if self.streak and not tape.is_repeat:
            self.streak.count(decision)
        return decision

    def _decide_with_models(
        self, opening: Decision, row: Mapping[str, Any], tape: Tape
    ) -> Decision:
        """Such rows run side by side, and their cached replies say which row they are for."""
        from solvi_cli.models.cache import current_input

        if current_input.get() is None:  # an inner spec's replies belong to the outer row
            current_input.set(without_passwords(opening["input"]))
        if self.streak is None or tape.is_repeat:
            return self._complete(opening, row, tape)
        place, decision = self.streak.take_place(), None
        try:
            decision = self._complete(opening, row, tape)
            return decision
        finally:
            self.streak.add(place, decision)

    def _complete(self, decision: Decision, row: Mapping[str, Any], tape: Tape) -> Decision:
        raised: set[Any] = set()
        started = perf_counter() if self.may_wait else 0
        noting = raised_errors.set(raised)
        try:
            decision |= self._procedure(self.plan, self.spec.inputs.facts(row), tape)
        finally:
            raised_errors.reset(noting)
        return self.conclude(decision, tape, raised, started)

    def conclude(
        self, decision: Decision, tape: Tape, raised: set[Any], started: float = 0
    ) -> Decision:
        """The whole record: with what the tape holds and what was `raised`, and with no secret."""
        if raised and tape.live:
            from solvi_cli.runtime.raised_errors import errors_of

            if errors := errors_of(decision, raised.copy(), self.spec):
                decision["errors"] = errors
        if tape.recorded:
            # Sorted, because parts that overlap finish in any order.
            decision["recorded"] = {part: tape.recorded[part] for part in sorted(tape.recorded)}
            if self.may_wait and tape.live:
                decision["seconds"] = round(perf_counter() - started, 3)
            if tape.attachments:
                decision["attachments"] = sorted(tape.attachments)
        if tape.outage:
            decision["outage"] = tape.outage
        made = decision if self._has_inner else (decision.get("facts"), decision.get("missing"))
        if tape.secrets or may_hold_password(made):
            return self.secrets.hide_in_record(decision)
        return decision

    def stopped(self, row_id: Any, row: Mapping[str, Any], tape: Tape, why: str) -> Decision:
        """The record of a row that was given up on, which another thread may still be deciding."""
        decision, _ = _opening(row_id, row)
        abstention: Answer = {"answer": None, "status": "abstain", "why": why}
        decision |= {"facts": {}, "answers": dict.fromkeys(self.plan.questions, abstention)}
        if recorded := {part: own.copy() for part, own in tape.recorded.copy().items() if own}:
            decision["recorded"] = recorded
        decision |= {"outage": why, "stopped": True}
        return self.secrets.hide_in_record(decision)

    def header(self, trace: Path) -> Header:
        spec, fingerprints = self.spec, self.spec.fingerprints
        relative = partial(os.path.relpath, start=trace.resolve().parent)
        header: Header = {
            "version": __version__,
            "command": self.command,
            "name": spec.settings.name,
            "spec": relative(spec.path),
            "questions": self.questions,
            "asked": {name: _asked(spec.catalog.questions[name]) for name in self.plan.questions},
            "audit": self.audit,
            "fingerprint": fingerprints.whole,
            "parts": fingerprints.parts,
            "code": fingerprints.code,
            "learned": fingerprints.learned,
            "memories": [relative(path) for path in spec.memory_files],
            "env": spec.environment.recordable,
        }
        header |= cast(Header, _outline(spec))
        if cache := spec.gateway.cache_folder:
            header["cache"] = relative(cache.resolve())
        return header

    def _add_spans(self) -> None:
        from solvi_cli.runtime.telemetry import spans_wanted

        if spans_wanted():
            from solvi_cli.runtime.spans import with_spans

            self.has_only_calls = False
            self.decide = with_spans(self.decide, self.spec.name, self.command)  # type: ignore[method-assign]

    def _loops(self) -> list[Loop]:
        loops = self.spec.loops
        if self.command not in ("run", "ask", *loops):
            raise SolviError(
                f"{self.spec.source.name} has no `{self.command}:` section; "
                "add one, or use `solvi run`"
            )
        return [loop for name, loop in loops.items() if self.command in ("run", name)]


def _opening(row_id: Any, row: Mapping[str, Any]) -> tuple[Decision, bool]:
    """The start of a record, and whether its input may hold a password."""
    try:
        stored_id = row_id if type(row_id) in PLAIN else encode(row_id)
        stored, is_doubtful = encode_row(row)
        return {"id": stored_id, "input": stored}, is_doubtful
    except Unrecordable as error:
        raise BadRow(f"{_unrecordable_field(row)}: {error}") from None


def _outline(spec: Spec) -> Outline:
    outline: Outline = {
        "checks": {name: check.hard for name, check in spec.settings.checks.items()},
        "entries": spec.entries,
        "texts": {name: q.text for name, q in spec.catalog.questions.items() if q.text},
    }
    if spec.inner:
        outline["inner"] = {name: _outline(inner) for name, inner in spec.inner.items()}
    return outline


def _asked(question: Question) -> Asked:
    return {
        "options": list(question.options),
        "multi": question.multi,
        "returns": question.returns,
        "text": question.text,
    }


def _unrecordable_field(row: Mapping[str, Any]) -> str:
    for name, value in row.items():
        try:
            encode(value, depth=1)
        except Unrecordable:
            return name
    return "the row"
