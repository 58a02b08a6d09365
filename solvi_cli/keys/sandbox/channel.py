"""Calls between the tests' process and the candidate's. Either may call while it is being called.

The tests' side trusts nothing that it receives: messages hold only builtin data, and a call may
reach only an object that a test has handed over, by its public attributes.
"""

import os
import pickle
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from solvi_cli.keys.sandbox import GAVE_UP
from solvi_cli.keys.sandbox.proxies import perform
from solvi_cli.keys.sandbox.transfer import Transfer


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is not data")


class Channel:
    def __init__(self, incoming: int, outgoing: int, holds_tests: bool) -> None:
        self._incoming = open(incoming, "rb")  # noqa: SIM115
        self._outgoing = open(outgoing, "wb")  # noqa: SIM115
        self._holds_tests = holds_tests
        self._transfer = Transfer(self._request, holds_tests)
        self._turn = threading.RLock()
        self.before_call: Callable[[], None] = lambda: None

    def serve(self, first: Any) -> NoReturn:
        """Offer the other side an object, and answer its calls for good."""
        self._send("return", first)
        while True:
            with self._turn:
                request = self._receive()[1:]
            reply = self._answer(*request)  # meanwhile the code's threads may call the tests
            del request  # or its containers would count as still in use
            with self._turn:
                self._send(*reply)
            del reply

    def connect(self) -> Any:
        return self._receive()[1]

    def _request(self, target: Any, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        with self._turn:
            if operation == "__call__":
                self.before_call()
            self._send("request", target, operation, (*keywords.items(),) or None, *arguments)
            while True:
                kind, *content = self._receive()
                if kind == "return":
                    return content[0]
                if kind == "raise":
                    raise content[0]
                self._send(*self._answer(*content))

    def _answer(
        self, target: Any, operation: str, keywords: Any, *arguments: Any
    ) -> tuple[str, Any]:
        try:
            if self._holds_tests and not self._transfer.is_lent(target):
                raise TypeError("the test did not hand this object over")
            return "return", perform(target, operation, arguments, keywords, self._holds_tests)
        except BaseException as error:
            return "raise", error.with_traceback(None)

    def _send(self, *message: Any) -> None:
        try:
            self._outgoing.write(pickle.dumps(self._transfer.pack(message)))
            self._outgoing.flush()
        except BaseException:
            _give_up()

    def _receive(self) -> Sequence[Any]:
        try:
            return self._transfer.unpack(_DataOnly(self._incoming).load())
        except BaseException:
            _give_up()


def _give_up() -> NoReturn:
    """An exception could be caught by a test, which might then pass. This leaves no report."""
    os._exit(GAVE_UP)
