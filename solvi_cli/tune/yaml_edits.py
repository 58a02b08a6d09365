"""Changing a few values of a YAML text, and leaving its comments and its layout as they are.

Round-trip libraries tie a comment to the node before it, so moving an item of a list would give
it the comment of the next.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from solvi_cli.errors import Place
from solvi_cli.spec.yaml_reader import YamlReader

_PLAIN = re.compile(r"(?!(true|false|null)$)([A-Za-z_/]|\.\.?/|\.\.$)[\w./-]*", re.IGNORECASE)


class Shared(Exception):
    """The place lies in an anchor or behind an alias, so a change would reach other places."""


@dataclass
class _Node:
    start: int
    end: int
    is_flow: bool = False
    is_shared: bool = False
    text: str | None = None  # of a scalar
    is_alias: bool = False
    is_mapping: bool = False
    children: list["_Node"] = field(default_factory=list)  # of a mapping: key, value, key, ...

    def position_of(self, key: str | int) -> int | None:
        """Where the value under a key, or an item, is among the children."""
        if not self.is_mapping:
            return key if isinstance(key, int) else None
        keys = [node.text for node in self.children[::2]]
        return 2 * keys.index(str(key)) + 1 if str(key) in keys else None

    def walk(self, at: Place = ()) -> Iterator[tuple[Place, "_Node"]]:
        yield at, self
        for index, child in enumerate(self.children):
            step = self.children[index & ~1].text or "" if self.is_mapping else index
            yield from child.walk((*at, step))


class YamlText:
    def __init__(self, text: str) -> None:
        self.text = text if text.endswith("\n") else f"{text}\n"

    def set(self, at: Place, value: Any) -> None:
        """The mapping that is to hold it must be there."""
        mapping = self._find(at[:-1])
        position, entry = mapping.position_of(at[-1]), flow({at[-1]: value})[1:-1]
        if position is not None:
            key, old = mapping.children[position - 1 : position + 1]
            self._replace(key.start, old.end, entry)
        elif mapping.is_flow:
            end = mapping.children[-1].end if mapping.children else mapping.end - 1
            self._replace(end, end, ", " * bool(mapping.children) + entry)
        else:
            end, indent = self._line_end(mapping.end), self._column(mapping.children[0].start)
            self._replace(end, end, f"\n{' ' * indent}{entry}")

    def remove(self, at: Place) -> None:
        """If it is there. Its mapping must have another key."""
        mapping = self._find(at[:-1])
        if (position := mapping.position_of(at[-1])) is None:
            return
        nodes = mapping.children
        key, value = nodes[position - 1], nodes[position]
        if position + 1 < len(nodes):
            self._replace(key.start, nodes[position + 1].start, "")
        elif mapping.is_flow:
            self._replace(nodes[position - 2].end, value.end, "")
        else:
            start, end = self._line_start(key.start), self._line_end(value.end) + 1
            self._replace(start, end, "", self._column(key.start))

    def keep(self, at: Place, indexes: Sequence[int]) -> None:
        """These items of a list, in this order. In a block, the others are commented out."""
        sequence = self._find(at)
        items = sequence.children
        if sequence.is_flow:
            is_one_line = "\n" not in self.text[sequence.start : sequence.end]
            gap = ", " if is_one_line else f",\n{' ' * self._column(items[0].start)}"
            kept = gap.join(self.text[items[index].start : items[index].end] for index in indexes)
            self._replace(items[0].start, items[-1].end, kept)
            return
        ends = [self._line_end(item.end) + 1 for item in items]
        starts = [self._first_comment_above(sequence.start), *ends]
        blocks = [self.text[start:end] for start, end in zip(starts, ends, strict=False)]
        indent = self._column(self.text.rindex("-", 0, items[0].start))
        dropped = [_commented(b, indent) for index, b in enumerate(blocks) if index not in indexes]
        kept = "".join(blocks[index] for index in indexes)
        self.text = self.text[: starts[0]] + "".join(dropped) + kept + self.text[ends[-1] :]

    def expand_aliases(self) -> None:
        """Write out what each alias stands for, so that every place can be changed by itself."""
        document = YamlReader(self.text, "").document()
        while found := next((f for f in self._root().walk() if _is_indirect(*f)), None):
            at, node = found
            if at[-1] != "<<":
                self._replace(node.start, node.end, flow(_value_at(document, at)))
                continue
            mapping = self._find(at[:-1], may_be_shared=True)
            own = {key.text for key in mapping.children[::2]}
            merged = {k: v for k, v in _value_at(document, at[:-1]).items() if str(k) not in own}
            gap = ", " if mapping.is_flow else f"\n{' ' * self._column(node.start)}"
            entries = gap.join(flow({key: value})[1:-1] for key, value in merged.items())
            value = mapping.children[mapping.children.index(node) + 1]
            self._replace(node.start, value.end, entries)
        for _, node in reversed(list(self._root().walk())):
            if node.is_shared:
                rest = re.sub(r"^&[\w-]+ *", "", self.text[node.start :])
                self.text = self.text[: node.start] + rest

    def _root(self) -> _Node:
        stack = [_Node(0, 0)]
        event: Any
        for event in yaml.parse(self.text, Loader=yaml.CSafeLoader):
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                done = stack.pop()
                done.end = end if done.is_flow else done.children[-1].end
            elif isinstance(event, yaml.NodeEvent):
                # A block scalar's span takes in the blank lines after it.
                node = _Node(start, start + len(self.text[start:end].rstrip()))
                node.is_shared = bool(event.anchor)
                node.is_alias = isinstance(event, yaml.AliasEvent)
                node.text = getattr(event, "value", None)
                stack[-1].children.append(node)
                if isinstance(event, yaml.CollectionStartEvent):
                    node.is_flow = bool(event.flow_style)
                    node.is_mapping = isinstance(event, yaml.MappingStartEvent)
                    stack.append(node)
        return stack[0].children[0]

    def _find(self, at: Place, may_be_shared: bool = False) -> _Node:
        node = self._root()
        for key in at:
            if (position := node.position_of(key)) is None:
                raise Shared  # it comes from a `<<`
            node = node.children[position]
            if node.is_shared and not may_be_shared:
                raise Shared
        return node

    def _replace(self, start: int, end: int, new: str, indent: int | None = None) -> None:
        """Comments that this would lose are put above the line."""
        lost = [comment for comment in self._comments(start, end) if comment not in new]
        line = self._line_start(start)
        if indent is None:
            indent = len(self.text[line:start]) - len(self.text[line:start].lstrip(" "))
        above = "".join(f"{' ' * indent}{comment}\n" for comment in lost)
        self.text = self.text[:line] + above + self.text[line:start] + new + self.text[end:]

    def _comments(self, start: int, end: int) -> list[str]:
        span = list(self.text[start:end])
        if "#" not in span:
            return []
        for _, node in self._root().walk():
            if node.text is not None and start <= node.start and node.end <= end:
                span[node.start - start : node.end - start] = "x" * (node.end - node.start)
        found = re.finditer(r"#.*", "".join(span))
        return [comment[0] for comment in found]

    def _first_comment_above(self, position: int) -> int:
        start = self._line_start(position)
        while start and self.text[self._line_start(start - 1) : start].lstrip(" ")[:1] == "#":
            start = self._line_start(start - 1)
        return start

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        return self.text.index("\n", position)

    def _column(self, position: int) -> int:
        return position - self._line_start(position)


def flow(value: Any) -> str:
    """A value as YAML on one line."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{flow(key)}: {flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _is_indirect(at: Place, node: _Node) -> bool:
    return node.is_alias or (node.text == "<<" and at[-1] == "<<")


def _value_at(document: Any, at: Place) -> Any:
    for key in at:
        if isinstance(document, dict):
            document = {str(name): item for name, item in document.items()}
        document = document[key]
    return document


def _commented(block: str, indent: int) -> str:
    def comment(line: str) -> str:
        is_content = line.strip() and not line.lstrip().startswith("#")
        return f"{line[:indent]}# {line[indent:]}" if is_content else line

    return "".join(f"{comment(line)}\n" for line in block.split("\n")[:-1])
