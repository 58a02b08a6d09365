"""Where in the user's code the exceptions that a decision quotes were raised."""

import os
from collections.abc import Iterable

from solvi_cli.binding.user_code import is_library, is_ours
from solvi_cli.errors import Frame
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision, RaisedError
from solvi_cli.values.jsontext import texts_in

_MAX_FRAMES = 20


def errors_of(
    decision: Decision, raised: Iterable[tuple[str, tuple[Frame, ...]]], spec: Spec
) -> list[RaisedError]:
    packages = {path.replace(":", ".").partition(".")[0] for path in spec.linker.resolved}

    def is_own(frame: Frame) -> bool:
        file, _, _, module = frame
        is_named = module.partition(".")[0] in packages  # the user's, though it is installed
        return not file.startswith("<") and not is_ours(file) and (is_named or not is_library(file))

    def shown(frame: Frame) -> tuple[str, int, str]:
        file, line, function, module = frame
        return module if is_library(file) else os.path.relpath(file, folder), line, function

    folder = spec.linker.folder
    found = {(cause, tuple(map(shown, filter(is_own, frames)))) for cause, frames in raised}
    if not any(frames for _, frames in found):
        return []
    texts = "\n".join(texts_in({key: part for key, part in decision.items() if key != "input"}))
    # One with no frames stays, or its cause could be taken for another's with the same words.
    return [
        {"cause": cause, "frames": list(frames[-_MAX_FRAMES:])}
        for cause, frames in sorted(found)
        if cause in texts
    ]
