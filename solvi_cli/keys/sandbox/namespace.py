"""What a name in a test means, when the candidate's code is in another process."""

import builtins
import random
import re
import symtable
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from solvi_cli.errors import Undecided
from solvi_cli.keys.sandbox.channel import Channel
from solvi_cli.keys.sandbox.proxies import is_proxy

# Tests replace these to feed the code its input and to read its output.
_STREAMS = dict.fromkeys(("stdin", "stdout", "stderr"), sys)
_STREAMS |= dict.fromkeys(("input", "print", "open"), builtins)


class RemoteCandidate:
    """The names that tests do not define are Python's own if it has them, or else the code's.

    So code that defines `abs` or `math` cannot change what an assertion checks. The exception is
    a task such as "write `sum`", where a builtin's name is all that the tests want of the code.
    """

    def __init__(self, channel: Channel, code: str, snippets: list[str]) -> None:
        self._channel, self._code = channel, code
        tables = [symtable.symtable(snippet, "test", "exec") for snippet in snippets]
        free = {name for table in tables for name in _free_names(table)}
        self._builtins = sorted(free & vars(builtins).keys())
        self._modules = [name for name in free if _means_module(name, snippets)]
        self._wanted = free - {*self._builtins, *self._modules}
        if any("candidate import" in text or "import candidate" in text for text in snippets):
            self._wanted.add("candidate")
        self._redefined: list[str] = []
        host = channel.connect()
        self._load, self._assign, self._seed = host.load, host.assign, host.seed
        # What the code has been given so far.
        self._streams = {name: getattr(module, name) for name, module in _STREAMS.items()}
        self._classes: dict[str, type] = {}
        self._namespace: dict[str, Any] = {}
        self._seed_here, random.seed = random.seed, self._seed_both
        channel.before_call = self._share

    def load(self) -> dict[str, Any]:
        """Load the code afresh, and return the globals for one test."""
        self._namespace, self._classes = {}, {}
        code = sys.modules["candidate"] = self._load(self._code)
        self._seed_here(0)
        self._redefined = [n for n in self._builtins if is_proxy(getattr(code, n, None))]
        tests = sys.modules["tests"] = ModuleType("tests")
        self._namespace = vars(tests)
        self._namespace.update({name: import_module(name) for name in self._modules})
        self._namespace.update({name: getattr(code, name) for name in self._redefined})
        self._namespace["__builtins__"] = _Builtins(code)
        return self._namespace

    def refuse_redefined_builtins(self) -> None:
        if self._redefined and len(self._redefined) + len(self._wanted) > 1:
            name = self._redefined[0]
            raise Undecided(
                f"the code redefines `{name}`, which the tests use; "
                f"if they mean the code's, begin them with `from candidate import {name}`"
            )

    def _share(self) -> None:
        """The code sees the streams that the test has put in place, and the test's classes."""
        for name, module in _STREAMS.items():
            if (value := getattr(module, name)) is not self._streams[name]:
                self._streams[name] = value
                self._assign(module.__name__, name, value)
        for name, value in list(self._namespace.items()):
            is_own_class = isinstance(value, type) and value.__module__ == "tests"
            if is_own_class and self._classes.get(name) is not value:
                self._classes[name] = value
                self._assign("candidate", name, value)

    def _seed_both(self, a: Any = None, version: int = 2) -> None:
        self._seed_here(a, version)
        self._seed(a, version)


class _Builtins(dict[str, Any]):
    """Python looks here last, so a name that is missing here is asked of the code."""

    def __init__(self, code: Any) -> None:
        self._code = code
        self["__import__"] = __import__  # the one that Python takes without `__missing__`

    def __missing__(self, name: str) -> Any:
        if hasattr(builtins, name):
            return getattr(builtins, name)
        try:
            value = getattr(self._code, name)
        except AttributeError:
            raise KeyError(name) from None
        if callable(value):  # any other value may change, so it is asked for each time
            self[name] = value
        return value


def _free_names(module: symtable.SymbolTable) -> set[str]:
    """The global names that a snippet uses and does not define."""
    used, tables = set(), [module]
    for table in tables:
        tables += table.get_children()
        used |= {each.get_name() for each in table.get_symbols() if each.is_global()}
    defined = (each for each in module.get_symbols() if each.is_assigned() or each.is_imported())
    return used - {each.get_name() for each in defined}


def _means_module(name: str, snippets: list[str]) -> bool:
    """Whether the tests use a standard module without importing it, as in `math.isclose`."""
    if name not in sys.stdlib_module_names:
        return False
    uses = re.findall(rf"(?<![\w.]){name}([.(])(\w*)", "\n".join(snippets))
    return bool(uses) and all(
        mark == "." and hasattr(import_module(name), attribute) for mark, attribute in uses
    )
