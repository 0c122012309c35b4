"""What a sweep records of a job beside its verdict: sizes, and how much the rules decide."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from verify.checks.soundness.commands.classify import classify
from verify.checks.soundness.search.verdict import Soundness
from verify.core import deadline
from verify.core.verdict import Verdict
from verify.errors import InputError, Undecided
from verify.extraction.commands import extract
from verify.extraction.logistic import covered_box
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.sizes import sizes
from verify.networks.network import Network

MEASURES = ("size", "symbols", "decided")
_SAMPLES, _SECONDS = 256, 5


def measures(
    network: Network, verdict: Verdict, options: Mapping[str, Any], rows: Any = None
) -> dict[str, Any]:
    """Those that apply, and can be had in the time. `rows` are the user's, if there are any."""
    found: dict[str, Any] = {}
    with suppress(InputError, Undecided), deadline.limit(_SECONDS):
        if isinstance(model := getattr(verdict, "model", None), SymbolicModel):
            nodes, symbols = sizes([output.body for output in model.outputs])
            found |= {"size": nodes, "symbols": str(symbols)}
        elif "tau" in options:
            base = {key: options[key] for key in ("tau", "kind") if key in options}
            found["size"] = len(extract(network, **base).base.conditionals)
            if (
                isinstance(verdict, Soundness)
                and options.get("system", "z") == "z"
                and "beliefs" not in options
            ):
                classified = classify(network, _sample(network) if rows is None else rows, **base)
                is_cautious = getattr(verdict.problem, "classifier", "") == "cautious"
                if (states := classified.cautious if is_cautious else classified.z) is not None:
                    found["decided"] = round(float((states.any(axis=1) & ~classified.outside).mean()), 4)
    return found


def _sample(network: Network) -> Any:
    lows, highs = np.array(covered_box(network), dtype=float).T
    return np.random.default_rng(0).uniform(lows, highs, (_SAMPLES, len(lows)))
