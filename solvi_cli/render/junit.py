"""A gate as JUnit XML: one test case for each row, valid whatever its text holds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO
from xml.sax.saxutils import escape, quoteattr

from solvi_cli.render.console import safe
from solvi_cli.render.gate import Finding
from solvi_cli.values.display import shortened

_NOT_XML = re.compile("[\ufffe\uffff]")  # all that `safe` leaves


def write_junit(
    file: IO[str], suite: str, findings: Iterable[Finding], cases: "Iterable[tuple[str, str]]"
) -> None:
    """`cases` are (key, name) pairs. They are gone through twice, since the counts come first."""
    by_key: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_key[finding.key].append(finding)

    def judged() -> Iterator[tuple[str, list[Finding]]]:
        yield from ((name, by_key.get(key, [])) for key, name in cases)
        yield from ((finding.name, [finding]) for finding in by_key.get(None, []))

    tests = failures = errors = 0
    for _, found in judged():
        tests += 1
        errors += bool(found and found[0].is_error)
        failures += bool(found and not found[0].is_error)
    name = _attribute(suite)
    counts = f'name={name} tests="{tests}" failures="{failures}" errors="{errors}"'
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write(f'<testsuites {counts}>\n<testsuite {counts} skipped="0">\n')
    for case, found in judged():
        file.write(f"<testcase classname={name} name={_attribute(case)}")
        if found:
            tag = "error" if found[0].is_error else "failure"
            why = "\n".join(finding.why for finding in found)
            file.write(f"><{tag} message={_attribute(why)}>{escape(_legal(why))}</{tag}></testcase")
        file.write(">\n" if found else "/>\n")
    file.write("</testsuite>\n</testsuites>\n")


def _attribute(text: str) -> str:
    return quoteattr(_legal(shortened(text, 1000)))


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", safe(text))
