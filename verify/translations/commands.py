"""Translate, then prove. The checker gets the two models, and nothing else of the translator's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from verify.checks.equivalence.commands import narrowing
from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.search.check import check_equivalent
from verify.checks.equivalence.search.rewriting import check_rewriting
from verify.core import files
from verify.core.command import BOX, READING, SAVE, TIMEOUT, WHERE, Argument, command, engine_option, option
from verify.core.graph import building
from verify.core.verdict import Json, Savable, Verdict
from verify.encoders.normal_form.layering import as_network
from verify.errors import located
from verify.exact import ZERO, Box, Number, Rational, as_typed, brief
from verify.formats.domains import BoxSource, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, rounding_notes
from verify.formats.models import Model, output_names
from verify.networks.network import Network
from verify.networks.operators import Mixed
from verify.networks.rounding import bound_text
from verify.translations.targets import FileType, convert, file_type
from verify.translations.terms import to_terms

_OUR_FAULT = 4


@dataclass(frozen=True, repr=False, eq=False)
class Translation(Verdict):
    """A verdict on a translation, with the translation itself."""

    model: Model | None = None
    """None unless the verdict is proved."""
    written: str | None = None
    """The name of its file."""
    error_bound: Rational = ZERO
    """How far rounding to ONNX's floats can move a score."""
    simplification: Verdict | None = None
    """The proof that the simplified network, which is what was translated, is close to the original."""

    @property
    def exit_status(self) -> int:
        return _OUR_FAULT if self.refuted else super().exit_status

    def findings(self) -> list[str]:
        if self.model is None:
            return []
        found = [f"{f'wrote {self.written}' if self.written else 'translation'}: {_summary(self.model)}"]
        if self.simplification is not None:
            found.append(f"simplification proved by {self.simplification.method}")
        return found

    def details(self) -> Json:
        if self.model is None:
            return {}
        found: Json = {"output": self.written, "exact": not self.error_bound and self.simplification is None}
        if self.error_bound:
            found["error_bound"] = bound_text(self.error_bound)
        if self.simplification is not None:
            found["simplification"] = self.simplification.to_json()
        return found


@command(
    "translate between networks, fuzzy formulas and terms, and prove the result",
    (
        option("model", "MODEL", "a network, .fuzzy or .term file"),
        option("-o --output", "FILE", "its ending picks .fuzzy, .term, .json or .onnx", required=True),
        Argument(
            "--logic",
            choices=["rpl-product", "rpl", "lpi", "lpi-constants"],
            help="of a .fuzzy file; default: rpl-product",
        ),
        option("--simplify", "E", "use short fractions and fewer weights, moving no output by more than E"),
        BOX,
        WHERE,
        engine_option("normal-form", "z3"),
        *READING,
        TIMEOUT,
        SAVE,
    ),
    group="translate",
    example="model.onnx -o model.fuzzy --box=-1:1",
)
def translate(
    model: ModelSource,
    output: files.FileName | None = None,
    *,
    logic: str = "rpl-product",
    to: str | None = None,
    box: BoxSource = None,
    where: str | None = None,
    simplify: Number | None = None,
    engine: str = "normal-form",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Translation:
    """Translate a model and prove the result equivalent on the domain. It is the verdict's `model`.

    `to` is "formula", "term" or "network". It defaults to what the name of `output` asks for, else to
    formulas of `logic`: "rpl-product", "rpl", "lpi" or "lpi-constants". Its content is proved, and
    the file is written only then. With `simplify`, a network first gets short fractions and fewer weights,
    and its outputs are proved to move by at most that much. `where` is a premise that narrows the domain.
    """
    form = None if output is None else file_type(output, to)
    epsilon = None if simplify is None else as_typed(simplify)

    def search() -> Translation:
        source = load(model, **reading)
        covered, coverage = resolve_domain(box, [source], reading, or_unit=True, narrow=narrowing(where))
        if output is not None:
            files.check_writable(output)
        job = _Job(covered, form.kind if form else to or "formula", logic, engine, output, form)
        context = {"box": covered, "coverage": coverage, "notes": rounding_notes(covered, source)}
        return Translation.decide(lambda: job.run(source, epsilon), None, **context)

    with building():
        verdict = Translation.decide(search, timeout)
    return replace(verdict, claim=_claim(verdict, epsilon))


class _Mistranslated(Exception):
    """Its argument is the refutation of one step."""


@dataclass(frozen=True)
class _Job:
    box: Box
    kind: str
    logic: str
    engine: str
    output: files.FileName | None
    form: FileType | None
    steps: list[tuple[str, Callable[[], Any]]] = field(default_factory=list)
    """From the source onwards, each step's kind of `Link`, and what builds its proof."""

    def run(self, source: Model, epsilon: Rational | None) -> Translation:
        try:
            return self._translate(source, epsilon)
        except _Mistranslated as wrong:
            [verdict] = wrong.args
            fault = "the translation is wrong; this is a fault in nesy-verify, and says nothing of your model"
            return Translation(
                verdict.status, verdict.method, reason=fault, counterexample=verdict.counterexample
            )

    def _translate(self, source: Model, epsilon: Rational | None) -> Translation:
        reached, closeness = (source, None) if epsilon is None else self._simplified(source, epsilon)
        named = self._named(reached)
        target, error = convert(named, self.box, self.kind, self.logic), ZERO
        if isinstance(target, Network):
            if self.form and self.form.holds_floats:
                reached, target, error = self._rounded(reached, target)
            target = replace(target, ranges=Box(self.box))
        if self.output is None or self.form is None:
            verdict = self._prove(reached, target)
        else:
            content = self.form.write(target)
            with located(self.output):
                verdict = self._prove(reached, target := self.form.read(content))
            files.write(self.output, content)
        renamed = [pair for pair in zip(output_names(named), output_names(target)) if pair[0] != pair[1]]
        return Translation(
            verdict.status,
            verdict.method,
            notes=tuple(
                f"the output {old} is called {new}, as an input has its name" for old, new in renamed
            ),
            certify=verdict.certify if len(self.steps) == 1 else partial(_chain, self.box, self.steps),
            model=target,
            written=None if self.output is None else str(self.output),
            error_bound=error,
            simplification=closeness,
        )

    def _named(self, model: Model) -> Model:
        """Where a binary classifier's labels can't be kept, `y0` would pass for the first class."""
        keeps_classes = self.kind == "network" and not (self.form and self.form.holds_floats)
        if keeps_classes or not isinstance(model, Network) or not model.classes or model.output_names:
            return model
        return replace(model, output_names=model.classes[1:])

    def _simplified(self, source: Model, epsilon: Rational) -> tuple[Network, Verdict]:
        from verify.translations.simplification import simplify

        network = as_network(source, self.box)
        if network is not source:
            self._prove(source, network)
        simpler, closeness = simplify(network, self.box, epsilon)
        self.steps.append(("close", closeness.evidence))
        return simpler, closeness

    def _rounded(self, reached: Model, exact: Network) -> tuple[Model, Network, Rational]:
        """The last model that is proved, the network in floats, and how far rounding moves a score."""
        from verify.formats.onnx.writer import rounded_to_floats
        from verify.translations.proof import Rounding

        # ONNX has one activation to a layer, and holds a slope only as float32.
        activations = [layer.activation for layer in exact.layers]
        if any(isinstance(each, Mixed) or each.leak != float(np.float32(each.leak)) for each in activations):
            exact = as_network(to_terms(exact, self.box), self.box)
        rounded, change = rounded_to_floats(exact)
        if not change:
            return reached, rounded, ZERO
        if exact is not reached:
            self._prove(reached, exact)
        rounding = Rounding(exact, rounded, self.box)
        self.steps.append(("rounding", partial(replace, rounding)))
        return rounded, rounded, rounding.drift

    def _prove(self, source: Model, target: Model) -> Verdict:
        is_way_there = isinstance(source, Network) and self.kind == "formula"
        check = check_equivalent if is_way_there else check_rewriting
        verdict = check(Equivalence(source, target, self.box), self.engine)
        if verdict.refuted:
            raise _Mistranslated(verdict)
        self.steps.append(("equal", verdict.evidence))
        return verdict


def _chain(box: Box, steps: list[tuple[str, Callable[[], Any]]]) -> Savable:
    from verify.translations.proof import Link, TranslationChain

    return TranslationChain.of(box, [Link(**{kind: proof()}) for kind, proof in steps])


def _claim(verdict: Translation, epsilon: Rational | None) -> str:
    rounding = f"rounding to floats moves no score by more than {bound_text(verdict.error_bound)}"
    if epsilon is not None:
        close = f"the simplified translation's outputs are within {brief(epsilon)} of the model's"
        return f"{close}, and {rounding}" if verdict.error_bound else close
    return rounding if verdict.error_bound else "the translation is equivalent to the model"


def _summary(model: Model) -> str:
    if isinstance(model, Network):
        return f"a {'-'.join(map(str, model.shape))} network"
    return f"formulas of the logic {model.logic}" if model.logic else "terms"
