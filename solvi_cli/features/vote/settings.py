"""An entry of `agreements`: what is voted on, what counts as the same, and when to stop."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from solvi_cli.settings import ONE_OR_MORE, Function, Settings
from solvi_cli.stats.stopping import StoppingRule

Policy = Literal["first", "abstain", "judge"]


class StopSettings(Settings):
    """Draw only until the vote is clear."""

    rule: Literal["settled", "majority", "beta", "lead"] = Field(
        description="`settled`: the leader cannot be caught. `majority`: over half of the votes "
        "agree. `beta`: the leader is probably more common than the runner-up. `lead`: the "
        "leader is `by` votes ahead of it."
    )
    first: int | None = Field(
        None,
        ge=1,
        description="Samples drawn before the first look: 5 for `majority`, else `step`.",
    )
    step: int | None = Field(
        None, ge=1, description="Samples drawn between looks: 2 for `majority`, else 1."
    )
    confidence: float = Field(0.95, gt=0.5, lt=1, description="How sure `beta` must be.")
    by: int = Field(3, ge=1, description="How far ahead `lead` must be.")

    @model_validator(mode="after")
    def _options_belong_to_the_rule(self) -> Self:
        for option, rule in (("confidence", "beta"), ("by", "lead")):
            if self.rule != rule and option in self.model_fields_set:
                raise ValueError(f"`{option}:` belongs to `rule: {rule}`")
        return self

    def stopping_rule(self) -> StoppingRule:
        is_majority = self.rule == "majority"
        step = self.step or (2 if is_majority else 1)
        first = self.first or (5 if is_majority else step)
        return StoppingRule(self.rule, first, step, self.confidence, self.by)


class ClusterSettings(Settings):
    """Group prose by its embeddings."""

    model: str = Field(description="The model whose embeddings endpoint is asked.")
    threshold: float = Field(
        gt=0,
        le=1,
        description="The cosine similarity that links two texts. No value suits every task: "
        "tune it on labelled pairs.",
    )


FieldGroup = Annotated[list[str], Field(min_length=1), ONE_OR_MORE]


class AgreementSettings(Settings):
    """A vote. It gives the facts `NAME`, `NAME_agreement` and `NAME_tally`."""

    of: str = Field(description="The generator, or any list fact, that holds the candidates.")
    key: Function | None = Field(
        None,
        description="A function of a candidate; those with equal keys agree. "
        "By default `solvi_cli.keys.exact`.",
    )
    prefer: Function | None = Field(
        None, description="A test of a candidate. If any passes it, only those that do vote."
    )
    cluster: ClusterSettings | None = Field(None, description="For prose, in place of `key`.")
    fields: list[FieldGroup] | None = Field(
        None,
        min_length=1,
        description="Vote on each of these fields apart. Fields in an inner list vote as a unit.",
    )
    field_keys: dict[str, Function] = Field(
        {}, description="A key for some of the `fields`, in place of `key`."
    )
    on_tie: Policy = Field("first", description="What is done when the largest groups are equal.")
    on_scattered: Policy = Field("abstain", description="What is done when no two agree.")
    judge: str | None = Field(
        None,
        description="The model that picks a candidate. With neither `on_tie` nor `on_scattered` "
        "set to `judge`, it takes whichever of them is not given.",
    )
    judge_prompt: str | None = Field(
        None, description="A template that tells the judge the task; by default the generator's."
    )
    stop: StopSettings | None = Field(None, description="Draw only until the vote is clear.")

    @property
    def policies(self) -> dict[str, Policy]:
        """What is done on each of the two outcomes that leave no winner."""
        chosen = {"tie": self.on_tie, "scattered": self.on_scattered}
        if self.judge is None or "judge" in chosen.values():
            return chosen
        return {
            outcome: policy if f"on_{outcome}" in self.model_fields_set else "judge"
            for outcome, policy in chosen.items()
        }

    @model_validator(mode="after")
    def _judge_is_named_and_used(self) -> Self:
        judged = "judge" in self.policies.values()
        if (judged or self.judge_prompt) and self.judge is None:
            raise ValueError("to settle by `judge`, name the model: `judge: MODEL`")
        if self.judge is not None and not judged:
            raise ValueError("nothing asks the judge; set `on_tie: judge` or `on_scattered: judge`")
        return self

    @model_validator(mode="after")
    def _one_way_to_group(self) -> Self:
        if self.cluster and (self.key or self.fields):
            raise ValueError("`cluster:` stands in place of `key:` and `fields:`; remove one")
        if self.cluster and self.stop and self.stop.rule == "settled":
            raise ValueError(
                "a later text can join two clusters, so their vote is never `settled`; "
                "try `rule: majority`"
            )
        names = [name for group in self.fields or () for name in group]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"`fields:` names '{min(twice)}' twice")
        if stray := self.field_keys.keys() - set(names):
            raise ValueError(f"`field_keys:` names '{min(stray)}'; list it under `fields:` too")
        return self
