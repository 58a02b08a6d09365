"""Telling a broken set-up from some bad rows.

When requests keep failing, a probe settles it: the same request with a trivial prompt. If that
fails too, no row is to blame.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from solvi_cli.models.faults import is_about_the_prompt
from solvi_cli.models.request import Request

_FAILURES_IN_A_ROW = 12
_PROMPTS_REFUSED = 3  # by a server that has yet to accept any
_PROBE = "Say OK."
_GREEDY = "temperature 0"  # which reasoning models refuse
_NOT_PARAMETERS = {"model", "messages", "input", "n"}

# The names of a request's parameters. A server may take one such set and refuse another.
Shape = frozenset[str]


@dataclass
class _Streak:
    attempts: int = 0
    prompts: set[int] = field(default_factory=set)


class Health:
    def __init__(self) -> None:
        self._accepted: dict[Shape, Request] = {}  # the last of each that was answered
        self._streaks: defaultdict[Shape, _Streak] = defaultdict(_Streak)

    def note_answer(self, request: Request) -> None:
        self._accepted[shape := _shape(request)] = request
        self._streaks.pop(shape, None)

    def note_failure(self, request: Request) -> None:
        streak = self._streaks[_shape(request)]
        streak.attempts += 1
        streak.prompts.add(_prompt(request))

    def forget_failures(self, request: Request) -> None:
        self._streaks.pop(_shape(request), None)

    def has_accepted(self, request: Request) -> bool:
        return _shape(request) in self._accepted

    def last_accepted_like(self, request: Request) -> Request | None:
        return self._accepted.get(_shape(request))

    def is_failing(self, request: Request) -> bool:
        return _shape(request) in self._streaks

    def keeps_failing(self, request: Request) -> bool:
        if not self._streaks:
            return False
        streak = self._streaks.get(_shape(request), _Streak())
        return streak.attempts >= _FAILURES_IN_A_ROW and len(streak.prompts) > 1

    def doubts_refusal(self, request: Request, message: str) -> bool:
        """Whether the parameters may be what was refused, as opposed to the prompt."""
        if request.has_fallback or self.has_accepted(request):
            return False
        if (named := _named(request, message)) or is_about_the_prompt(message):
            return bool(named)
        shape, prompt = _shape(request), _prompt(request)
        prompts = self._streaks.get(shape, _Streak()).prompts
        if len(prompts) >= _PROMPTS_REFUSED:
            return True
        if any(prompt in streak.prompts for of, streak in self._streaks.items() if of != shape):
            return False
        # A seeded sample has a sibling without a seed, which may have come from the cache.
        return bool(self._accepted) or "seed" in shape

    def advice(self, probe: Request, message: str) -> str:
        """What to write in the spec, once a probe was refused."""
        shape = _shape(probe)
        unproven = [sorted(shape - accepted) for accepted in self._accepted if shape - accepted]
        if not unproven and "seed" in shape and self._streaks.keys() == {shape}:
            unproven = [["seed"]]
        if culprits := _named(probe, message) or min(unproven, key=len, default=[]):
            return "; ".join(_remedy(name, message) for name in culprits)
        sent = ", ".join(sorted(shape - {_GREEDY})) or "this API"
        return f"check `model`, and that the server takes {sent}"


def probe_like(request: Request) -> Request:
    body = {name: value for name, value in request.body.items() if name != "n"}
    if request.route == "embeddings":
        body["input"] = [_PROBE]
    else:  # The roles stay, as a server may refuse one. JSON mode wants that word in the prompt.
        text = f"{_PROBE} Use JSON." if "response_format" in body else _PROBE
        body["messages"] = [{"role": turn["role"], "content": text} for turn in body["messages"]]
    # A probe is one sample or one text, so only a fallback from `logprobs` still applies.
    return replace(request, body=body, has_fallback=request.has_fallback and "logprobs" in body)


def _shape(request: Request) -> Shape:
    greedy = {_GREEDY} if request.body.get("temperature") == 0 else set()
    return frozenset(request.body.keys() - _NOT_PARAMETERS | greedy)


def _prompt(request: Request) -> int:
    return hash(json.dumps(request.body.get("messages") or request.body.get("input")))


def _named(request: Request, message: str) -> list[str]:
    return sorted(_shape(request).intersection(re.findall(r"\w+", message.lower())))


def _remedy(parameter: str, message: str) -> str:
    if parameter == "max_tokens" and "max_completion_tokens" in message:
        write = "write `max_completion_tokens:` in its place"
    elif parameter in ("max_tokens", "max_completion_tokens"):
        other = "max_completion_tokens" if parameter == "max_tokens" else "max_tokens"
        write = f"lower it, or write `{other}:` in its place"
    elif parameter in ("logprobs", "top_logprobs"):
        write = "write `probabilities: votes` in the decider"
    else:
        name = "temperature" if parameter == _GREEDY else parameter
        write = f"write `extra_body: {{{name}: null}}` in the model, so that it is not sent"
    return f"the server does not take this `{parameter}`: {write}"
