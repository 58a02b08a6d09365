"""The checks of a proposed tool call. The tools and their limits are in spec.yaml."""

import json
import re
from decimal import Decimal
from typing import Any

import jsonschema_rs
from pydantic import BaseModel, model_validator

from solvi_cli import Fail, find_quote

# What may stand between a quoted value and the space around it.
OPENING = re.compile(r"""(?:^|\s)[(\[<"'`“‘«$€£¥]*\Z""")
CLOSING = re.compile(r"""[)\]>"'`”’»€.,;:!?]*(?:\s|\Z)""")

# Dates and times in English words. Their numbers are no amounts.
MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?)"
)
WHEN = re.compile(
    rf"""(?<![\w.,$€£¥])
      ( \d\d?(st|nd|rd|th|\.)?[ ](of[ ])?{MONTH} (,?[ ]\d{{4}})?     # 12 May 2027
      | {MONTH}\.?[ ](the[ ])?\d\d?(st|nd|rd|th)? (,?[ ]\d{{4}})?    # May 12, 2027
      | {MONTH}[ ]\d{{4}}
      | \d\d?(\.\d\d)?[ ]([ap]\.?m|o['’]clock)
      | \d+[ ](minute|hour|day|week|month|year)s?[ ]ago
      )\b""",
    re.VERBOSE | re.IGNORECASE,
)


class Policy(BaseModel, extra="forbid"):
    """A misspelt key or argument would leave a limit out, so either is an error."""

    arguments: dict[str, dict[str, Any]]
    optional: list[str] = []
    at_most: dict[str, Decimal] = {}
    alone_up_to: dict[str, Decimal] = {}
    quoted: list[str] = []
    always_ask: bool = False

    @model_validator(mode="after")
    def names_only_its_arguments(self):
        named = {*self.optional, *self.at_most, *self.alone_up_to, *self.quoted}
        if unknown := named - self.arguments.keys():
            raise ValueError(f"'{min(unknown)}' is not under `arguments`")
        return self


def policy_of(tool, tools):
    return Policy(**tools[tool]) if tool in tools else None


def parsed_arguments(arguments):
    """Text that is not JSON stays text, for the schema to refuse."""
    try:
        parsed = arguments
        if isinstance(arguments, str):
            parsed = json.loads(arguments, object_pairs_hook=with_distinct_keys)
        json.dumps(parsed, allow_nan=False)
    except ValueError:
        return arguments
    return parsed


def with_distinct_keys(pairs):
    """Of a repeated key, the tool might read another value than the one that was checked."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def fits_schema(call, policy):
    if policy is None:
        return True
    schema = {
        "type": "object",
        "properties": policy.arguments,
        "required": [name for name in policy.arguments if name not in policy.optional],
        "additionalProperties": False,
    }
    errors = jsonschema_rs.validator_for(schema, validate_formats=True).iter_errors(call)
    return verdict(
        f"{'.'.join(map(str, error.instance_path)) or 'arguments'}: {error.message}"
        for error in errors
    )


def within_limits(call, policy, fits_schema):
    if policy is None or not fits_schema:
        return True
    return verdict(above(policy.at_most, call, "the limit of"))


def needs_no_approval(tool, call, policy, refused):
    if refused:  # nobody need look at it
        return True
    if policy.always_ask:
        return Fail(f"{tool} always needs a person")
    return verdict(above(policy.alone_up_to, call, "what needs no person,"))


def values_quoted(call, policy, refused, user_text=""):
    """A value from anywhere else may have been planted in a page or a mail that the agent read."""
    if refused:
        return True
    return verdict(
        f"{name}: the user did not write {value!r}"
        for name in policy.quoted
        if name in call
        for value in (call[name] if isinstance(call[name], list) else [call[name]])
        if not stands_in(user_text, value)
    )


def stands_in(text, value):
    """Whole: neither `ann@shop.co` in `ann@shop.co.uk`, nor 17 in `A-17` or `17 May`."""
    if not isinstance(value, str):
        text = WHEN.sub("then", text)
    return any(
        OPENING.search(text, max(0, start - 20), start)
        and CLOSING.match(text, end)
        and (not isinstance(value, str) or text[start:end] == value)
        for start, end in find_quote(value, text)
    )


def above(limits, call, what):
    for name, limit in limits.items():
        if call.get(name) is not None and Decimal(str(call[name])) > limit:
            yield f"{name}: {call[name]} is above {what} {limit}"


def verdict(reasons):
    found = list(reasons)
    return Fail(*found) if found else True
