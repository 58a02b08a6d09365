"""The step that made one question's answer change."""

from collections.abc import Collection, Container
from functools import lru_cache
from typing import Any

from solvi_cli.audit.recompute import Difference, first_difference, same
from solvi_cli.audit.wording import checks_cited
from solvi_cli.runtime.job import Job
from solvi_cli.trace.records import Decision
from solvi_cli.values.jsontext import dumps, loads

_BY_STEP = ("facts", "missing", "reasons", "notes")


class Blame:
    def __init__(self, job: Job, changed: Collection[str]) -> None:
        """`changed` names the entries whose settings or code differ from the recorded run's."""
        self._job, self._changed = job, changed
        self._behind = lru_cache(1024)(self._facts_behind)
        self._difference = lru_cache(64)(self._step_difference)  # many rows flip in the same way

    def cause(self, question: str, old: Decision, new: Decision) -> Difference:
        """The first part that differs among those that the change can have come through."""
        job = self._job
        if question not in old["answers"]:  # it names a loop
            return first_difference(job, old, new) or Difference(question, "it ends otherwise")
        if question not in new["answers"]:
            return Difference(question, "the question is no longer asked")
        if in_loop := self._in_loop(old, new):
            return in_loop
        planned, now = job.plan.questions[question], new["answers"][question]
        if turned := tuple(c for c in planned.checks if _standing(old, c) != _standing(new, c)):
            return self._first(turned, old, new) or Difference(turned[0], f"now {now['why']}")
        found = self._edited_check(question, old, new) or self._first(planned.targets, old, new)
        if found is None and now["status"] == "ok":
            return Difference(question, "its own rule or settings give another result")
        return found or Difference(question, f"now {now['why']}")

    def _in_loop(self, old: Decision, new: Decision) -> Difference | None:
        """With another winner, or after another round, every later step differs."""
        if "search" in old and not same(old["search"]["best"], new.get("search", {}).get("best")):
            return first_difference(self._job, *(_only(d, "search") for d in (old, new)))
        if len(old.get("rounds", ())) != len(new.get("rounds", ())):
            return first_difference(self._job, *(_only(d, "rounds", "refine") for d in (old, new)))
        return None

    def _first(self, wanted: tuple[str, ...], old: Decision, new: Decision) -> Difference | None:
        for fact in self._behind(wanted):
            # A part that did not run this time is an effect, not a cause.
            if fact in new["facts"] or fact in new.get("missing", ()):
                was, now = (_step(decision, fact, self._job.inner) for decision in (old, new))
                if was != now and (found := self._difference(fact, was, now)):
                    return found
        return None

    def _step_difference(self, fact: str, was: bytes, now: bytes) -> Difference | None:
        old, new = _as_record(fact, was), _as_record(fact, now)
        found, reasons = first_difference(self._job, old, new), new.get("reasons", {}).get(fact)
        if (
            found
            and reasons
            and reasons != [f"{fact} is false"]
            and fact not in old.get("reasons", ())
        ):
            return Difference(found.step, f"{found.why}: {'; '.join(reasons)}")
        return found

    def _edited_check(self, question: str, old: Decision, new: Decision) -> Difference | None:
        """A check that is gone, governs no longer or forces another answer has the same value."""
        for tense, decision in (("now", new), ("before,", old)):
            for check in checks_cited(decision, question):
                if check in self._changed:
                    return Difference(check, f"{tense} {decision['answers'][question]['why']}")
        return None

    def _facts_behind(self, wanted: tuple[str, ...]) -> list[str]:
        return [fact for part in self._job.spec.catalog.parts_for(wanted) for fact in part.gives]


def _standing(decision: Decision, check: str) -> tuple[bool, bool]:
    return check in decision.get("reasons", ()), check in decision.get("missing", ())


def _only(decision: Any, *keys: str) -> Any:
    return {key: decision[key] for key in keys if key in decision}


def _step(decision: Any, fact: str, inner: Container[str]) -> bytes:
    step = {key: decision[key][fact] for key in _BY_STEP if fact in decision.get(key, ())}
    # A step that no later round repeats has its note in the round where it ran.
    notes = (ask["notes"] for ask in decision.get("rounds", ()) if fact in ask.get("notes", ()))
    for in_round in notes if fact in inner and "notes" not in step else ():
        step["notes"] = in_round[fact]
    return dumps(step)


def _as_record(fact: str, step: bytes) -> Any:
    return {key: {fact: entry} for key, entry in loads(step).items()}
