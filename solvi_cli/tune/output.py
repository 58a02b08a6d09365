"""The file that `tune` writes."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.files import rewriting
from solvi_cli.spec.loader import Spec
from solvi_cli.tune.spec_text import SpecText
from solvi_cli.tune.tuning import Tuned

_SPEC_ENDINGS = (".yaml", ".yml", ".json")


def prepare_target(target: Path, spec: Spec, source: Path) -> None:
    """Before any model is paid."""
    if str(target) == "-":
        raise SolviError("-o -: the report goes to standard output; name a .yaml file")
    if target.is_dir() or (target.exists() and target.suffix.lower() not in _SPEC_ENDINGS):
        raise SolviError(f"-o {target}: that is there already, and is no spec; name a .yaml file")
    if target.resolve() in (source.resolve(), *spec.linker.originals.files):
        raise SolviError(f"-o {target}: tune reads this file, and would replace it; name another")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(target.parent, os.W_OK):
        raise SolviError(f"-o {target}: this folder cannot be written to")


def write_tuned(target: Path, spec: Spec, results: Sequence[Tuned], heading: Iterable[str]) -> None:
    """It is loaded first, so a spec that would not run is never written."""
    original = SpecText(spec)
    text = original.for_file(target, [edit for each in results for edit in each.edits], heading)
    original.load(text, target)
    with rewriting(target, stat.S_IMODE(spec.path.stat().st_mode)) as (_, replace):
        replace([text.encode()])


def calibration_reminder(spec: Spec, target: Path | None) -> str | None:
    """A calibration belongs to one spec, so this goes for the questions that were not tuned too."""
    guaranteed = [name for name, question in spec.settings.questions.items() if question.guarantee]
    if not guaranteed:
        return None
    return (
        f"guarantees were left out of these figures, and the tuned spec abstains on "
        f"{', '.join(guaranteed)} until you run `solvi calibrate {target or 'FILE'} LABELLED`, "
        "on other rows than these"
    )
