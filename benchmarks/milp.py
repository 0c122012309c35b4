"""The peer on tables: a big-M MILP in HiGHS, with interval bounds that know the one-hot groups."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array


class Program:
    """A ReLU network with one score on a typed domain. The inputs are the first variables."""

    def __init__(self, network, domain):
        self.low, self.high = (list(ends) for ends in np.array(domain, dtype=float).T)
        self.whole, self.rows = [0] * len(domain), []
        groups = []
        for feature, places in zip(domain.features, domain.places):
            for place in places:
                self.whole[place] = int(not feature.is_real)
            if feature.categories:
                groups.append(list(places))
                self.require(dict.fromkeys(places, 1), 1, 1)
        values = list(range(len(domain)))
        *hidden, last = network.folded.layers
        for layer in hidden:
            ends = zip(*self._interval(layer, values, groups))
            values = [
                self._relu(dict(zip(values, row)), bias, *own)
                for row, bias, own in zip(layer.float_weights, layer.float_bias, ends)
            ]
            groups = []
        self.score = self.variable(-np.inf, np.inf)
        self.require(dict(zip(values, -last.float_weights[0])) | {self.score: 1}, *[last.float_bias[0]] * 2)

    def variable(self, low, high, whole=0):
        for column, value in ((self.low, low), (self.high, high), (self.whole, whole)):
            column.append(value)
        return len(self.low) - 1

    def require(self, terms, low=-np.inf, high=np.inf):
        self.rows.append((terms, low, high))

    def require_class(self, positive):
        (self.low if positive else self.high)[self.score] = 0

    def solve(self, costs, seconds, gap=0.001):
        entries = [
            (row, *term) for row, (terms, _, _) in enumerate(self.rows) for term in terms.items() if term[1]
        ]
        rows, columns, factors = zip(*entries)
        matrix = csr_array((factors, (rows, columns)), shape=(len(self.rows), len(self.low)))
        _, low, high = zip(*self.rows)
        return milp(
            [costs.get(index, 0) for index in range(len(self.low))],
            constraints=LinearConstraint(matrix, low, high),
            integrality=self.whole,
            bounds=Bounds(self.low, self.high),
            options={"time_limit": seconds, "mip_rel_gap": gap},
        )

    def _interval(self, layer, values, groups):
        low, high, weights = np.array(self.low)[values], np.array(self.high)[values], layer.float_weights
        least, most = np.minimum(weights * low, weights * high), np.maximum(weights * low, weights * high)
        for group in groups:
            allowed = weights[:, [place for place in group if high[place]]]
            least[:, group] = most[:, group] = 0
            least[:, group[0]], most[:, group[0]] = allowed.min(axis=1), allowed.max(axis=1)
        return least.sum(axis=1) + layer.float_bias, most.sum(axis=1) + layer.float_bias

    def _relu(self, terms, bias, low, high):
        value = self.variable(max(low, 0), max(high, 0))
        excess = {index: -factor for index, factor in terms.items()} | {value: 1}
        if low >= 0:
            self.require(excess, bias, bias)
        elif high > 0:
            is_on = self.variable(0, 1, whole=1)
            self.require(excess, low=bias)
            self.require(excess | {is_on: -low}, high=bias - low)
            self.require({value: 1, is_on: -high}, high=0)
        return value
