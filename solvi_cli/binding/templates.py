"""Prompts and reasons: sandboxed Jinja, rendered once, so data is never a template."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from solvi_cli.errors import Place, SpecError, Undecided
from solvi_cli.values.sameness import stable_text

if TYPE_CHECKING:
    from jinja2 import Environment


class Template:
    def __init__(self, source: str, facts: frozenset[str], at: Place) -> None:
        """`facts` are the known names; they take the place of Jinja's own, such as `range`."""
        self.reads: tuple[str, ...] = ()
        # Text and names alone, the usual case, need no Jinja to render: (is a name, text).
        self._pieces: list[tuple[bool, str]] | None = [(False, source)]
        if any(opening in source for opening in ("{{", "{%", "{#")):
            self._compile(source, facts, at)

    def render(self, facts: Mapping[str, Any]) -> str:
        values = {name: _steady(facts[name]) for name in self.reads if name in facts}
        if self._pieces is None:
            return self._template.render(values)
        try:
            return "".join([str(values[text]) if named else text for named, text in self._pieces])
        except KeyError as name:
            raise Undecided(f"{name} is missing") from None

    def _compile(self, source: str, facts: frozenset[str], at: Place) -> None:
        from jinja2 import TemplateSyntaxError, meta, nodes

        environment = _environment()
        try:
            tree = environment.parse(source)
            leaves = [leaf for node in tree.body for leaf in getattr(node, "nodes", [node])]
            own = {name for name in environment.globals if name not in facts} | {"self"}
            simple = [
                (True, leaf.name) if isinstance(leaf, nodes.Name) else (False, leaf.data)
                for leaf in leaves
                if isinstance(leaf, nodes.TemplateData)
                or (isinstance(leaf, nodes.Name) and leaf.name not in own)
            ]
            if len(simple) == len(leaves):
                self._pieces, names = simple, {text for named, text in simple if named}
            else:
                self._pieces, self._template = None, environment.from_string(source)
                used = {node.name for node in tree.find_all(nodes.Name)}
                names = meta.find_undeclared_variables(tree)
                names |= used & facts & environment.globals.keys()
            self.reads = tuple(sorted(names))
        except TemplateSyntaxError as error:
            raise SpecError(
                f"line {error.lineno} of this template: {error.message}; "
                "to write braces as text, use {% raw %}...{% endraw %}",
                at,
            ) from None


class _OrderedSet(frozenset[Any]):
    def __iter__(self) -> Iterator[Any]:
        members = list(super().__iter__())
        numbers = all(isinstance(member, int | float) for member in members)
        return iter(sorted(members, key=None if numbers else stable_text))

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


def _steady(value: Any) -> Any:
    """Sets iterate differently in every process, and a replay must word the same request."""
    kind = type(value)
    if kind is dict:
        return {key: _steady(item) for key, item in value.items()}
    if kind is list or kind is tuple:
        return kind(map(_steady, value))
    return _OrderedSet(value) if kind is set or kind is frozenset else value


@cache
def _environment() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class KeysFirst(ImmutableSandboxedEnvironment):
        """`order.items` is the key if there is one, and `order.items()` the method if not."""

        def getattr(self, obj: Any, attribute: str) -> Any:
            if isinstance(obj, dict) and attribute in obj:
                return obj[attribute]
            return super().getattr(obj, attribute)

    return KeysFirst(undefined=StrictUndefined, keep_trailing_newline=True)
