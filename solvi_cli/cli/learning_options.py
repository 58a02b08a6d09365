"""Options that the commands for corrections, memories and calibrations share."""

from pathlib import Path
from typing import Annotated

from solvi_cli.cli.parameters import Argument, Option

Question = Annotated[
    str | None, Option("--question", metavar="Q", help="The question, if there are several.")
]
Source = Annotated[
    str, Option("--source", metavar="SOURCE", help="Who says so: human, outcome or rule.")
]
By = Annotated[str | None, Option("--by", metavar="NAME", help="The person or process, by name.")]
Labelled = Annotated[
    Path | None,
    Argument(metavar="LABELLED", help="An input file whose rows carry the right answers."),
]
