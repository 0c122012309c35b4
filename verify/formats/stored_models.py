"""How evidence holds networks, other models and conditions, and what must fit them."""

from collections.abc import Sequence
from typing import Annotated

from verify.core.evidence import require
from verify.core.stored import Form, from_content, to_content
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.names import places_by_name
from verify.errors import InputError
from verify.exact import Box
from verify.formats.models import Model, model_from_json, model_to_json
from verify.formats.network_json import network_from_json, network_to_json
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, comparisons, fold
from verify.networks.network import Network


def _nodes(condition: Condition) -> list[Json]:
    """A flat list of nodes that name their parts by position. The last node is the whole condition."""
    nodes: list[Json] = []

    def add(node: Json) -> int:
        nodes.append(node)
        return len(nodes) - 1

    fold(
        condition,
        lambda part: add(to_content(Comparison, part)),
        lambda parts: add({"all": parts}),
        lambda parts: add({"any": parts}),
    )
    return nodes


def _condition(nodes: list[Json]) -> Condition:
    built: list[Condition] = []
    for node in nodes:
        if len(node) == 1:
            ((word, places),) = from_content(dict[str, list[int]], node).items()
            built.append(_JOINS[word](tuple(built[place] for place in places)))
        else:
            built.append(from_content(Comparison, node))
    return built[-1]


_JOINS: dict[str, type[AllOf | AnyOf]] = {"all": AllOf, "any": AnyOf}

StoredNetwork = Annotated[Network, Form(dict, network_to_json, network_from_json)]
StoredModel = Annotated[Model, Form(dict, model_to_json, model_from_json)]
StoredCondition = Annotated[Condition, Form(list[dict], _nodes, _condition)]  # type: ignore[type-arg]


def require_box(box: Box, inputs: int) -> None:
    if len(box) != inputs or any(side.width < 0 for side in box):
        raise InputError(f"the box {box} is not one for {counted(inputs, 'input')}")


def require_terms(condition: Condition, inputs: int, scores: int) -> None:
    """Bounds are read off the terms one by one, which is wrong if an index occurs twice."""
    for part in comparisons(condition):
        for terms, count in ((part.inputs, inputs), (part.scores, scores)):
            if len({index for index, factor in terms if index in range(count) and factor}) != len(terms):
                raise InputError(
                    "a comparison has a zero coefficient, an index twice, or an index the network lacks"
                )


def require_paired(first: Sequence[str], second: Sequence[str]) -> None:
    """Two models are compared position by position, so their names must not ask for another order."""
    places = places_by_name(first, second) or []
    require(places == sorted(places), "the models have the same names in different orders")
