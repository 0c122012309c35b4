"""Typed values as JSON and back, by their annotations alone. What is read is hostile, so msgspec checks it.

A dataclass or a named tuple is an object, a rational is its text, and an `int` is never negative.
`Annotated` gives a field another `Key`, or a type another `Form`.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Form:
    """A type is stored as a value of a simpler one."""

    simpler: Any
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


@dataclass(frozen=True)
class Key:
    """Where a field is stored. Without a name, its own keys join those of its owner."""

    name: str = ""
    source: Callable[[Any], Any] | None = None
    """Gives what to write, from the owner, in place of the field's value."""


INLINE = Key()


@cache
def _usual_forms() -> dict[Any, Form]:
    from verify.exact import Box, Interval, Rational, number_text, parse_number  # a plain query needs no GMP

    def interval(ends: tuple[Rational, Rational]) -> Interval:
        if (side := Interval(*ends)).width < 0:
            raise ValueError(f"the range {side} is empty")
        return side

    return {
        Rational: Form(str, number_text, parse_number),
        Interval: Form(tuple[Rational, Rational], tuple, interval),
        Box: Form(list[Interval], list, Box),
    }


def to_content(hint: Any, value: Any) -> Any:
    """The JSON of a value of this type."""
    return _writer(hint)(value)


def from_content(hint: Any, content: Any) -> Any:
    """The value of this type, or a `ValueError` that says where the JSON doesn't fit it."""
    return _reader(hint)(content)


class _Field(NamedTuple):
    name: str
    hint: Any
    key: Key
    required: bool


def _marked(hint: Any, marker: type) -> Any:
    return next((each for each in getattr(hint, "__metadata__", ()) if isinstance(each, marker)), None)


def _parts(hint: Any) -> tuple[Any, Form | None]:
    bare = hint.__origin__ if get_origin(hint) is Annotated else hint
    return bare, _marked(hint, Form) or _usual_forms().get(bare)


@cache
def _fields(record: Any) -> list[_Field]:
    """Empty unless the type is a dataclass or a named tuple."""
    if is_dataclass(record):
        required = {each.name: each.default is each.default_factory is MISSING for each in fields(record)}
    else:
        required = {name: name not in record._field_defaults for name in getattr(record, "_fields", ())}
    hints = get_type_hints(record, include_extras=True) if required else {}
    return [
        _Field(name, hints[name], _marked(hints[name], Key) or Key(name), required[name]) for name in required
    ]


@cache
def _writer(hint: Any) -> Callable[[Any], Any]:
    hint, form = _parts(hint)
    if form:
        simpler = _writer(form.simpler)
        return lambda value: simpler(form.write(value))
    if _fields(hint):
        return partial(_write_record, hint)
    origin, arguments = get_origin(hint), [each for each in get_args(hint) if each is not NoneType]
    if origin is None:
        return lambda value: value
    first, *others = map(_writer, arguments)
    if origin in (Union, UnionType):
        return lambda value: None if value is None else first(value)
    if issubclass(origin, Mapping):
        return lambda value: {key: others[0](each) for key, each in value.items()}
    if others and ... not in arguments:
        return lambda value: [write(each) for write, each in zip((first, *others), value, strict=True)]
    return sorted if origin is frozenset else lambda value: list(map(first, value))


def _write_record(record: Any, value: Any) -> Any:
    content: dict[str, Any] = {}
    for place, (name, hint, key, _) in enumerate(_fields(record)):
        own = value[place] if isinstance(value, tuple) else getattr(value, name)
        part = to_content(hint, key.source(value) if key.source else own)
        content |= {key.name: part} if key.name else part
    return content


class _Opaque(type):
    """msgspec hands such a type to the hook, and takes whatever that returns for an instance."""

    read: Callable[[Any], Any]

    def __instancecheck__(cls, instance: object) -> bool:
        return True


@cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    import msgspec

    if isinstance(schema := _schema(hint), _Opaque):
        return schema.read
    return partial(msgspec.convert, type=schema, dec_hook=lambda opaque, part: opaque.read(part))


@cache
def _schema(hint: Any) -> Any:
    """What msgspec is to check. Left alone, it would take a network for any other dataclass."""
    import msgspec

    hint, form = _parts(hint)
    if form:
        simpler = _reader(form.simpler)
        return _Opaque("Form", (), {"read": lambda content: form.read(simpler(content))})
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        return _Opaque("Record", (), {"read": partial(_read_record, hint)})
    if hint is int:
        return Annotated[int, msgspec.Meta(ge=0)]
    if (origin := get_origin(hint)) is None:
        return hint
    return (Union if origin is UnionType else origin)[tuple(map(_schema, get_args(hint)))]


@cache
def _struct(record: Any) -> Any:
    import msgspec

    named = [each for each in _fields(record) if each.key.name]
    declared = [
        (each.name, _schema(each.hint), msgspec.NODEFAULT if each.required else ...) for each in named
    ]
    keys = {each.name: each.key.name for each in named}
    return msgspec.defstruct(record.__name__, declared, rename=keys, kw_only=True)


def _read_record(record: Any, content: Any) -> Any:
    checked = from_content(_struct(record), content)
    given = {
        name: getattr(checked, name) if key.name else from_content(hint, content)
        for name, hint, key, _ in _fields(record)
    }
    return record(**{name: value for name, value in given.items() if value is not ...})
