"""Why an attempt failed, and what can be done about it."""

import errno
import os
import re
from enum import Enum, auto
from typing import Self

from solvi_cli.models.reply import Reply

KEY_ADVICE = "check the key"
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|credit balance is too low"
    r"|enforced_spend_limit|billing_hard_limit",
    re.IGNORECASE,
)
# Some servers answer a wrong key or model with a 400.
_WRONG_KEY = re.compile(r"invalid_api_key|api.key.(not.valid|invalid)|incorrect api key", re.I)
_WRONG_MODEL = re.compile(r"model_not_found|not a valid model|invalid.model\b", re.IGNORECASE)
_FILTERED = re.compile(r"moderation|flagged|content.(filter|policy)|guardrail", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context|too (long|large|many tokens)|HTTP 413|json_validate_failed", re.IGNORECASE
)
_LIMIT = re.compile(
    r"(?:<=|≤|at most|up to|max(?:imum)?\b[^\d.]{0,30}?|(?:larger|greater|more) than|exceeds?"
    r"|less than or equal to|between 1 and|\[1,)[\s:=]*(\d+)",
    re.IGNORECASE,
)
_OVERLOADED = (429, 498, 503, 529)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0


class Remedy(Enum):
    RETRY = auto()
    RECONNECT = auto()  # retry, then halt: no other request would get through either
    REJECT = auto()  # this request is at fault, and the server is well
    HALT = auto()
    NONE = auto()


class Fault(Exception):
    """The message may hold a key until the sender has cleaned it."""

    def __init__(
        self,
        message: str,
        remedy: Remedy,
        *,
        advice: str = "",
        wait: float | None = None,
        billed: bool = False,
        kind: str = "transport",
    ) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.kind = kind
        self.advice = advice
        self.wait = wait  # what the server asked for
        self.billed = billed  # the server may have done the work
        self.partial: Reply | None = None  # the usage that came with the fault
        # Whether the model's other requests must wait too.
        self.holds_back_all = remedy is Remedy.RECONNECT

    @property
    def is_passing(self) -> bool:
        return self.remedy in (Remedy.RETRY, Remedy.RECONNECT)

    @classmethod
    def timed_out(cls, seconds: float) -> Self:
        message = f"timed out: no whole reply within {seconds:g} s"
        return cls(message, Remedy.RETRY, billed=True, kind="timeout")

    @classmethod
    def of_status(cls, status: int, message: str, wait: float | None = None) -> Self:
        remedy, advice = _diagnose(status, message, wait is not None)
        said = f"HTTP {status}: {message}" if message else f"HTTP {status}"
        fault = cls(said, remedy, advice=advice, wait=wait, kind="http")
        fault.holds_back_all = fault.is_passing and (wait is not None or status in _OVERLOADED)
        return fault

    @classmethod
    def of_connecting(cls, error: Exception) -> Self:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            why = f"its certificate is not trusted: {getattr(error, 'verify_message', error)}"
            advice = "if a private authority signed it, set SSL_CERT_FILE to its PEM file"
            return cls(why, Remedy.HALT, advice=advice)
        why, number = str(error) or "timed out", getattr(error, "errno", None)
        if "Connect call failed" in why:  # asyncio's words show the server's address
            why = os.strerror(number) if number else "none of its addresses answers"
        advice = "check `url`, and that the server is running"
        if number == errno.EMFILE:
            advice = "lower `concurrency`, or raise the limit with `ulimit -n`"
        return cls(f"cannot connect: {why}", Remedy.RECONNECT, advice=advice)


def longest_pause(failures: int) -> float:
    """The back-off before a retry, when the server gives no hint."""
    return min(_FIRST_PAUSE * 2.0 ** (failures - 1), _LONGEST_PAUSE)


def is_about_the_prompt(refusal: str) -> bool:
    return bool(_TOO_LONG.search(refusal) or _FILTERED.search(refusal))


def stated_limit(refusal: str, tried: int) -> int | None:
    """How many samples or texts a server says that it takes at once, if fewer than were tried."""
    return next((int(n) for n in _LIMIT.findall(refusal) if 0 < int(n) < tried), None)


def _diagnose(status: int, message: str, told_to_wait: bool) -> tuple[Remedy, str]:
    if _NO_CREDIT.search(message) and status in (200, 400, 402, 403, 429):
        return Remedy.HALT, "the account is out of credit"
    if status == 402:
        return (Remedy.RETRY, "") if told_to_wait else (Remedy.HALT, "the account is out of credit")
    if status == 403 and _FILTERED.search(message):
        return Remedy.REJECT, ""
    if status in (401, 403, 407) or (status in (200, 400) and _WRONG_KEY.search(message)):
        return Remedy.HALT, KEY_ADVICE
    if status in (404, 405, 410, 501) or (status in (200, 400) and _WRONG_MODEL.search(message)):
        return Remedy.HALT, "check `model` and `url` (which usually ends in /v1)"
    if 300 <= status < 400:
        return Remedy.HALT, "redirects are not followed, so set `url` to the new address"
    if status in (400, 413, 422):
        return Remedy.REJECT, ""
    passing = status in (200, 408, 409, 425, 429, 498) or status >= 500
    return Remedy.RETRY if passing else Remedy.NONE, ""
