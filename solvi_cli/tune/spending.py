"""What deciding a row spends, in each of the units that a saving can be counted in."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from solvi_cli.audit.usage import is_unpriced, unpriced_replies, usage_of
from solvi_cli.engine.tape import Recording
from solvi_cli.models.reply import Reply
from solvi_cli.models.settings import Price

# The last is for a cascade without prices, whose last member is taken to be the costly one.
Unit = Literal["cost", "tokens", "requests", "last_member_calls"]


class Spending(NamedTuple):
    cost: float = 0
    tokens: float = 0
    requests: float = 0
    last_member_calls: float = 0
    unpriced: float = 0  # replies, which `cost` leaves out

    @classmethod
    def of(cls, recorded: Recording) -> "Spending":
        usage, unpriced = usage_of({"recorded": recorded}), unpriced_replies({"recorded": recorded})
        tokens = usage["input_tokens"] + usage["output_tokens"]
        return cls(usage["cost"] or 0, tokens, usage["replies"], unpriced=unpriced)

    @classmethod
    def total(cls, parts: Iterable["Spending"]) -> "Spending":
        return cls(*map(sum, zip(*parts, strict=True)))

    def amount(self, unit: Unit) -> float:
        amount: float = getattr(self, unit)
        return amount


class Sample(NamedTuple):
    model: str
    spent: Spending
    # If it came in one request with earlier samples: the prompt, which they were billed for.
    shared_prompt: Spending | None = None


def samples_of(replies: Iterable[tuple[str, Reply, Price | None]]) -> list[Sample]:
    """From each model's name, reply and price, in the order that they were drawn."""
    samples, prompts = [], dict[str, Spending]()
    for model, reply, price in replies:
        read, tokens = reply.input_tokens, reply.input_tokens + reply.output_tokens
        spent = Spending(reply.cost or 0, tokens, reply.outage is None, 0, is_unpriced(reply))
        is_merged = reply.is_answer and not read
        samples.append(Sample(model, spent, prompts.get(model) if is_merged else None))
        if read:
            by_share = spent.cost * read / tokens
            cost = price.of(read, 0, reply.cached_tokens or 0) if price else by_share
            prompts[model] = Spending(cost, read)
    return samples


def prompts_sent_again(drawn_together: Iterable[Sample]) -> list[Spending]:
    """A vote that stops early draws in several steps, and each step sends the prompt anew."""
    firsts: dict[str, Sample] = {}
    for sample in drawn_together:
        firsts.setdefault(sample.model, sample)
    return [sample.shared_prompt for sample in firsts.values() if sample.shared_prompt]
