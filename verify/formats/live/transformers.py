"""What scikit-learn's transformers do to a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from verify.errors import InputError, located
from verify.exact import ZERO, Rational
from verify.exact.arrays import exact_array
from verify.formats.live.objects import check_unaltered, class_in, running
from verify.formats.live.sources import Imputation, TableColumn, imputed, is_nan, is_same
from verify.networks.assembly import Scale
from verify.networks.network import Layer
from verify.networks.values import Sparse, Values, concat, constant

SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


@dataclass(frozen=True)
class Cells:
    """A column of the table, which at most imputers have touched. It may hold text."""

    source: int
    imputations: tuple[Imputation, ...] = ()


@dataclass(frozen=True)
class Numbers:
    """A column of numbers: one place of a vector."""

    vector: Values
    place: int
    gap: "PendingNan | None" = None
    is_flag: bool = False


@dataclass(frozen=True)
class PendingNan:
    """A NaN that scalers hand on, until an imputer fills it or a later step objects."""

    cells: Cells
    flag: Values
    stand_in: Rational = ZERO
    """What the column holds in its place."""
    causes: tuple[Any, ...] = (np.nan,)
    """The cells that lead to it."""


Column = Cells | Numbers


def parts_of(model: Any) -> list[Any]:
    """A pipeline's steps in order, through nested pipelines and parameter searches."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if not class_in("sklearn", model):
        return [model]
    check_unaltered(model, f"the {type(model).__name__}")
    if class_in("sklearn", model) == "Pipeline":
        return [part for _, step in model.steps for part in parts_of(step)]
    return parts_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def scale_of(scaler: Any) -> Scale:
    width = scaler.n_features_in_
    match class_in("sklearn", scaler):
        case "MinMaxScaler":
            return Scale.of(width, scaler.scale_, scaler.min_)
        case "MaxAbsScaler":
            return Scale.standardising(width, spread=scaler.scale_)
        case "StandardScaler":
            centre = scaler.mean_ if scaler.with_mean else 0
            return Scale.standardising(width, centre, scaler.scale_ if scaler.with_std else 1)
    centre = scaler.center_ if scaler.with_centering else 0
    return Scale.standardising(width, centre, scaler.scale_ if scaler.with_scaling else 1)


def _columns_of(vector: Values) -> list[Column]:
    return [Numbers(vector, place) for place in range(vector.width)]


def _joined(columns: Sequence[Numbers]) -> Values:
    runs = groupby(columns, key=lambda column: column.vector)
    return concat(*(vector.take([column.place for column in run]) for vector, run in runs))


class Transforming:
    """One pass through the steps. It takes two, since a later step can show what a column holds.

    The first has no `inputs`, and only fills in `sources`. The second builds on each column's inputs.
    """

    def __init__(self, sources: list[TableColumn], inputs: list[Numbers] | None = None) -> None:
        self.sources, self.inputs = sources, inputs
        self.categories = [source.categories() if inputs else {} for source in sources]

    def result(self, steps: list[Any]) -> Values:
        return self._complete(self._through(steps, list(map(Cells, range(len(self.sources))))))

    def _through(self, steps: list[Any], columns: list[Column]) -> list[Column]:
        for step in steps:
            columns = self._step(step, columns)
        return columns

    def _step(self, step: Any, columns: list[Column]) -> list[Column]:
        kind = class_in("sklearn", step)
        if kind == "FunctionTransformer" and step.func is None:
            return columns
        if kind and getattr(step, "n_features_in_", len(columns)) != len(columns):
            raise InputError(f"the {kind} takes {step.n_features_in_} columns, but is given {len(columns)}")
        match kind:
            case "ColumnTransformer":
                places = step._transformer_to_input_indices
                branches = [
                    (name, each, [columns[at] for at in places[name]]) for name, each, _ in step.transformers_
                ]
                return self._side_by_side(branches, step.transformer_weights or {})
            case "FeatureUnion":
                branches = [(name, each, columns) for name, each in step.transformer_list]
                return self._side_by_side(branches, step.transformer_weights or {})
            case "OneHotEncoder" | "OrdinalEncoder":
                return [it for place, each in enumerate(columns) for it in self._encoded(step, place, each)]
            case "SimpleImputer":
                return self._imputed(step, columns)
            case "PCA":
                return _columns_of(self._complete(columns).then(_projection(step)))
            case _ if kind in SCALERS:
                ends = getattr(step, "feature_range", (-1, 1)) if getattr(step, "clip", False) else None
                return self._scaled(columns, scale_of(step), ends)
            case _ if class_in("sklearn.feature_selection", step):
                return [columns[place] for place in step.get_support(indices=True)]
        raise InputError(
            f"the step {type(step).__name__} is not supported; these are: ColumnTransformer, OneHotEncoder, "
            f"OrdinalEncoder, SimpleImputer, {', '.join(SCALERS)}, PCA and the feature selectors"
        )

    def _side_by_side(
        self, branches: list[tuple[str, Any, list[Column]]], weights: dict[str, Any]
    ) -> list[Column]:
        results: list[Column] = []
        for name, transformer, columns in branches:
            if columns and transformer != "drop":
                with located(f"in {name!r}"):
                    own = self._through(parts_of(transformer), columns)
                results += self._scaled(own, Scale.of(len(own), weights[name])) if name in weights else own
        return results

    def _numbers(self, column: Column) -> Numbers:
        if isinstance(column, Numbers):
            return column
        source = self.sources[column.source]
        if self.inputs is None:
            source.ignores_unknown = False
            is_filled = any(is_nan(marker) for marker, _ in column.imputations)
            return Numbers(Values(1), 0, None if is_filled else PendingNan(column, Values(1)))
        if values := self._values(column):
            if any(isinstance(value, str | None) for value in values):
                raise InputError(f"the column {source.name!r} holds text, but is also used as a number")
            return self._looked_up(column, np.array(values, dtype=np.float64)[np.newaxis])[0]
        numbers = self.inputs[column.source]
        return self._filled(numbers, column.imputations[0][1]) if column.imputations else numbers

    def _values(self, cells: Cells) -> list[Any]:
        """What each category has become."""
        return [imputed(value, cells.imputations) for value in self.categories[cells.source].values()]

    def _looked_up(self, cells: Cells, table: Any) -> list[Numbers]:
        """`table` has a row for each new column, with its value for each category."""
        assert self.inputs
        one_hot, gaps = self.inputs[cells.source].vector, np.isnan(table)
        vector = one_hot.mapped(len(table), Sparse.of(np.where(gaps, 0, table)))
        flags = (one_hot.mapped(1, Sparse.of(row[np.newaxis] * 1.0)) for row in gaps)
        return [
            Numbers(vector, at, PendingNan(cells, flag) if gaps[at].any() else None)
            for at, flag in enumerate(flags)
        ]

    def _complete(self, columns: list[Column]) -> Values:
        """For a step that takes no NaN."""
        if not columns:
            raise InputError("the steps leave no column")
        numbers = list(map(self._numbers, columns))
        for gap in filter(None, (each.gap for each in numbers)):
            self._demand(gap.cells, gap.causes, is_among=False)
        return _joined(numbers)

    def _demand(self, cells: Cells, listed: Sequence[Any], *, is_among: bool) -> None:
        ordinary = {each for each in listed if not is_nan(each)}

        def holds(value: Any) -> bool:
            value = imputed(value, cells.imputations)
            return is_among == (len(ordinary) < len(listed) if is_nan(value) else value in ordinary)

        if self.inputs is None:
            self.sources[cells.source].demands.append(holds)

    def _scaled(self, columns: list[Column], scale: Scale, ends: Any = None) -> list[Column]:
        numbers = list(map(self._numbers, columns))
        vector = _joined(numbers).then(scale)
        vector = vector.clip(*ends) if ends else vector
        results: list[Column] = []
        for place, gap in enumerate(each.gap for each in numbers):
            if gap:
                value = gap.stand_in * scale.factor[place] + scale.offset[place]
                gap = replace(gap, stand_in=sorted([value, *exact_array(ends)])[1] if ends else value)
            results.append(Numbers(vector, place, gap))
        return results

    def _encoded(self, encoder: Any, place: int, cells: Column) -> Sequence[Column]:
        kind, known = type(encoder).__name__, encoder.categories_[place].tolist()
        widths = encoder._n_features_outs if kind == "OneHotEncoder" else [1] * encoder.n_features_in_
        own = slice(sum(widths[:place]), sum(widths[: place + 1]))
        if isinstance(cells, Numbers):
            if not cells.is_flag or known != [0, 1]:
                raise InputError(
                    f"the {kind} is given computed numbers; only a SimpleImputer may come before it"
                )
            unset, when_set = exact_array(_encodings(encoder, place, known)[own]).T
            return _columns_of(
                cells.vector.mapped(len(unset), Sparse.of((when_set - unset)[:, np.newaxis], unset))
            )
        if self.inputs is not None:
            return self._looked_up(cells, _encodings(encoder, place, self._values(cells))[own])
        source = self.sources[cells.source]
        source.known += known
        if encoder.handle_unknown == "error":
            source.ignores_unknown = False
            self._demand(cells, known, is_among=True)
        if kind == "OneHotEncoder":
            return _columns_of(Values(widths[place]))
        tried = known if encoder.handle_unknown == "error" else [*known, np.nan]
        causes = [
            value for value, code in zip(tried, _encodings(encoder, place, tried)[place]) if is_nan(code)
        ]
        return [Numbers(Values(1), 0, PendingNan(cells, Values(1), causes=tuple(causes)))]

    def _imputed(self, imputer: Any, columns: list[Column]) -> list[Column]:
        marker, results = imputer.missing_values, list[Column]()
        for column, fill in zip(columns, imputer.statistics_):
            if isinstance(column, Numbers) and not is_nan(marker):
                raise InputError(f"the SimpleImputer takes the computed number {marker!r} for a gap")
            cells = column if isinstance(column, Cells) else column.gap and column.gap.cells
            if cells and self.inputs is None:
                self.sources[cells.source].imputations.append((marker, fill))
            if is_nan(fill):  # the column was empty in training, and is dropped
                continue
            fill = np.array([fill]).astype(getattr(imputer, "_fill_dtype", object)).tolist()[0]
            if isinstance(column, Cells):
                results.append(replace(column, imputations=(*column.imputations, (marker, fill))))
            else:
                results.append(self._filled(column, fill))
        flagged = imputer.indicator_.features_ if imputer.add_indicator else ()
        return results + [self._flag(columns[place], marker) for place in flagged]

    def _filled(self, numbers: Numbers, fill: Any) -> Numbers:
        if not (gap := numbers.gap):
            return numbers
        change = Sparse.of(np.array([[1, exact_array([fill])[0] - gap.stand_in]], dtype=object))
        return Numbers(concat(_joined([numbers]), gap.flag).mapped(1, change), 0)

    def _flag(self, column: Column, marker: Any) -> Numbers:
        if isinstance(column, Cells) and (values := self._values(column)):
            (flag,) = self._looked_up(column, np.array([[float(is_same(each, marker)) for each in values]]))
            return replace(flag, is_flag=True)
        gap = self._numbers(column).gap if self.inputs else None
        return Numbers(gap.flag if gap else constant(0, 1), 0, is_flag=True)


def _encodings(encoder: Any, place: int, values: list[Any]) -> Any:
    """A column for each value. The encoder itself is asked, so it drops and groups categories as it does."""
    rows = np.array([[known[0] for known in encoder.categories_]] * len(values), dtype=object)
    rows[:, place] = values
    with running(f"scikit-learn can't run the {type(encoder).__name__}"):
        encoded = encoder.transform(rows)
        return np.array(encoded.toarray() if hasattr(encoded, "toarray") else encoded, dtype=np.float64).T


def _projection(pca: Any) -> Layer:
    """The centre and the spreads are constants, in the precision that scikit-learn has them in."""
    spread = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(len(pca.components_))
    spread = exact_array(np.maximum(spread, np.finfo(spread.dtype).eps))
    centre = exact_array((pca.mean_[np.newaxis] @ pca.components_.T)[0])
    return Layer(exact_array(pca.components_) / spread[:, np.newaxis], -centre / spread)
