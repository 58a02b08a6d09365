"""The files that a spec's text names. Native libraries open theirs without Python's knowing."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from solvi_cli.binding.file_digests import visible_names

# What a library written in C or Rust loads when it is given a folder.
_NATIVE_FORMATS = (".safetensors", ".onnx", ".gguf", ".bin", ".pt", ".pb", ".h5", ".parquet")
_BETWEEN_QUOTES = re.compile(r"""["']([^"'\n\0]{1,1024})(?=["'])""")
# A variable that only decides whether to stop, wait or log has no part in a finished decision.
_SWITCH = r"(?m)^[ \t]+(?:el)?if .*:\s*(?:raise|(?:\w+\.)?(?:_?exit|kill|sleep|print|debug)\().*"
_NO_SETTING = r"(?i)(KEY|TOKEN|SECRET|PASS|PASSWORD|_PAT|URL|URI|DSN|HOST|PORT|PROXY|ENDPOINT)$"


class Names:
    """The texts of a spec and of its code that could be paths, or parts of paths."""

    def __init__(self, constants: Iterable[str], code: list[str]) -> None:
        self._constants = {text for text in constants if len(text) < 1024 and "\0" not in text}
        self._texts = self._constants.union(*map(_BETWEEN_QUOTES.findall, code))
        self.words = {word for text in self._texts for word in text.split("/")}
        self._code = code

    @property
    def climbs(self) -> bool:
        """Whether the code seems to look above its own folder."""
        code = "".join(self._code)
        steps_up = code.count(".parent") + code.count("dirname") + code.count("parents[")
        return steps_up > 1 or ".." in self.words  # one step leads from a file to its folder

    def settings_from_environment(self) -> set[str]:
        """The variables that are set and that code may read, less addresses and credentials."""
        code = [re.sub(_SWITCH, "", t) for t in self._code if "environ" in t or "getenv" in t]
        texts = self._constants.union(*map(_BETWEEN_QUOTES.findall, code)) if code else ()
        names = os.environ.keys() & texts
        return {name for name in names if not re.search(_NO_SETTING, name)}

    def paths(self, folders: Iterable[str], absolute: bool = True) -> Iterator[str]:
        """The files and folders that these names lead to, from any of `folders`.

        Words are tried one by one, so `HERE / "data" / "rates.json"` is found however it is joined.
        """
        starts = ("../", "/", "~/") if absolute else ("../",)
        spelled_out = [text for text in self._texts if text.startswith(starts)]
        for folder in folders:
            yield from self._paths_under(folder, depth=8)
            for text in filter(lambda text: text.strip("/.~"), spelled_out):
                path = os.path.normpath(os.path.join(folder, os.path.expanduser(text)))
                if os.path.exists(path):
                    yield from (path, *self._paths_under(path, depth=8))

    def data_files(self, folders: Iterable[str]) -> Iterator[str]:
        """Those of `paths` that look like data. An empty file is a flag, or yet to be written."""
        given_names = {os.path.basename(text.rstrip("/")) for text in self._constants}
        for path in set(self.paths(folders)):
            name = os.path.basename(path)
            given = name in given_names
            if os.path.isdir(path):
                inside = [*Path(path).glob("*"), *(Path(path).glob("*/*") if given else ())]
                yield from (str(file) for file in inside if file.suffix in _NATIVE_FORMATS)
            elif (given or "." in name) and os.path.isfile(path) and os.path.getsize(path):
                yield path

    def probed_folders(self, folders: Iterable[str]) -> set[str]:
        """Where code may test for a file by a computed name, which Python does not report."""
        if not any(
            test in text for text in self._code for test in ("exists(", "is_file", "isfile")
        ):
            return set()
        named = set(self.paths(folders, absolute=False))
        return set(filter(os.path.isdir, named - set(map(os.path.dirname, named))))

    def _paths_under(self, folder: str, depth: int) -> Iterator[str]:
        for name in self.words.intersection(visible_names(folder) if depth else ()):
            yield (path := os.path.join(folder, name))
            yield from self._paths_under(path, depth - 1)
