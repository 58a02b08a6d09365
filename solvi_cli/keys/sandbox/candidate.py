"""The candidate's process, which loads its code and answers the tests' calls."""

import random
import sys
from types import ModuleType
from typing import Any

from solvi_cli.keys.sandbox.channel import Channel


def load(code: str) -> ModuleType:
    module = sys.modules["candidate"] = ModuleType("candidate")
    random.seed(0)
    exec(compile(code, "candidate", "exec"), vars(module))
    return module


class Host:
    """The first object that the tests' process can call."""

    def load(self, code: str) -> ModuleType:
        return load(code)

    def assign(self, module: str, name: str, value: Any) -> None:
        setattr(sys.modules[module], name, value)

    def seed(self, *arguments: Any) -> None:
        random.seed(*arguments)


def serve(incoming: int, outgoing: int) -> None:
    Channel(incoming, outgoing, holds_tests=False).serve(Host())
