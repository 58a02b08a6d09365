"""Settings that are imported and built only for a spec that has them."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

if TYPE_CHECKING:
    from pydantic import BaseModel


class Deferred:
    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    @property
    def model(self) -> "type[BaseModel]":
        model: type[BaseModel] = getattr(
            import_module(f"solvi_cli.{self._module}.settings"), self._name
        )
        return model

    def reader(self, _: object = None) -> Callable[[Any], Any]:
        return lambda value: self.model.model_validate(value)

    def __get_pydantic_core_schema__(self, *_: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self.reader())

    def __get_pydantic_json_schema__(self, _: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        self.model.model_rebuild()
        return handler(core_schema.definitions_schema(self.model.__pydantic_core_schema__, []))


def deferred(module: str, name: str) -> Any:
    return Annotated[Any, Deferred(module, name)]
