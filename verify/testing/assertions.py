"""Assertions on verdicts. Unknown fails, and a counterexample is saved unasked."""

import os
import re
import shlex
import subprocess
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import verify
from verify.core import deadline, files
from verify.core.verdict import Status, Verdict
from verify.errors import InputError
from verify.experiments.catalogue import find_claim
from verify.experiments.claim import Claim, is_vacuous
from verify.experiments.families import Family, Shape, find_family, parse_shape, shape_text, weight_count
from verify.experiments.shrink import network_file, shrink
from verify.formats.domains import resolve_box
from verify.formats.loading import load_network
from verify.networks.network import Network
from verify.testing import ledger

__all__ = ["Claim", "assert_claim", "assert_proved", "assert_refuted", "assert_translator"]
__tracebackhide__ = True

Shapes = str | Sequence[str | Sequence[int]]
SMALL_SHAPES = "2-3-1,3-4-2,3-4-3-2"


class _Incomparable(InputError):
    """A translator's result can't be compared with the network on the whole box."""


def assert_proved(verdict: Verdict, *, allow_vacuous: bool = False) -> None:
    """Fail unless the verdict is a proof, and one that says something."""
    _expect(verdict, Status.PROVED)
    if is_vacuous(verdict) and not allow_vacuous:
        _fail("the proof is vacuous; pass allow_vacuous=True to accept that", verdict)


def assert_refuted(verdict: Verdict) -> None:
    """Fail unless the verdict is a refutation."""
    _expect(verdict, Status.REFUTED)


def assert_translator(
    translator: Callable[[Network], Any],
    shapes: Shapes = SMALL_SHAPES,
    count: int = 10,
    *,
    family: str | Family = "relu",
    **options: Any,
) -> None:
    """Prove that `translator` turns the networks of a family into equivalent models.

    It returns anything that `verify.equiv` takes, such as a file's path. `options` go to `verify.equiv`.
    The proof covers `box`, or else the network's ranges, whatever ranges the result declares.
    """
    name = getattr(translator, "__name__", "translator")

    def check(network: Network, *, box: Any = None, **options: Any) -> Verdict:
        network = replace(network, ranges=resolve_box(box, network))
        translated = translator(network)
        try:
            return verify.equiv(network, translated, box=network.ranges, **options)
        except InputError as error:
            raise _Incomparable(
                f"{name}'s result can't be compared with {network} on its box: {error}"
            ) from None

    try:
        assert_claim(Claim(name, check), shapes, count, family=family, **options)
    except _Incomparable as error:
        raise AssertionError(str(error)) from None


def assert_claim(
    claim: str | Claim,
    shapes: Shapes = SMALL_SHAPES,
    count: int = 10,
    *,
    family: str | Family | None = None,
    timeout: float = 60,
    **options: Any,
) -> None:
    """Check a claim on `count` seeded networks of each shape, within `timeout` seconds each.

    Fails on an unknown verdict, on any but the expected one, and if most proofs are vacuous.
    `claim` is a name that `sweep` takes, or your own `Claim`. `options` go to its check.
    `family` is a name that `sweep` takes, or a function, in place of the claim's own.
    """
    claim = find_claim(claim) if isinstance(claim, str) else claim
    test, options = _running_test(), claim.defaults | options
    check = partial(claim.decide, **options)
    proofs = []
    for shape, seed in _instances(test, shapes, count):
        network = load_network(find_family(family or claim.family)(shape, seed))
        with deadline.limit(timeout):
            verdict = check(network)
        _record(
            claim.name,
            str(options.get("engine", "default")),
            verdict,
            claim.expected,
            shape,
            claim.if_refuted,
        )
        if verdict.unknown or claim.expected not in (None, verdict.status):
            problem = f"{claim.name} is {verdict.status} on the {shape_text(shape)} network of seed {seed}"
            if verdict.refuted:
                network, verdict = shrink(network, verdict, check)
                problem += f", here shrunk to {shape_text(network.shape)}"
            narrowing = f" --verify-sizes={shape_text(shape)} --verify-seed={seed} --verify-count=1"
            _fail(problem, verdict, narrowing, network)
        if verdict.proved:
            proofs.append(is_vacuous(verdict))
    if sum(proofs) > len(proofs) / 2:
        raise AssertionError(f"{sum(proofs)} of the {len(proofs)} proofs of {claim.name} are vacuous")


def _instances(test: ledger.RunningTest, shapes: Shapes, count: int) -> list[tuple[Shape, int]]:
    shapes = test.sizes or shapes
    count = count if test.networks_per_shape is None else test.networks_per_shape
    listed = shapes.split(",") if isinstance(shapes, str) else shapes
    if count < 1 or not listed:
        raise InputError("a claim needs at least one shape and a count of at least 1")
    return [(parse_shape(shape), seed) for shape in listed for seed in range(test.seed, test.seed + count)]


def _running_test() -> ledger.RunningTest:
    return ledger.running.get() or ledger.RunningTest([])


def _expect(verdict: Verdict, status: Status) -> None:
    _record(_running_test().node.rpartition("::")[2].partition("[")[0], verdict.method, verdict, status)
    if verdict.status is not status:
        _fail(f"expected {status}, but the verdict is {verdict.status}", verdict)


def _record(
    claim: str,
    engine: str,
    verdict: Verdict,
    expected: Status | None,
    shape: Shape = (),
    if_refuted: str = "",
) -> None:
    _running_test().entries.append(
        {
            "claim": claim,
            "engine": engine,
            "size": shape_text(shape) or "-",
            "weights": weight_count(shape),
            "expected": str(expected or "either"),
            "shows": if_refuted if verdict.refuted else "",
            "outcome": "vacuous" if is_vacuous(verdict) else str(verdict.status),
            "seconds": verdict.seconds,
        }
    )


def _fail(problem: str, verdict: Verdict, narrowing: str = "", network: Network | None = None) -> NoReturn:
    test, lines = _running_test(), [problem, *verdict.lines()]
    if verdict.counterexample is not None:
        # The checksum keeps apart tests whose names differ only in punctuation or folder.
        name = re.sub(r"\W+", "-", test.node.rpartition("/")[2], flags=re.ASCII).strip("-")[:80]
        path = (
            test.folder / f"{name or 'counterexample'}-{zlib.crc32((test.node + problem).encode()):08x}.json"
        )
        test.folder.mkdir(parents=True, exist_ok=True)
        verdict.save(path)
        lines += [f"saved:     {path}", f"replay:    nesy-verify replay {_quoted(str(path))}"]
        if network:
            ending, content = network_file(network, test.network_format)
            (path := test.folder / "networks" / f"{path.stem}{ending}").parent.mkdir(exist_ok=True)
            files.write(path, content)
            lines.append(f"network:   {path}")
    if test.node:
        lines.append(f"reproduce: pytest {_quoted(test.node)}{narrowing}")
    raise AssertionError("\n".join(lines))


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
