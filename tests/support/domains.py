"""Small typed domains, every input of which can be listed."""

from itertools import product

import numpy as np

from support.bounds import KINKED, random_network
from verify.domains.domain import MISSING, Domain, Feature
from verify.exact import Interval, Rational
from verify.networks.network import Network


def random_domain(rng):
    """Categories, one of them perhaps without an input, and integers, one of them perhaps missing."""

    def whole(name, **options):
        low = int(rng.integers(-3, 4))
        return Feature(
            name, Interval(Rational(low), Rational(low + int(rng.integers(0, 5)))), True, **options
        )

    dropped = {"inputs": ("k_b", None, "k_c")} if rng.random() < 0.4 else {}
    features = [
        whole("n"),
        Feature("c", categories=tuple("pqrst"[: rng.integers(2, 6)])),
        Feature("k", categories=("b", "a", "c"), **dropped),
        whole("m", missing=bool(rng.random() < 0.5)),
    ]
    names = [name for feature in features for name in feature.input_names if name]
    return Domain(features, rng.permutation(names).tolist())


def network_on(rng, domain, kinds=KINKED, outputs=1, whole=False):
    shape = (len(domain), *rng.integers(2, 7, rng.integers(1, 3)).tolist(), outputs)
    return Network(random_network(rng, shape, kinds, whole=whole).layers, input_names=domain.names)


def values_of(feature):
    if feature.categories:
        return list(feature.categories)
    return [*range(int(feature.range.low), int(feature.range.high) + 1), *[MISSING] * feature.missing]


def encoded(domain, row):
    inputs = dict.fromkeys(domain.names, 0)
    for feature, value in zip(domain.features, row):
        if feature.categories:
            inputs[feature.input_names[feature.categories.index(value)]] = 1
        else:
            inputs[feature.input_names[value == MISSING]] = 1 if value == MISSING else value
    return [inputs[name] for name in domain.names]


def every_input(domain):
    """As the user's rows, and as the network's inputs."""
    rows = list(product(*map(values_of, domain.features)))
    return rows, np.array([encoded(domain, row) for row in rows], dtype=float)


def random_premise(rng, domain):
    """Its text, and its meaning as a function of a row."""

    def condition():
        place = int(rng.integers(len(domain.features)))
        feature = domain.features[place]
        if feature.categories:
            chosen = [each for each in feature.categories if rng.random() < 0.6] or [feature.categories[0]]
            text = f"in {{{', '.join(chosen)}}}" if len(chosen) > 1 else f"= {chosen[0]}"
            return f"{feature.name} {text}", lambda row: row[place] in chosen
        if feature.missing and rng.random() < 0.3:
            return f"{feature.name} = missing", lambda row: row[place] == MISSING
        sign, bound = rng.choice(["<", "<=", ">", "!="]), int(rng.integers(-6, 12)) / 2
        compare = {"<": float.__gt__, "<=": float.__ge__, ">": float.__lt__, "!=": float.__ne__}[sign]
        return (
            f"{feature.name} {sign} {bound}",
            lambda row: row[place] != MISSING and compare(bound, float(row[place])),
        )

    (a, is_a), (b, is_b), (c, is_c) = condition(), condition(), condition()
    return [
        (f"{a}, {b}", lambda row: is_a(row) and is_b(row)),
        (f"{a}, !({b})", lambda row: is_a(row) and not is_b(row)),
        (f"({a}; {b}), {c}", lambda row: (is_a(row) or is_b(row)) and is_c(row)),
        ("Top", lambda row: True),
    ][rng.integers(4)]
