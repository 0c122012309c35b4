"""A graph's inputs as the columns of a table, and the operators that encode or impute them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from verify import limits
from verify.domains.domain import MISSING, Feature
from verify.errors import InputError
from verify.exact.arrays import Floats
from verify.formats.agreement import sample_rows
from verify.formats.onnx.flow import Flow, Ledger, Unread
from verify.formats.onnx.messages import (
    BOOL,
    DOUBLE,
    ELEMENTS,
    FLOAT,
    INT32,
    INT64,
    INTEGERS,
    STRING,
    Array,
    text_of,
)
from verify.networks.assembly import check_size
from verify.networks.graph import Table, build, filled
from verify.networks.network import Network
from verify.networks.values import Sparse, Values, concat

_WIDE_FLOATS, _WIDE_INTEGERS = (FLOAT, DOUBLE), (INT32, INT64)


@dataclass(eq=False)
class Column:
    """One value of an input's row. What it is shows only once the graph uses it."""

    feature: Feature
    element: int
    inputs: Values
    """The network's inputs that hold it."""
    keys: Sequence[Any] = ()
    """What the graph is given for each category."""
    ignores_unknown: bool = True


class _Origin(NamedTuple):
    """A value is a column, perhaps with `fill` in place of `marker`, or else `codes` for its categories."""

    column: Column
    marker: Any = None
    fill: Any = None
    codes: Sequence[Any] | None = None


@dataclass(frozen=True)
class IsMarker:
    """Whether a text is the one that marks a gap. scikit-learn's exporter imputes text with this."""

    flow: Flow
    marker: Any


class Columns:
    def __init__(self, sources: Sequence[Any], length: int, ledger: Ledger) -> None:
        """`length` is that of an input's first axis, where the graph leaves it open."""
        self.ledger, self.flows = ledger, dict[str, Flow]()
        self.columns: list[Column] = []
        self._origins: dict[Values, _Origin] = {}
        for source in sources:
            declared = source.type.tensor_type
            shape = [size.dim_value if size.dim_value > 0 else length for size in declared.shape.dim]
            check_size(size := math.prod(shape))
            if len(self.columns) + (width := size // ledger.rows) > limits.NETWORK_INPUTS:
                raise InputError(f"it has more inputs than the limit of {limits.NETWORK_INPUTS:,}")
            is_named = width == 1 and (len(sources) > 1 or declared.elem_type == STRING)
            own = [self._column(source.name if is_named else "", declared.elem_type) for _ in range(width)]
            cells = np.arange(size).reshape(shape)
            self.flows[source.name] = Flow(cells, concat(*own), declared.elem_type, ledger)
        self.are_named = len(self.columns) == len(sources) and is_named

    def _column(self, name: str, element: int) -> Values:
        feature = Feature(name or f"x{len(self.columns)}", integer=element in INTEGERS)
        self.columns.append(column := Column(feature, element, Values(1)))
        self._origins[column.inputs] = _Origin(column)
        return column.inputs

    @property
    def kept(self) -> list[Column]:
        """Of a text that the graph never looks at, it names no categories."""
        return [each for each in self.columns if each.element != STRING or each.keys]

    @property
    def is_table(self) -> bool:
        return self.are_named or not all(each.feature.is_real for each in self.columns)

    def network(self, output: Values) -> Network:
        inputs = [each.inputs for each in self.kept]
        texts = {it.inputs: it.feature.name for it in self.columns if it.element == STRING and not it.keys}
        for values in output.upstream():
            if values in self.ledger.unread:
                raise InputError(self.ledger.unread[values].complaint)
            if values in texts:
                raise InputError(f"the text {texts[values]!r} is used without an encoder")
        if not self.is_table:
            return build(inputs, output)
        table = Table()
        for each in self.kept:
            table.add(each.feature, each.inputs, ignores_unknown=bool(each.keys) and each.ignores_unknown)
        network = table.network(output)
        return network if self.are_named else replace(network, input_names=None)

    def samples(self, network: Network, count: int) -> tuple[Floats, dict[str, Array]]:
        """Rows for the network, and the same as the graph's inputs, with every number in float64."""
        rows, random, start = sample_rows(network, count), np.random.default_rng(count), 0
        given: dict[Column, Array] = {}
        for column in self.kept:
            own, start = rows[:, start : start + column.inputs.width], start + column.inputs.width
            if column.keys:
                chosen = np.resize(random.permutation(len(column.keys)), count)
                own[:] = chosen[:, np.newaxis] == np.arange(len(column.keys))
                given[column] = np.array(column.keys, object if column.element == STRING else float)[chosen]
                continue
            if column.feature.integer:
                limit = np.iinfo(ELEMENTS[column.element][0])
                own[:, 0] = own[:, 0].round().clip(max(limit.min, -(2**24)), min(limit.max, 2**24))
            is_missing = (random.random(count) < 0.3) & column.feature.missing
            given[column] = np.where(is_missing, np.nan, own[:, 0])
            own[:, 1:], own[is_missing, 0] = is_missing[:, np.newaxis], 0
        cells = (given.get(column, np.full(count, "", object)) for column in self.columns)
        return rows, {
            name: np.stack([next(cells) for _ in range(flow.width)], 1).reshape(-1, *flow.cells.shape[1:])
            for name, flow in self.flows.items()
        }

    def _each(self, flow: Flow, encode: Callable[[int, _Origin], Values]) -> Values:
        origins = [self._origins.get(flow.values.take([place])) for place in range(flow.width)]
        if None in origins:
            raise InputError("it is supported only on the model's own inputs, and not on a computed value")
        return concat(*map(encode, range(flow.width), filter(None, origins)))

    def _stand_in(self, origin: _Origin, complaint: str) -> Values:
        self._origins[values := self.ledger.put_off(1, complaint)] = origin
        return values

    def _become(self, column: Column, feature: Feature) -> None:
        """Whatever takes the column as it was is refused from now on."""
        if feature != column.feature:
            complaint = f"{self.ledger.place}: the graph also takes {feature.name!r} in another way"
            self.ledger.unread[column.inputs] = Unread(complaint)
            column.feature, column.inputs = feature, Values(len(feature.input_names))

    def _places(self, origin: _Origin, keys: list[Any], ignores_unknown: bool) -> list[int]:
        """Make the column categorical, and say which of an encoder's keys each of its categories leads to."""
        column, codes = origin.column, origin.codes
        places = {_label(key): place for place, key in enumerate(keys)}
        if len(places) != len(keys) or not keys:
            raise InputError("its categories are not distinct")
        if codes is None:
            own = {_label(key): key for key in keys}
            leads = dict(own)
            if origin.marker is not None:
                label = _label(origin.marker) or MISSING
                if label == MISSING != origin.marker and label in own and _label(origin.fill) != MISSING:
                    raise InputError(f"{column.feature.name!r} has both gaps and the category {MISSING!r}")
                own[label], leads[label] = origin.marker, origin.fill
            if column.keys and column.feature.categories != tuple(own):
                raise InputError(f"{column.feature.name!r} is encoded twice, with different categories")
            self._become(column, Feature(column.feature.name, categories=tuple(own)))
            column.keys, codes = list(own.values()), list(leads.values())
            column.ignores_unknown &= ignores_unknown
        if unknown := [code for code in codes if _label(code) not in places]:
            raise InputError(f"it has no entry for {_label(unknown[0])!r} of {column.feature.name!r}")
        return [places[_label(code)] for code in codes]

    def _looked_up(self, flow: Flow, keys: list[Any], table: Array | None, ignores_unknown: bool) -> Flow:
        """Each value becomes its key's entry of the table, or else one-hot."""
        shape = (len(keys),) if table is None else table.shape[1:]

        def encode(_: int, origin: _Origin) -> Values:
            places = np.array(self._places(origin, keys, ignores_unknown))
            step = Sparse(places, np.arange(len(places)))
            if table is not None:
                step = Sparse.of(table[places].reshape(len(places), -1).T)
            self.ledger.spend(len(step.rows), 0)
            values = origin.column.inputs.mapped(math.prod(shape), step)
            if table is not None and values.width == 1:
                self._origins[values] = _Origin(origin.column, codes=table[places].ravel().tolist())
            return values

        check_size(flow.cells.size * (size := math.prod(shape)))
        cells = np.add.outer(flow.cells * size, np.arange(size).reshape(shape))
        element = INT64 if table is not None and table.dtype.kind in "iu" else FLOAT
        return Flow(cells, self._each(flow, encode), element, self.ledger)

    # The operators

    def one_hot_encoder(self, flow: Flow, zeros: int = 1, **categories: Any) -> Flow:
        [keys] = categories.values()
        return self._looked_up(flow, keys, None, bool(zeros))

    def one_hot(self, flow: Flow, depth: Array, values: Array, axis: int = -1) -> Flow:
        check_size((count := int(depth.item())) ** 2)
        hot = self.embedding(values[np.eye(count, dtype=int)], flow)
        return hot.moved(np.moveaxis(hot.cells, -1, axis))

    def embedding(self, table: Array, flow: Flow, axis: int = 0) -> Flow:
        if axis not in (0, -table.ndim):
            raise InputError("an embedding must be along the first axis")
        return self._looked_up(flow, list(range(len(table))), table, ignores_unknown=False)

    def label_encoder(self, flow: Flow, **attributes: Any) -> Flow | IsMarker:
        [keys], [codes], defaults = (
            [
                np.asarray(it, object if key.endswith("strings") else None)
                for key, it in attributes.items()
                if key.startswith(kind)
            ]
            for kind in ("keys_", "values_", "default_")
        )
        if codes.dtype == object or codes.shape != keys.shape:
            raise InputError("it must give a number for each key")
        if codes.tolist() == [1] and attributes.get("default_int64") == 0:
            return IsMarker(flow, keys.item())
        return self._looked_up(flow, keys.tolist(), codes, bool(defaults))

    def where(self, test: Any, fill: Any, flow: Any) -> Flow:
        if not (isinstance(test, IsMarker) and test.flow is flow and flow.element == STRING):
            raise InputError("it is supported only where it fills the gaps of a text column")
        return self._imputed(flow, test.marker, fill)

    def imputer(self, flow: Flow, **attributes: Any) -> Flow:
        if flow.element in INTEGERS:
            return self._imputed(
                flow, attributes.get("replaced_value_int64", 0), attributes["imputed_value_int64s"]
            )
        return self._imputed(
            flow, attributes.get("replaced_value_float", 0.0), attributes["imputed_value_floats"]
        )

    def _imputed(self, flow: Flow, marker: Any, fills: Any) -> Flow:
        fills = flow.per_column(fills).tolist()

        def impute(place: int, origin: _Origin) -> Values:
            column = origin.column
            if origin != _Origin(column):
                raise InputError(f"{column.feature.name!r} was imputed or encoded already")
            origin = _Origin(column, marker, fills[place])
            if marker == marker or column.keys:
                return self._stand_in(origin, "only NaN can mark the gaps of a column of numbers")
            self._become(column, replace(column.feature, missing=True))
            self._origins[values := filled(column.inputs, fills[place])] = origin
            return values

        return flow.holding(self._each(flow, impute))

    def cast(self, flow: Flow | IsMarker, to: int, **_: Any) -> Flow | IsMarker:
        """Cutting off a fraction does nothing to the code of a category."""
        complaint = "it casts to a type that loses precision"
        if isinstance(flow, IsMarker):
            if to != BOOL:
                raise InputError("an encoder of a single key is supported only for imputing")
            return flow
        if to == flow.element:
            return flow
        if STRING not in (flow.element, to):
            is_whole = flow.element in INTEGERS
            if to in _WIDE_FLOATS or to in (_WIDE_INTEGERS if is_whole else self._narrow_floats):
                return replace(flow, element=to)
            if to in _WIDE_INTEGERS and all(
                flow.values.take([at]) in self._origins for at in range(flow.width)
            ):
                values = self._each(flow, lambda _, origin: self._stand_in(origin, complaint))
                return replace(flow, values=values, element=to)
        raise InputError(complaint)

    @property
    def _narrow_floats(self) -> set[int]:
        """The inputs' own type loses nothing that the model ever had."""
        return {each.element for each in self.flows.values()} - {*INTEGERS, STRING}


def _label(key: Any) -> str:
    """As a table has it."""
    if isinstance(key, float):
        return MISSING if key != key else str(int(key)) if key.is_integer() else str(np.float32(key))
    return str(text_of(key))
