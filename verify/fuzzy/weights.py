"""A number times a formula or term. Such nodes are nearly all of a network's, so walks step over them."""

from typing import Any

from verify.fuzzy.connectives import Connective, Operation

PRODUCTS = (Connective.PRODUCT, Operation.PRODUCT)
NUMBERS = (Connective.CONSTANT, Operation.NUMBER)


def unweighted(node: Any) -> list[Any]:
    """The node's arguments, each without its constant factor."""
    return [
        each.args[1] if each.op in PRODUCTS and each.args[0].op in NUMBERS else each for each in node.args
    ]
