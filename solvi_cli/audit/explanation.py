"""One stored decision, with what its record keeps apart put together. Runs no user code."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from solvi_cli.audit.entries import entries_in
from solvi_cli.audit.usage import replies_of, usage_of
from solvi_cli.audit.wording import reworded
from solvi_cli.engine.names import StepName
from solvi_cli.engine.tape import Recording
from solvi_cli.models.reply import Reply
from solvi_cli.runtime.outcome import outcome_of, questions_for_a_person
from solvi_cli.spec.sections import explainers
from solvi_cli.trace.attachments import Attachments
from solvi_cli.trace.records import Decision, Header, InnerDecisions
from solvi_cli.trace.results import result_of
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json

_CONTEXT = 60  # characters on each side of a quote
_OF_THE_RUN = ("name", "spec", "fingerprint", "command", "time", "version")
_OF_THE_ROW = ("record", "time", "seconds", "run", "corrections", "corrected", "errors")
_OF_A_CORRECTION = (
    "question",
    "answer",
    "value",
    "note",
    "source",
    "by",
    "time",
    "undoes",
    "undone",
)

Explanation = dict[str, Any]


def explanation_of(header: Header, decision: Decision, corrections: Iterable[Json]) -> Explanation:
    """The decision's result, and each step that led to it. Values are as results show them."""
    decision = reworded(header, decision)
    steps, history = _Steps(header, decision), list(map(correction_shown, corrections))
    latest = {made["question"]: made for made in history}
    explanation = {
        **result_of(decision),
        "outcome": outcome_of(decision),
        "for_a_person": questions_for_a_person(decision),
        "time": decision.get("time"),
        "seconds": decision.get("seconds"),
        "run": {key: header.get(key) for key in _OF_THE_RUN},
        "corrections": history,
        "corrected": {name: made for name, made in latest.items() if "undone" not in made},
        "texts": header.get("texts", {}),
        "errors": list(_errors(decision)),
        "input": steps.input,
        **steps.of(decision),
    }
    if "rounds" in decision:
        verdicts = explanation["refine"]["rounds"]
        explanation["rounds"] = [
            verdict | steps.of(ask)
            for verdict, ask in zip(verdicts, decision["rounds"], strict=True)
        ]
    usage = usage_of(decision, (reply for *_, reply in steps.replies))
    return explanation | {"other_replies": steps.unclaimed(), "cost": usage}


def correction_shown(made: Json) -> dict[str, Any]:
    told = {key: shown(made[key]) for key in _OF_A_CORRECTION if key in made}
    return told | {"correction": made["hash"]}


class _Steps:
    def __init__(self, header: Header, decision: Decision) -> None:
        self.input = shown(decision["input"])
        self._header = header
        self._checks = header.get("checks", {})
        self._scope, self._recorded = decision.get("scope", ""), decision.get("recorded", {})
        self.replies = list(replies_of(decision))
        self._by_key = {key: (part, reply) for part, key, reply in self.replies}
        self._claimed: set[str] = set()

    def of(self, ask: Decision) -> dict[str, Any]:
        """The steps of one ask: a whole decision, or a round."""
        facts = {name: shown(value) for name, value in ask.get("facts", {}).items()}
        noted, outlines = ask.get("notes", {}), self._header.get("inner", {})
        notes = {name: shown(note) for name, note in noted.items() if name not in outlines}
        inner = [self._inner(name, noted[name]) for name in outlines if name in noted]
        checks = list(self._judged(ask))
        prompts = [
            self._prompt(name, notes.pop(name), facts)
            for name in list(notes)
            if _has(notes[name], "prompt", "samples")
        ]
        feedback = notes.pop("refine", {}).get("feedback")
        records: dict[str, list[Json]] = {
            each.listed_as: [] for each in explainers().values() if each.listed_as
        }
        for name, explainer in entries_in(self._header, ask):
            if explainer.listed_as and (fact := explainer.record_fact(name)) in facts:
                record = explainer.completed(facts.pop(fact), self.input | facts)
                records[explainer.listed_as].append({"name": name, **record})
        named = {check["name"] for check in checks}
        return {
            "prompts": prompts,
            **({"inner": inner} if outlines else {}),
            **records,
            "facts": {name: value for name, value in facts.items() if name not in named},
            "missing": {n: why for n, why in ask.get("missing", {}).items() if n not in named},
            "checks": checks,
            "notes": notes,
            **({} if feedback is None else {"feedback": feedback}),
        }

    def unclaimed(self) -> list[dict[str, Any]]:
        """The replies that no noted prompt led to."""
        return [
            {"part": StepName.parse(part.removeprefix(self._scope)).entry, **_reply(reply)}
            for key, (part, reply) in self._by_key.items()
            if key not in self._claimed
        ]

    def _inner(self, entry: str, note: InnerDecisions) -> dict[str, Any]:
        """Each item as an explanation of its own. What all were given is told once."""
        header: Any = self._header | {"inner": {}} | self._header["inner"][entry]
        items = []
        for index, item in enumerate(note["items"]):
            whole: Any = {"id": index, "recorded": self._by_scope.get(item["scope"], {})}
            whole |= {"input": note["input"] | item["input"]}
            found = explanation_of(header, item | whole, ())
            items.append({key: found[key] for key in found if key not in _OF_THE_ROW})
            items[-1]["input"] = shown(item["input"])
            self._claimed.update(key for entries in whole["recorded"].values() for key in entries)
        return {"name": entry, "each": note["each"], "input": shown(note["input"]), "items": items}

    @cached_property
    def _by_scope(self) -> dict[str, Recording]:
        """The recorded parts, by the scope of the item that each lies in."""
        found: dict[str, Recording] = {}
        for part, entries in self._recorded.items():
            scope, mark, _ = part.removeprefix(self._scope).partition("/")
            found.setdefault(self._scope + scope + mark, {})[part] = entries
        return found

    def _judged(self, ask: Decision) -> Iterator[dict[str, Any]]:
        facts, reasons = ask.get("facts", {}), ask.get("reasons", {})
        missing = ask.get("missing", {})
        for name in dict.fromkeys([*self._checks, *reasons]):
            if name in reasons:
                result, why = "false", reasons[name]
            elif name in missing:
                result, why = "could not run", [missing[name]]
            else:
                result, why = "passed" if name in facts else "not run", []
            yield {"name": name, "hard": self._checks.get(name), "result": result, "reasons": why}

    def _prompt(self, part: str, note: Json, facts: dict[str, Any]) -> dict[str, Any]:
        source = (self.input | facts).get(note.get("quoted"))
        samples = []
        for noted in note["samples"]:
            sample = dict(noted)
            self._claimed.add(key := sample.pop("request"))
            if key in self._by_key:
                sample |= _reply(self._by_key[key][1])
            if isinstance(source, str) and "quotes" in sample:
                sample["quotes"] = [quote | _context(quote, source) for quote in sample["quotes"]]
            samples.append(sample)
        prompt = {
            "part": StepName.parse(part).entry,
            "messages": note["prompt"],
            "samples": samples,
        }
        if "images" in note:
            store = Attachments.of_run(self._header).folder
            prompt["images"] = [i | {"path": str(store / i["digest"])} for i in note["images"]]
        return prompt


def _errors(decision: Decision) -> Iterator[Json]:
    for error in decision.get("errors", ()):
        frames = [dict(zip(("file", "line", "function"), f, strict=True)) for f in error["frames"]]
        if frames:
            yield {"cause": error["cause"], "frames": frames}


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _reply(reply: Reply) -> dict[str, Any]:
    return {
        key: value for key, value in reply.to_json().items() if key not in ("logprobs", "vectors")
    }


def _context(quote: dict[str, Any], source: str) -> dict[str, str]:
    start, end = quote["start"], quote["end"]
    return {
        "before": "…" * (start > _CONTEXT) + source[max(0, start - _CONTEXT) : start],
        "after": source[end : end + _CONTEXT] + "…" * (len(source) > end + _CONTEXT),
    }
