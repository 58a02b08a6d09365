"""The secrets that one decision meets: the spec's, and connection strings in its row or facts."""

from collections.abc import Iterator

from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision, inner_decisions
from solvi_cli.values.jsontext import Json, texts_in
from solvi_cli.values.secrets import Secrets, passwords_in


class SecretFinder:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._of_spec = spec, spec.environment.secrets
        self.always = Secrets(self._of_spec) if self._of_spec else None

    def in_row(self, row: Json, live: bool = True) -> Secrets | None:
        found = passwords_in(row)
        if not live:  # a stored row that shows its password was recorded without stand-ins
            found = {text: shown for text, shown in found.items() if text == shown}
        return Secrets(found | self._of_spec) if found else self.always

    def hide_in_record(self, decision: Decision) -> Decision:
        """What a model wrote, or a text of the row quotes, is data even if it has a password."""
        row, own = decision.get("input"), list(_made_without_models(self._spec, decision))
        given = "\n".join(texts_in(row))
        made = {text: shown for text, shown in passwords_in(own).items() if text not in given}
        hidden: Decision = Secrets(made | passwords_in(row) | self._of_spec).hide(decision)
        if row is not None:
            hidden["input"] = without_passwords(row)
        return hidden


def _made_without_models(spec: Spec, decision: Decision) -> Iterator[Json]:
    catalog = spec.catalog
    for name, fact in decision.get("facts", {}).items():
        if catalog.providers.get(name) not in catalog.needs_model:
            yield fact
    for name, inner in spec.inner.items():
        for item in inner_decisions(decision, name):
            yield from _made_without_models(inner, item)


def without_passwords(row: Json) -> Json:
    """An encoded row, or a field of one, as its record holds it."""
    found = passwords_in(row)
    return Secrets(found).hide(row) if found else row
