"""Which rows an erasure is for. Messages repeat no value, since that is what is being erased."""

import unicodedata
from collections.abc import Iterator, Mapping

from solvi_cli.errors import SolviError
from solvi_cli.trace.line import Line
from solvi_cli.trace.lookup import SAFE_PREFIX, only_one, opened, with_record, with_row_id
from solvi_cli.trace.records import Decision
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json, canonical

# A shorter value, such as 42, is somewhere in most records by chance.
_DISTINCTIVE = 6


class Criteria:
    """A row matches if it has one of the ids, or one of the values in each of the fields."""

    def __init__(self, traces: Traces, conditions: list[str], ids: list[str]) -> None:
        if bool(conditions) == bool(ids):
            raise SolviError("say what to erase with either --where FIELD=VALUE or --id ID")
        self.values: dict[str, set[str]] = {}  # by field
        for condition in conditions:
            field, _, value = condition.partition("=")
            if not field.strip() or not value.strip():
                raise SolviError("give --where as FIELD=VALUE, such as --where customer=c-1042")
            self.values.setdefault(field.strip(), set()).add(value)
        self.fields_seen: set[str] = set()
        self._row_ids: set[str] = set()
        self._records: set[str] = set()
        self._inputs: set[str] = set()  # of those records
        for wanted in ids:
            self._add_id(traces, wanted)

    def matches(self, decision: Decision) -> bool:
        if not self.values:
            named = decision.get("hash") in self._records
            return named or as_text(shown(decision["id"])) in self._row_ids
        return self.matches_fields(_fields_of(decision))

    def matches_fields(self, fields: Mapping[str, Json]) -> bool:
        held = [
            not values.isdisjoint(self._spellings(fields, field))
            for field, values in self.values.items()
        ]
        return bool(held) and all(held)

    def nearly_matches(self, line: Line, decision: Decision) -> bool:
        """Whether a person should look: it has a value elsewhere, or spelled a little otherwise."""
        if not self.values:
            return bool(self._inputs) and canonical(decision["input"]) in self._inputs
        fields = _fields_of(decision)
        return all(
            any(len(value) >= _DISTINCTIVE and line.mentions(value) for value in values)
            or not set(map(_loosely, values)).isdisjoint(
                map(_loosely, self._spellings(fields, field))
            )
            for field, values in self.values.items()
        )

    def _spellings(self, fields: Mapping[str, Json], field: str) -> list[str]:
        found = list(_values_at(fields, field))
        if found:
            self.fields_seen.add(field)
        whole = [int(value) for value in found if type(value) is float and value.is_integer()]
        return [as_text(value) for value in found + whole]

    def _add_id(self, traces: Traces, wanted: str) -> None:
        with opened(traces) as files:
            rows = with_row_id(files, traces, wanted)
            records = [] if rows else with_record(files, traces, wanted)
            if records:
                _, line = only_one(records, traces, wanted)
                self._records.add(line.hash)
                if line.kind == "decision" and line.sound:
                    self._inputs.add(canonical(line.record()["input"]))
                return
            inputs = [line.record()["input"] for _, line in rows if line.sound]
        if len(set(map(canonical, inputs))) > 1 and not all("id" in row for row in inputs):
            hashes = ", ".join(line.hash[:SAFE_PREFIX] for _, line in rows[-5:])
            raise SolviError(
                f"rows without an `id` are numbered anew in each run, and {len(rows)} different "
                f"ones have that number; give the record instead (the latest last): {hashes}"
            )
        self._row_ids.add(wanted)


def _fields_of(decision: Decision) -> dict[str, Json]:
    row = decision["input"] if type(decision["input"]) is dict else {}
    return {"id": decision["id"], **decision.get("facts", {}), **row}


def _values_at(tree: Json, path: str) -> Iterator[Json]:
    """`user.email` is a field of that name, or one inside `user`. A list gives each item."""
    if type(tree) is list:
        for item in tree:
            yield from _values_at(item, path)
    elif not path:
        yield tree
    elif type(tree) is dict:
        key, _, rest = (path, "", "") if path in tree else path.partition(".")
        if key in tree:
            yield from _values_at(shown(tree[key]), rest)


def _loosely(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().lstrip("0")
