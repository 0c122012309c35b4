"""Branch and bound on many boxes at once. Most close at their root, so a batch costs little more than one."""

from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.tree import LEAF, SplitTree
from verify.checks.properties.search.branching import Branching
from verify.checks.properties.search.features import FeatureSplitting
from verify.checks.properties.search.nodes import Frontier, Nodes
from verify.checks.properties.search.propagation import unbounded
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.exact.arrays import Flags, Floats
from verify.networks.condition import Case
from verify.networks.network import Network

_BATCH_ROWS = 256
_MOST_STALLS = 2
_CLEAR = 1e-9
"""A violation by less may be none, and is left to the exact search."""


class Growth(NamedTuple):
    proved: Flags
    violations: Floats
    """By root, an input that seems to meet the condition, or NaN."""
    tree: SplitTree


@np.errstate(all="ignore")
def grow(network: Network, case: Case, low: Floats, high: Floats, most_nodes: int) -> Growth:
    """A root is given up once its own tree is larger than `most_nodes`, or stalls."""
    function, count = FloatNetwork(network, case.box), len(low)
    goal = Goal.of(case.condition, len(case.box), network.shape[-1])
    method, frontier, steps = FeatureSplitting(function, goal), Frontier(), []
    function.kinds.tighten(low, high)
    low, high = unbounded(function.variables, low, high)
    nodes = (
        Nodes.root(low[:1], high[:1], goal.members)
        .take(np.zeros(count, np.intp))
        ._replace(low=low, high=high)
    )
    found = method.assess(nodes)  # while each has the number of a root
    nodes = nodes._replace(numbers=np.arange(count))
    root_of, is_dropped, violations = (
        nodes.numbers,
        np.zeros(count, bool),
        np.full((count, len(case.box)), np.nan),
    )
    while True:
        branching, roots = Branching(method, nodes, found), root_of[nodes.numbers]
        if len(alive := branching.alive):
            corners, owners = branching.corners(), roots[np.nonzero(nodes.open)[0]]
            hits = goal.depths(corners, function.scores(corners)) > _CLEAR
            violations[owners[hits]], is_dropped[owners[hits]] = corners[hits], True
            is_dropped[roots[alive[branching.split() | (nodes.stalls[alive] >= _MOST_STALLS)]]] = True
            is_dropped |= np.bincount(root_of, minlength=count) > most_nodes
            branching.step.variables[is_dropped[roots]] = LEAF
        steps.append(step := branching.record())
        frontier.push(nodes.children(step, len(root_of), function.kinds, np.zeros(nodes.size)))
        root_of = np.append(root_of, roots[step.parents].repeat(2))
        if not frontier:
            return Growth(~is_dropped, violations, SplitTree(True, [], steps))
        deadline.check()
        nodes = frontier.pop(_BATCH_ROWS)
        found = method.assess(nodes)
