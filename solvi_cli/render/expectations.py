"""A batch that is run with `--expect`, as a gate: each row is a case."""

from collections.abc import Callable, Mapping
from typing import Any

from solvi_cli.batch.run import Summary
from solvi_cli.batch.sink import ResultOutput
from solvi_cli.features.blocks import answer_text
from solvi_cli.render.gate import Finding, Gate
from solvi_cli.values.display import as_text
from solvi_cli.values.jsontext import loads


class ExpectedRows:
    """An output that notes each row's outcome, and passes everything on."""

    def __init__(
        self, output: ResultOutput, expect: Mapping[str, Any], add_case: Callable[[str, str], None]
    ) -> None:
        self._output, self._expect, self._add_case = output, expect, add_case
        self._findings: list[Finding] = []
        self._rows = 0

    def results(self, lines: list[bytes]) -> None:
        self._output.results(lines)
        for result in map(loads, lines):
            self._rows += 1
            key, name = str(self._rows), as_text(result["id"])
            self._add_case(key, name)
            if trouble := result.get("error") or result.get("outage"):
                self._findings.append(Finding(key, name, trouble, is_error=True))
                continue
            if result.get("search", {}).get("audit", {}).get("counter_examples"):
                self._findings.append(Finding(key, name, result["search"]["why_exact"]))
            for question, wanted in self._expect.items():
                if (got := result["answers"][question])["answer"] != wanted:
                    why = f"{question} is {answer_text(got['answer'])}, not {answer_text(wanted)}"
                    self._findings.append(Finding(key, name, f"{why} ({got['why']})"))

    def complain(self, message: str) -> None:
        self._output.complain(message)

    def gate(self, summary: Summary) -> Gate:
        if summary.halted:
            self._findings.append(Finding(None, "the remaining rows", summary.halted, True))
        return Gate(not self._findings, "", self._findings)
