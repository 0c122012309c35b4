"""The operator table. One class says all there is about an activation, and no other code names one."""

from verify.networks.operators.base import Lines, Operator
from verify.networks.operators.gated import Elu, Gelu, GeluTanh, Silu
from verify.networks.operators.heads import Head
from verify.networks.operators.huber import HUBER
from verify.networks.operators.kinked import LINEAR, RELU, Kinked, LeakyRelu
from verify.networks.operators.mixed import Mixed, MixedCurves, side_by_side
from verify.networks.operators.smooth import SIGMOID, TANH, SCurve, Smooth, Softplus

__all__ = [
    "HUBER",
    "LINEAR",
    "RELU",
    "SIGMOID",
    "TANH",
    "Elu",
    "Gelu",
    "GeluTanh",
    "Head",
    "Kinked",
    "LeakyRelu",
    "Lines",
    "Mixed",
    "MixedCurves",
    "Operator",
    "SCurve",
    "Silu",
    "Smooth",
    "Softplus",
    "side_by_side",
]
