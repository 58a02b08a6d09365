"""Reading a response body, in the many shapes that servers give it."""

import math
from itertools import accumulate, pairwise
from typing import Any

from msgspec.structs import replace

from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request

MAX_REPLY_BYTES = 16 * 2**20
# The tokens of merged choices are only estimated, so one this near its cap may have reached it.
_NEAR_THE_CAP = 0.75


def too_large() -> Fault:
    return Fault(f"the reply is over {MAX_REPLY_BYTES >> 20} MB", Remedy.NONE, billed=True)


def read_body(body: Any, request: Request) -> list[Reply]:
    """The choices in the body of a 200. Raises Fault if it carries an error or is no answer."""
    body = _unwrap(body)
    usage = _read_usage(body)
    try:
        _raise_carried_error(body)
        if request.route == "embeddings":
            return [replace(usage, vectors=_read_vectors(body["data"], len(request.body["input"])))]
        choices = sorted(body["choices"], key=lambda choice: choice.get("index") or 0)
        first, *others = [_read_choice(choice, usage) for choice in choices[: request.choices]]
        cap = request.most_output_tokens
        if not others:
            return [first.judged_by_length(cap)]
        shared = _share_usage(first, others, "timings" in body)
        return [choice.judged_by_length(cap * _NEAR_THE_CAP) for choice in shared]
    except Fault as carried:
        fault = carried
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        fault = Fault(f"the response is no reply of the {request.route} API", Remedy.RETRY)
    fault.partial, fault.billed = usage, True
    raise fault


def error_message(body: Any) -> str:
    """What an error's body says, with the codes that tell one kind of error from another."""
    error = _unwrap(body)
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error)
    said = str(error.get("message") or error.get("detail") or error)
    codes = {code: None for name in ("type", "code", "param") if (code := _text(error.get(name)))}
    return f"{said} ({', '.join(codes)})" if codes else said


def _unwrap(body: Any) -> Any:
    return body[0] if isinstance(body, list) and body else body


def _raise_carried_error(holder: dict[str, Any]) -> None:
    if error := holder.get("error"):
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 200
        raise Fault.of_status(status, error_message(holder))


def _read_choice(choice: dict[str, Any], usage: Reply) -> Reply:
    _raise_carried_error(choice)
    # OpenRouter passes on a provider's reason that it has no name for. No reason is dropped for
    # not being text, since a reply with none counts as whole.
    reason = choice.get("finish_reason") or choice.get("native_finish_reason")
    finish, message = _text(reason) or (str(reason) if reason else None), choice["message"]
    if finish in ("error", "abort"):
        raise Fault(f"the server broke off the reply ({finish})", Remedy.RETRY)
    content = message.get("content") or ""
    if not isinstance(content, str):
        parts = (part for part in content if part["type"] == "text" and not part.get("thought"))
        content = "".join(part["text"] for part in parts)
    tokens = (choice.get("logprobs") or {}).get("content") or ()
    return replace(
        usage,
        text=content,
        finish=finish,
        refusal=_text(message.get("refusal")),
        logprobs=[_read_alternatives(token) for token in tokens] or None,
    )


def _share_usage(first: Reply, others: list[Reply], counts_first_alone: bool) -> list[Reply]:
    """The first choice bears the prompt, and the output is shared by length.

    llama.cpp, which is known by its `timings`, reports the output of the first choice alone.
    """
    lengths = [len(choice.text) + 1 for choice in (first, *others)]
    counted = lengths[:1] if counts_first_alone else lengths
    least = min(1, first.output_tokens // len(counted))  # or a short choice would look unbilled
    spare = first.output_tokens - least * len(counted)
    ends = [spare * end // sum(counted) for end in accumulate(lengths, initial=0)]
    written = [least + end - start for start, end in pairwise(ends)]
    tokens = [first.input_tokens + written[0], *written[1:]]
    shared: list[Reply] = []
    for choice, output, own in zip((first, *others), written, tokens, strict=True):
        share = own / sum(tokens) if any(tokens) else 1 / len(tokens)
        choice = replace(choice, output_tokens=output, cost=first.cost and first.cost * share)
        shared.append(replace(choice, input_tokens=0, cached_tokens=None) if shared else choice)
    return shared


def _read_alternatives(token: dict[str, Any]) -> dict[str, float]:
    """Tokens that are spelled alike are pooled."""
    pooled: dict[str, float] = {}
    for option in token.get("top_logprobs") or [token]:
        text, logprob = _token_text(option), option["logprob"]
        if logprob is None or not math.isfinite(logprob):
            continue
        if text in pooled:
            low, high = sorted((pooled[text], logprob))
            logprob = high + math.log1p(math.exp(low - high))
        pooled[text] = float(logprob)
    return pooled


def _token_text(option: dict[str, Any]) -> str:
    r"""`token` may be in the tokenizer's own spelling. Part of a character is kept as `\xe6`."""
    if isinstance(data := option.get("bytes"), list) and data:
        return bytes(data).decode(errors="backslashreplace")
    return str(option["token"])


def _read_vectors(data: list[dict[str, Any]], expected: int) -> list[list[float]]:
    ordered = sorted(data, key=lambda item: item.get("index", 0))
    vectors = [list(map(float, item["embedding"])) for item in ordered]
    if len(vectors) != expected or len(set(map(len, vectors))) != 1 or not vectors[0]:
        raise ValueError("not one vector for each text")
    if not math.isfinite(sum(map(sum, vectors))):
        raise ValueError("not finite")
    return vectors


def _read_usage(body: Any) -> Reply:
    if not isinstance(body, dict):
        return Reply()
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    read, written, total = (
        int(_amount(usage.get(f"{kind}_tokens")) or 0) for kind in ("prompt", "completion", "total")
    )
    details = usage.get("prompt_tokens_details")
    cached = _amount(details.get("cached_tokens")) if isinstance(details, dict) else None
    cached = _amount(usage.get("prompt_cache_hit_tokens")) if cached is None else cached  # DeepSeek
    return Reply(
        cached_tokens=None if cached is None else min(int(cached), read),
        model=_text(body.get("model")),
        input_tokens=read,
        output_tokens=max(written, total - read),  # thinking may be counted in the total alone
        cost=_amount(usage.get("cost")),
    )


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e15 else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
