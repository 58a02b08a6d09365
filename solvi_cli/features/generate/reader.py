"""From a reply's text to a value: the parser, then JSON and the schema, then the quotes."""

import json
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, brief
from solvi_cli.errors import Outage, Place, Undecided, describe
from solvi_cli.features.generate.quotes import Evidence, Misquoted, locate_quotes
from solvi_cli.features.generate.schema import is_strict, link_schema, wants_text
from solvi_cli.features.generate.settings import GeneratorSettings
from solvi_cli.features.generate.strict_json import read_json, unfenced
from solvi_cli.models.reply import Rejected


class Reader:
    def __init__(self, settings: GeneratorSettings, linker: Linker, at: Place) -> None:
        parse, schema, quotes = settings.parse, settings.schema_, settings.quotes
        self.parse = linker.function(parse, (*at, "parse"), subject="reply") if parse else None
        self._schema = None if schema is None else link_schema(schema, linker, (*at, "schema"))
        self._format = settings.response_format
        self._quotes = quotes
        self.quoted = [linker.read(quotes.text, (*at, "quotes", "text"))] if quotes else []
        parsed_to_text = parse and self._schema and wants_text(self._schema.document)
        has_fields = bool(quotes and any(path.strip(".") for path in quotes.fields))
        self._wants_json = not parsed_to_text and (
            self._schema is not None or has_fields or self._format == "json_object"
        )

    @property
    def instruction(self) -> str:
        """For the prompt: a server that enforces a schema does not show it to the model."""
        if self._schema is None:
            return "Reply with JSON only." if self._format == "json_object" else ""
        document = json.dumps(self._schema.document, ensure_ascii=False)
        return f"Reply with JSON only, valid under this JSON Schema:\n{document}"

    @property
    def response_format(self) -> dict[str, Any] | None:
        if self._format != "json_schema" or self._schema is None:
            return {"type": self._format} if self._format else None
        document = self._schema.document
        strict = isinstance(document, dict) and "properties" in document and is_strict(document)
        wrapped = {"name": "reply", "strict": strict, "schema": document}
        return {"type": "json_schema", "json_schema": wrapped}

    def source_text(self, facts: Facts) -> str:
        """What the quotes must stand in."""
        text = facts[self._quotes.text] if self._quotes else ""
        if not isinstance(text, str):
            raise Undecided(f"quotes need text, and {self.quoted[0]} is {brief(text)}")
        return text

    def parsed(self, text: str, facts: Facts) -> Any:
        """Raises Rejected, or TimeoutError."""
        if self.parse is None:
            return text
        try:
            value = self.parse.invoke(facts, text)
        except (TimeoutError, Outage):
            raise
        except (Exception, SystemExit) as error:
            raise Rejected(f"the parser rejected the reply: {describe(error)}", "parse") from None
        if value is None:
            raise Rejected("the parser rejected the reply: it returned None", "parse")
        return value

    def checked(self, value: Any, source: str) -> tuple[Any, list[Evidence]]:
        """The fact's value, and where its quotes stand in `source`. Raises Rejected."""
        text = None
        if self._wants_json and isinstance(value, str):
            value = read_json(text := unfenced(value))
        if self._schema:
            value = self._schema.check(value, text)
        if not self._quotes:
            return value, []
        # Only a schema can say that a quote may be left out.
        return value, locate_quotes(value, self._quotes.fields, source, self._schema is not None)

    def evidence(self, value: Any, facts: Facts) -> list[Evidence]:
        """Where the quotes of a sample stand, or of a record that a vote made of its fields."""
        paths = self._quotes.fields if self._quotes else []
        try:
            return locate_quotes(value, paths, self.source_text(facts), nullable=True)
        except Misquoted as some_left_out:
            return some_left_out.evidence
