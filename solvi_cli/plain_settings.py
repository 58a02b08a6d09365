"""Settings that import pydantic only when they need it, since that takes half of a start-up.

A value that already has its declared type is taken as it is. For anything else, pydantic gets a
model with the same keys, and converts the value or says what is wrong. It also gives the schema.
"""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, Union, get_origin

if TYPE_CHECKING:
    from pydantic import BaseModel

Reader = Callable[[Any], Any]


class _Key(NamedTuple):
    hint: Any
    default: Any
    options: dict[str, Any]


def key(default: Any = ..., **options: Any) -> Any:
    """Like pydantic's `Field`, with `description`, `alias` and `min_length`."""
    return _Key(Any, default, options)


class PlainSettings:
    """An instance holds the keys that were given. The defaults are its class's attributes."""

    _keys: ClassVar[dict[str, _Key]] = {}

    def __init_subclass__(cls) -> None:
        cls._keys = dict(cls._keys)
        for name, hint in cls.__annotations__.items():
            cls._keys[name] = getattr(cls, name)._replace(hint=hint)
            setattr(cls, name, cls._keys[name].default)

    def __init__(self, **given: Any) -> None:
        self.__dict__ = given

    def check(self) -> None:
        """Raises ValueError if the keys do not go together."""

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._keys}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.as_dict()})"

    @classmethod
    def model_validate(cls, value: Any) -> Self:
        """Raises pydantic's ValidationError."""
        try:
            return cls._read(value)
        except ValueError:
            return cls._from_model(cls.model().model_validate(value))

    @classmethod
    def model_json_schema(cls) -> dict[str, Any]:
        return cls.model().model_json_schema()

    @classmethod
    @cache
    def model(cls) -> "type[BaseModel]":
        from pydantic import Field, create_model, model_validator

        from solvi_cli.settings import Settings

        def checked(model: Any) -> Any:
            cls._from_model(model).check()
            return model

        fields: Any = {n: (k.hint, Field(k.default, **k.options)) for n, k in cls._keys.items()}
        validators: Any = {"checked": model_validator(mode="after")(checked)}
        return create_model(
            cls.__name__,
            __base__=Settings,
            __doc__=cls.__doc__,
            __validators__=validators,
            **fields,
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(
            cls._from_model,
            handler.generate_schema(cls.model()),
            serialization=core_schema.plain_serializer_function_ser_schema(cls.as_dict),
        )

    @classmethod
    def _from_model(cls, model: "BaseModel") -> Self:
        return cls(**{name: getattr(model, name) for name in model.model_fields_set})

    @classmethod
    def _read(cls, mapping: Any) -> Self:
        """Raises ValueError unless it is right as it stands."""
        readers, not_empty = cls._readers()
        if type(mapping) is not dict or not mapping.keys() <= readers.keys():
            raise ValueError
        settings = cls()
        for written, value in mapping.items():
            name, read = readers[written]
            setattr(settings, name, read(value))
        for name in not_empty:
            if getattr(settings, name) in (..., [], {}):
                raise ValueError
        settings.check()
        return settings

    @classmethod
    @cache
    def _readers(cls) -> tuple[dict[str, tuple[str, Reader]], list[str]]:
        """By each key as a spec writes it; and the keys that cannot be left empty."""
        keys = cls._keys.items()
        return (
            {k.options.get("alias", name): (name, _reader(k.hint)) for name, k in keys},
            [name for name, k in keys if k.default is ... or "min_length" in k.options],
        )


class Shorthand(NamedTuple):
    """In `Annotated`: `expand` rewrites a value of the type `written` in its full form."""

    expand: Reader
    written: Any

    def reader(self, full: Reader) -> Reader:
        expand = self.expand
        return lambda value: full(expand(value))

    def __get_pydantic_core_schema__(self, hint: Any, handler: Any) -> Any:
        from pydantic import BeforeValidator

        return BeforeValidator(*self).__get_pydantic_core_schema__(hint, handler)


class Positive(NamedTuple):
    """In `Annotated`: a float above 0."""

    most: int

    def reader(self, _: Reader) -> Reader:
        def read(value: Any) -> float:
            if type(value) in (int, float) and 0 < value <= self.most:
                return float(value)
            raise ValueError

        return read

    def __get_pydantic_core_schema__(self, hint: Any, handler: Any) -> Any:
        return {**handler(hint), "gt": 0, "le": self.most}


def _reader(hint: Any) -> Reader:
    """A function that gives a value of this type as pydantic would, or raises ValueError."""
    origin = get_origin(hint) or hint
    if origin is Annotated:
        return hint.__metadata__[0].reader(_reader(hint.__origin__))  # type: ignore[no-any-return]
    if origin in (Union, UnionType):
        given = _reader(hint.__args__[0])
        return lambda value: None if value is None else given(value)
    if origin is list:
        item = _reader(hint.__args__[0])
        return lambda value: list(map(item, _exactly(list, value)))
    if origin is dict:
        item = _reader(hint.__args__[1])
        return lambda value: {_exactly(str, k): item(v) for k, v in _exactly(dict, value).items()}
    if issubclass(hint, PlainSettings):
        return hint._read  # type: ignore[no-any-return]
    return lambda value: value if hint is Any or type(value) is hint else _exactly(hint, value)


def _exactly(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError
    return value
