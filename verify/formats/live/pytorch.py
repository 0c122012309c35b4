"""PyTorch modules. A plain Sequential is read layer by layer, and any other through PyTorch's exporter."""

import copy
import io
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from verify.core import deadline
from verify.errors import InputError, located
from verify.formats.agreement import FLOAT32_TOLERANCE, check_agreement, sample_table, split_like
from verify.formats.live.objects import check_unaltered, class_in, plain_array, running
from verify.formats.onnx.reader import parse_onnx
from verify.networks.assembly import Scale, Step, assemble, leaky
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, Head, Operator, Softplus

Tensors = tuple[Any, ...]

_GIVE_EXAMPLE = "give it with an example of its input, as in verify.load((model, X[:1]))"
_WIDEST_TRIED = 1024
_LONGEST_SIDE_TRIED = 64
# An ONNX attribute, such as a slope, is a float32 even where the tensors are wider.
_EXPORT_TOLERANCES = {8: 1e-6, 4: FLOAT32_TOLERANCE}


def from_torch(model: Any, example: Any = None) -> Network:
    """`example` is a batch of inputs, or a tuple with one for each argument of `forward`."""
    registry = sys.modules.get("torch.nn.modules.module")
    if any(getattr(registry, f"_global_forward_{kind}", None) for kind in ("hooks", "pre_hooks")):
        raise InputError("PyTorch has a global forward hook, which may change what any module computes")
    if example is not None:
        return _through_onnx(model, example)
    try:
        network = _chain(model)
    except InputError:
        if not isinstance(model, getattr(registry, "Module", ())):
            raise
        return _through_onnx(model, None)
    if callable(model):
        torch = sys.modules["torch"]
        _compare(network, _copy(model, torch.float64), (torch.zeros(1, network.shape[0]).double(),))
    return network


def _copy(model: Any, precision: Any) -> Any:
    """PyTorch converts a model in place."""
    with running("PyTorch can't copy the model"):
        return copy.deepcopy(model).cpu().to(precision)


def _compare(network: Network, model: Any, example: Tensors, **allowance: float) -> None:
    columns, rows = sample_table(network)
    with running("PyTorch can't run the model on rows of numbers"):
        parts = split_like(columns, [each.shape[1:] for each in example])
        batch = (like.new_tensor(part) for like, part in zip(example, parts))
        check_agreement(network, rows, plain_array(_only(model(*batch))), "PyTorch", **allowance)


def _only(result: Any) -> Any:
    results = list(result.values()) if isinstance(result, dict) else result
    if isinstance(results, list | tuple) and len(results) != 1:
        raise InputError(f"the model gives {len(results)} results; wrap it in a module that gives one")
    return results[0] if isinstance(results, list | tuple) else results


def _through_onnx(model: Any, given: Any) -> Network:
    torch = sys.modules["torch"]
    for name, module in model.named_modules():
        with located(f"module {name} ({type(module).__name__})"):
            _check_settled(module)
    try:
        twin = _copy(model, torch.float64)
        example = _example(twin, given, torch.float64)
    except InputError:  # its `forward` may name float32
        twin = _copy(model, torch.float32)
        example = _example(twin, given, torch.float32)
    with running("PyTorch can't export the model to ONNX"):
        content = _exported(copy.deepcopy(twin).eval(), example)
        precision = _only(twin(*example)).element_size()
    with located("as PyTorch exports it"):
        network = parse_onnx(content)
    _compare(network, twin, example, tolerance=_EXPORT_TOLERANCES.get(precision, 0))
    return network


def _exported(model: Any, example: Tensors) -> bytes:
    """Tracing is quick, but follows one branch of an `if`. It warns then, and `torch.export` decides."""
    torch = sys.modules["torch"]
    with suppress(Exception), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", torch.jit.TracerWarning)
        torch.onnx.export(model, example, file := io.BytesIO(), dynamo=False, do_constant_folding=False)
        if not caught:
            return file.getvalue()
    program = torch.export.export(model, example)
    return torch.onnx.export(program, dynamo=True, verbose=False).model_proto.SerializeToString()


def _example(model: Any, given: Any, precision: Any) -> Tensors:
    """One row of input that the model takes."""
    torch = sys.modules["torch"]
    if given is None:
        return (torch.zeros(1, *_only_shape(model, precision), dtype=precision),)
    with running("PyTorch can't run the model on the example"):
        parts = given if isinstance(given, tuple) else (given,)
        rows = [(each if torch.is_tensor(each) else torch.tensor(np.array(each)))[:1].cpu() for each in parts]
        example = tuple(each.detach().to(precision) if each.is_floating_point() else each for each in rows)
        model(*(each.clone() for each in example))
    return example


def _only_shape(model: Any, precision: Any) -> tuple[int, ...]:
    """A module doesn't record the shape of its input, but few shapes fit its weights."""
    torch = sys.modules["torch"]

    def fits(shape: tuple[int, ...]) -> bool:
        deadline.check()
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            result = model(torch.zeros(2, *shape, dtype=precision))
            return not torch.is_tensor(result) or len(result) == 2
        return False

    widths = {getattr(each, "in_features", 1) for each in model.modules()} | {*range(1, _WIDEST_TRIED + 1)}
    shapes: list[tuple[int, ...]] = [(width,) for width in sorted(widths)]
    for first in islice((each for each in model.modules() if hasattr(each, "in_channels")), 1):
        sides = range(1, _LONGEST_SIDE_TRIED + 1)
        shapes += [(first.in_channels, *[side] * len(first.kernel_size)) for side in sides]
    fitting = list(filter(fits, shapes))
    if not fitting:
        raise InputError(f"the shape of the model's input can't be told from its weights; {_GIVE_EXAMPLE}")
    least = min(fitting, key=math.prod)
    for shape in [each for each in fitting if each != least][:8]:  # harmless if it only adds unused columns
        rows = torch.from_numpy(np.random.default_rng(0).uniform(0, 2, (8, math.prod(shape)))).to(precision)
        with running("PyTorch can't run the model on rows of numbers"):
            ours = _only(model(rows[:, : math.prod(least)].clone().reshape(-1, *least)))
            if len(shape) > 1 or not torch.equal(ours, _only(model(rows))):
                raise InputError(f"the model takes inputs of shape {least} or {shape}; {_GIVE_EXAMPLE}")
    return least


def _check_settled(module: Any) -> None:
    if module.training and any(word in class_in("torch.nn", module) for word in ("Dropout", "BatchNorm")):
        raise InputError("it is in training mode; call model.eval() first")


def _chain(model: Any) -> Network:
    modules = list(_modules(model, "the model"))
    sizes = (getattr(each, "in_features", getattr(each, "num_features", 0)) for _, each in modules)
    inputs = width = next(filter(None, sizes), 0)
    steps: list[Step] = []
    for place, module in modules:
        with located(place):
            step = _step(module, width)
        steps.append(step)
        width = step.shape[0] if isinstance(step, Layer) else width
    if not inputs:
        raise InputError("the model has no Linear layer")
    return assemble(steps, inputs)


def _modules(module: Any, place: str) -> Iterator[tuple[str, Any]]:
    place = f"{place} ({type(module).__name__})"
    if module._forward_hooks or module._forward_pre_hooks:
        raise InputError(f"{place} has a hook, which may change what it computes")
    check_unaltered(module, place)
    if class_in("torch.nn", module) == "Sequential":
        for index, child in enumerate(module):
            yield from _modules(child, f"module {index}")
    else:
        yield place, module


def _step(module: Any, width: int) -> Step:
    _check_settled(module)
    match name := class_in("torch.nn", module):
        case "Linear":
            return Layer.of(
                plain_array(module.weight), None if module.bias is None else plain_array(module.bias)
            )
        case "ReLU" | "Sigmoid" | "Tanh" | "Identity":
            return Operator.kind_named(name)()
        case "Softplus" if (
            module.beta == 1 and module.threshold >= 20
        ):  # from there on, it is z to within 3e-9
            return Softplus()
        case "LeakyReLU":
            return leaky(module.negative_slope)
        case "PReLU":
            return leaky(plain_array(module.weight))
        case "Flatten" if (module.start_dim, module.end_dim) == (1, -1):
            return LINEAR
        case "Softmax" | "LogSoftmax" if module.dim in (1, -1, None):
            return Head.SOFTMAX if name == "Softmax" else Head.LOG_SOFTMAX
        case "Dropout" | "AlphaDropout":
            return LINEAR
        case "BatchNorm1d" if module.running_mean is not None:
            gain = 1 if module.weight is None else plain_array(module.weight)
            shift = 0 if module.bias is None else plain_array(module.bias)
            mean, variance = plain_array(module.running_mean), plain_array(module.running_var)
            return Scale.batch_norm(width, gain, shift, mean, variance, module.eps)
    raise InputError("this module is not supported" if name else "only a plain Sequential can be read")
