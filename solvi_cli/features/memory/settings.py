"""A decider's `memory:`."""

from typing import Literal

from pydantic import Field

from solvi_cli.settings import Settings, Share


class MemorySettings(Settings):
    """Corrected cases, whose nearest ones give a second opinion."""

    file: str | None = Field(
        None, description="Where the cases are kept; `QUESTION.memory.jsonl` by default."
    )
    mode: Literal["check", "answer"] = Field(
        "check",
        description="`check` escalates an answer that the cases contradict. "
        "`answer` also answers when the decider is unsure.",
    )
    k: int = Field(7, ge=1, le=1000, description="How many of the nearest cases count.")
    radius: float = Field(0.15, gt=0, le=1, description="Cases further away do not count.")
    min_strength: float = Field(
        1.0, ge=0, description="The lead in weight that a label needs; a calibration replaces it."
    )
    min_agreement: Share = Field(0.8, description="The share of the weight that a label needs.")
    text: bool = Field(False, description="Compare the texts as well as the probabilities.")
    text_weight: Share = Field(0.5, description="The texts' share of the distance.")
    distinctive: bool = Field(
        False, description="Compare texts by what sets them apart from the other cases."
    )
    embedding: str | None = Field(
        None, description="A model whose embeddings compare the texts. It turns `text` on."
    )

    @property
    def text_share(self) -> float:
        compared = self.text if "text" in self.model_fields_set else self.embedding is not None
        return self.text_weight if compared else 0.0
