"""A generator's messages, made from facts."""

from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.binding.templates import Template
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Facts, brief
from solvi_cli.errors import Place, Undecided
from solvi_cli.features.generate.settings import Turn
from solvi_cli.models.request import Message
from solvi_cli.settings import FunctionSettings


class Prompt:
    def __init__(
        self, source: str | list[Turn] | FunctionSettings, suffix: str, linker: Linker, at: Place
    ) -> None:
        """`suffix` joins the system message, or else the user's last one."""
        self.call: Call | None = None
        self._turns: list[tuple[str, Template]] = []
        self._suffix = suffix
        if isinstance(source, FunctionSettings):
            self.call = linker.function(source, at)
        elif isinstance(source, str):
            self._turns = [("user", linker.template(source, at))]
        else:
            self._turns = [
                (turn.role, linker.template(turn.content, (*at, position, "content")))
                for position, turn in enumerate(source)
            ]
        self.template_reads = [fact for _, template in self._turns for fact in template.reads]

    def messages(self, facts: Facts) -> list[Message]:
        if self.call:
            messages = _as_messages(self.call.invoke(facts))
        else:
            messages = [{"role": role, "content": text.render(facts)} for role, text in self._turns]
        if self._suffix:
            systems = [turn for turn in messages if turn["role"] in ("system", "developer")]
            users = [turn for turn in messages if turn["role"] == "user"]
            holder = (systems or users or messages)[-1]
            if isinstance(content := holder["content"], str):
                holder["content"] = f"{content.rstrip()}\n\n{self._suffix}"
            else:
                holder["content"] = [*content, {"type": "text", "text": self._suffix}]
        return messages


def _as_messages(prompt: Any) -> list[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if isinstance(prompt, list | tuple) and prompt and all(map(_is_message, prompt)):
        return [dict(message) for message in prompt]
    raise Undecided(
        f"its prompt function returned {brief(prompt)}; return text, or a list of {{role, content}}"
    )


def _is_message(turn: Any) -> bool:
    return isinstance(turn, dict) and "role" in turn and isinstance(turn.get("content"), str | list)
