"""An entry of `ensembles`: many draws of one prompt, reduced to a decision and some numbers."""

from typing import Any, Literal

from pydantic import Field, model_validator

from solvi_cli.settings import Function, Settings, Share

_GENERATOR_SETTINGS = {"draws": "k", "temperature": "temperature", "max_tokens": "max_tokens"}


class EnsembleSettings(Settings):
    """An ensemble. It gives the facts `NAME`, `NAME_agreement` and `NAME_ensemble`."""

    of: str = Field(description="The generator, or any list fact, that holds the draws.")
    decide: Function = Field(
        description="A function from a draw to its decision. If it raises, the draw is unusable."
    )
    components: Function | None = Field(
        None, description="A function from a draw to `{name: number}`."
    )
    max_workers: int = Field(8, ge=1, description="How many draws are requested at a time.")
    min_parsed: int = Field(24, ge=1, description="The fewest usable draws that give a result.")
    max_total_requests: int | None = Field(
        None, ge=1, description="If a row needs more samples than this, none is requested."
    )
    max_transport_failure_ratio: Share | None = Field(
        None, description="The share of draws that may get no reply; by default the generator's."
    )
    confidence: float = Field(0.95, gt=0, lt=1, description="The level of `agreement_ci`.")
    tail: Literal["one_sided", "two_sided"] = Field(
        "one_sided", description="Whether that level holds for each bound, or for both at once."
    )
    agreement_target: float | None = Field(
        None, gt=0, lt=1, description="`certified` is true if `agreement_ci` is at or above this."
    )
    location_mode: Literal["mean", "median", "trimmed"] = Field(
        "median", description="How a component's values become one."
    )
    trim: float = Field(0.25, ge=0, lt=0.5, description="The share `trimmed` cuts from each end.")
    grid: float | None = Field(
        None, gt=0, description="The step in which the model writes numbers, such as 0.05."
    )
    multimodal_action: Literal["flag", "raise"] = Field(
        "flag",
        description="If a component's values fall into two camps: name it, or give no result.",
    )
    mass_min: float = Field(
        0.25, gt=0, le=0.5, description="The least share of the draws in each of two camps."
    )
    trough_steps: int = Field(3, ge=1, description="The fewest grid points between two camps.")
    density_ratio: float = Field(
        10.0,
        ge=1,
        description="How many times the taller camp's peak must exceed any between them.",
    )
    min_cluster_draws: int = Field(
        8, ge=2, description="The fewest draws that are tested for camps."
    )
    min_cluster_density: float = Field(
        1.5,
        ge=1,
        description="The fewest draws that the camps average on each occupied grid point.",
    )
    retain_draws: bool = Field(False, description="Keep the usable draws in `NAME_ensemble`.")
    reference: str | None = Field(
        None, description="A second model, asked the same prompt, to compare the decision with."
    )
    reference_mode: Literal["fixed", "per_draw"] = Field(
        "fixed", description="Ask the reference once for a row, or once for each draw."
    )

    @model_validator(mode="before")
    @classmethod
    def _sampling_is_the_generators(cls, given: Any) -> Any:
        for name, there in _GENERATOR_SETTINGS.items():
            if isinstance(given, dict) and name in given:
                raise ValueError(f"`{name}:` belongs to the generator; set `{there}:` there")
        return given
