"""Prompts and reasons: sandboxed Jinja, rendered once, so data is never a template."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from solvi_cli.binding.sorted_sets import with_sorted_sets
from solvi_cli.errors import Place, SpecError, Undecided

if TYPE_CHECKING:
    from jinja2 import Environment


class Template:
    def __init__(self, source: str, facts: frozenset[str], at: Place) -> None:
        """`facts` are the known names; they replace Jinja's functions, such as `range`."""
        self.reads: tuple[str, ...] = ()
        # Text and names alone, the usual case, need no Jinja to render: (is a name, text).
        self._pieces: list[tuple[bool, str]] | None = [(False, source)]
        if any(opening in source for opening in ("{{", "{%", "{#")):
            self._compile(source, facts, at)

    def render(self, facts: Mapping[str, Any]) -> str:
        values = {name: with_sorted_sets(facts[name]) for name in self.reads if name in facts}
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
            uses = [node.name for node in tree.find_all(nodes.Name)]
            calls = [getattr(call.node, "name", None) for call in tree.find_all(nodes.Call)]
            # `{{ range }}` means a fact, and `range(3)` Jinja's function.
            replaced = {
                name
                for name in environment.globals.keys() & uses
                if name in facts or name not in calls
            }
            simple = [
                (True, leaf.name) if isinstance(leaf, nodes.Name) else (False, leaf.data)
                for leaf in leaves
                if isinstance(leaf, nodes.TemplateData)
                or (isinstance(leaf, nodes.Name) and leaf.name != "self")
            ]
            if len(simple) == len(leaves):
                self._pieces, names = simple, {text for named, text in simple if named}
            else:
                hidden = {name: environment.undefined(name=name) for name in replaced}
                self._pieces, self._template = None, environment.from_string(source, hidden)
                assigned = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
                names = meta.find_undeclared_variables(tree) | (replaced - (assigned - facts))
            self.reads = tuple(sorted(names))
        except TemplateSyntaxError as error:
            raise SpecError(
                f"line {error.lineno} of this template: {error.message}; "
                "to write braces as text, use {% raw %}...{% endraw %}",
                at,
            ) from None


@cache
def _environment() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        intercepted_binops = frozenset("-")

        def call(self, /, *args: Any, **keywords: Any) -> Any:
            return with_sorted_sets(super().call(*args, **keywords))

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            return with_sorted_sets(super().call_binop(context, operator, left, right))

        def getattr(self, obj: Any, attribute: str) -> Any:
            """`order.items` is the key if there is one, and `order.items()` the method if not."""
            if isinstance(obj, dict) and attribute in obj:
                return obj[attribute]
            found = super().getattr(obj, attribute)
            return with_sorted_sets(found) if type(found) in (set, frozenset) else found

    return Sandbox(undefined=StrictUndefined, keep_trailing_newline=True)
