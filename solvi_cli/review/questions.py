"""The questions of stored decisions, without running any of the user's code."""

from pathlib import Path
from typing import Any

import msgspec

from solvi_cli.engine.parts import YES_NO, Question
from solvi_cli.errors import SolviError, suggest
from solvi_cli.trace.records import Decision, Header


class _Written(msgspec.Struct):
    """What a person needs of a question in a spec, or in a run's header."""

    options: tuple[Any, ...] = YES_NO
    multi: bool = False
    returns: str | None = None
    text: str | None = None


class _SpecText(msgspec.Struct):
    questions: dict[str, _Written] = {}


class RecordedQuestions:
    """A run's header has them. For one of trace format 1, the YAML of its spec is read."""

    def __init__(self, spec: Path | None = None) -> None:
        """The questions of `spec` take the place of the recorded ones."""
        self._by_file: dict[Path, dict[str, _Written]] = {}
        self._given = self._in_file(spec) if spec else None
        self._by_run: dict[str, dict[str, Question]] = {}

    def of(self, header: Header, decision: Decision, name: str | None) -> Question:
        """Without `name`, the decision must have answered only one."""
        answers = decision["answers"]
        if name is None and len(answers) > 1:
            raise SolviError(
                f"say which question, with `question` or --question: {', '.join(answers)}"
            )
        name = name or next(iter(answers))
        if header["run"] not in self._by_run:
            self._by_run[header["run"]] = {
                name: Question(name, "", (), q.text, q.options, q.multi, (), q.returns)
                for name, q in self._written(header).items()
            }
        questions = self._by_run[header["run"]]
        if name not in answers:
            raise SolviError(f"that decision has no question '{name}'{suggest(name, answers)}")
        # The spec of an old trace may have dropped it since, and then no option is known.
        return questions.get(name) or Question(name, "", (), options=())

    def names(self, header: Header) -> list[str]:
        return list(self._written(header))

    def _written(self, header: Header) -> dict[str, _Written]:
        if "asked" in header or self._given is not None:
            asked = msgspec.convert(header.get("asked", {}), dict[str, _Written])
            return asked | (self._given or {})
        trace = Path(header["read_from"])
        path = (trace.resolve().parent / header["spec"]).resolve()
        if not path.is_file():
            raise SolviError(
                f"{trace} was made with {path}, which is not there; name it with --spec"
            )
        return self._in_file(path)

    def _in_file(self, path: Path) -> dict[str, _Written]:
        if path not in self._by_file:
            file = path / "spec.yaml" if path.is_dir() else path
            document = spec_document(file)
            try:
                self._by_file[path] = msgspec.convert(document, _SpecText, strict=False).questions
            except msgspec.ValidationError as error:
                raise SolviError(f"{file}: {error}; `solvi check` says more") from None
        return self._by_file[path]


def spec_document(file: Path) -> Any:
    """With what it includes. No code is imported."""
    from solvi_cli.binding.originals import Originals
    from solvi_cli.spec.includes import merge_includes
    from solvi_cli.spec.source import SpecSource

    source = SpecSource(file, Originals())
    merge_includes(source)
    return source.document
