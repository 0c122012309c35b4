"""Bring a graph into the form that the rest of the reader takes: sorted, and of opset 7 or later."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from verify.errors import InputError
from verify.formats.onnx.messages import INT64, node_place, opsets_of, schema

_BROADCASTING = ("Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub")


def names_read(node: Any) -> list[str]:
    branches = [attribute.g for attribute in node.attribute]
    inside = [name for branch in branches for each in branch.node for name in names_read(each)]
    return [*node.input, *inside, *(each.name for branch in branches for each in branch.output)]


def sorted_nodes(graph: Any) -> list[tuple[int, Any]]:
    """Each node with its number in the file, after those that it reads."""
    nodes = dict(enumerate(graph.node, start=1))
    makers = {name: number for number, node in nodes.items() for name in node.output if name}
    needs = {at: [makers[name] for name in names_read(node) if name in makers] for at, node in nodes.items()}
    if all(maker < number for number, own in needs.items() for maker in own):
        return list(nodes.items())
    try:
        return [(number, nodes[number]) for number in TopologicalSorter(needs).static_order()]
    except CycleError as cycle:
        number = cycle.args[1][0]
        raise InputError(f"{node_place(nodes[number], number)}: it depends on its own result") from None


def upgrade(model: Any) -> None:
    """Before opset 7, attributes said how to broadcast and whether the model was being trained."""
    if not 0 < opsets_of(model).get("", 0) < 7:
        return
    for number, node in enumerate(list(model.graph.node), start=1):
        if node.op_type == "If":
            raise InputError(f"{node_place(node, number)}: export it with opset 7 or later")
        _take(node, "consumed_inputs")
        if node.op_type in ("BatchNormalization", "Dropout") and not _take(node, "is_test").i:
            raise InputError(f"{node_place(node, number)}: it is in training mode, since is_test is not set")
        if node.op_type == "Reshape" and len(node.input) == 1:
            shape = _take(node, "shape").ints
            node.input.append(name := f"{node.output[0]} shape")
            model.graph.initializer.add(name=name, data_type=INT64, dims=[len(shape)], int64_data=shape)
        if node.op_type == "Concat" and not node.attribute:
            node.attribute.add(name="axis", type="INT", i=1)
        if node.op_type in (*_BROADCASTING, "Gemm"):
            is_broadcast, axis = _take(node, "broadcast").i, _take(node, "axis")
            if is_broadcast and axis.name:
                _align(model.graph, node, axis.i)
        if node.op_type == "PRelu":
            _align(model.graph, node, 1)
    for opset in model.opset_import:
        opset.version = 7 if opset.domain in ("", "ai.onnx") else opset.version


def _take(node: Any, name: str) -> Any:
    for place, attribute in enumerate(node.attribute):
        if attribute.name == name:
            return node.attribute.pop(place)
    return schema().AttributeProto()


def _align(graph: Any, node: Any, axis: int) -> None:
    """The second operand starts at this axis of the first. With all axes reversed, that is NumPy's rule."""
    if len(node.input) != 2 or len(node.output) != 1 or not 0 <= axis < 32:
        raise InputError(f"a node of type {node.op_type} can't broadcast along axis {axis}")
    (first, second), [result] = node.input, node.output
    if axis:
        axes = [{"name": "axes", "type": "INTS", "ints": range(axis)}]
        graph.node.add(op_type="Unsqueeze", input=[second], output=[f"{result} padded"], attribute=axes)
        second = f"{result} padded"
    node.input[:], node.output[:] = [f"{result} first", f"{result} second"], [f"{result} reversed"]
    for source, target in zip((first, second, *node.output), (*node.input, result)):
        graph.node.add(op_type="Transpose", input=[source], output=[target])
