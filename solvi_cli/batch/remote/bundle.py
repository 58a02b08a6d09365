"""The files that a worker without this disk needs in order to load a spec."""

import ast
import os
from contextlib import suppress
from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.spec.loader import Spec
from solvi_cli.values.jsontext import texts_in

MAX_BUNDLE_BYTES = 512 << 20


def bundle(spec: Spec) -> dict[str, bytes]:
    """The spec, its modules and calibration, and each file beside it that their text names.

    By absolute path. Hidden files such as `.env` stay behind, since they tend to hold keys.
    """
    folder = spec.path.parent
    code = [folder / name for name in spec.fingerprints.code if not name.startswith("..")]
    names = {
        f"{spec.path.stem}.calibration.json",
        *texts_in(spec.settings.model_dump(warnings=False)),
    }
    for file in code:
        with suppress(SyntaxError, ValueError):
            constants = ast.walk(ast.parse(file.read_bytes()))
            names.update(texts_in([n.value for n in constants if isinstance(n, ast.Constant)]))
    named = [Path(os.path.normpath(folder / name)) for name in names if not os.path.isabs(name)]
    files = {spec.path, *code, *(p for p in named if os.path.isfile(p) and p.name[0] != ".")}
    memories = (memory for decider in spec.linker.deciders.values() for memory in decider.memories)
    files.update(memory.path for memory in memories if memory.path.is_file())
    if sum(file.stat().st_size for file in files) > MAX_BUNDLE_BYTES:
        largest = max(files, key=lambda file: file.stat().st_size)
        raise SolviError(
            f"the spec's files come to over {MAX_BUNDLE_BYTES >> 20} MiB, too much to send; put "
            f"{largest.name} where the workers can read it, and name it by its absolute path"
        )
    return {str(file): file.read_bytes() for file in files}


def unpack(files: dict[str, bytes], root: Path) -> None:
    for name, content in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
