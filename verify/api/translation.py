"""Translate, then prove. The checker gets the two models, and nothing else of the translator's."""

from dataclasses import dataclass, replace

import numpy as np

from verify.api.boxes import BoxSource, resolve_box
from verify.api.loading import ModelSource, Names, load, rounding_notes
from verify.checks.equivalence.check import check_equivalent, spot_check
from verify.checks.equivalence.rounding import rounding_error
from verify.encoders.layering import as_network
from verify.errors import located
from verify.evidence.equivalence.question import Question
from verify.exact import ZERO, Box, Number, Rational, as_typed, brief
from verify.formats import files
from verify.formats.models import Model
from verify.graph import building
from verify.networks.network import Network
from verify.networks.rounding import bound_text
from verify.translations.targets import FileType, convert, file_type
from verify.translations.terms import to_terms
from verify.verdict import Json, Verdict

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


@files.protecting_inputs()
def translate(
    model: ModelSource,
    output: files.FileName | None = None,
    *,
    logic: str = "rpl-product",
    to: str | None = None,
    box: BoxSource = None,
    simplify: Number | None = None,
    engine: str = "normal-form",
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> Translation:
    """Translate a model and prove the result equivalent on the box. The result is the verdict's `model`.

    `to` is "formula", "term" or "network". It defaults to what the name of `output` asks for, else to
    formulas of `logic`: "rpl-product", "rpl", "lpi" or "lpi-constants". Its content is proved, and
    the file is written only then. With `simplify`, a network first gets short fractions and fewer weights,
    and its outputs are proved to move by at most that much.
    """
    form = None if output is None else file_type(output, to)
    epsilon = None if simplify is None else as_typed(simplify)

    def search() -> Translation:
        source = load(model, head=head, names=names, activation=activation)
        covered = resolve_box(box, source, or_unit=True)
        if output is not None:
            files.check_writable(output)
        job = _Job(covered, form.kind if form else to or "formula", logic, engine, output, form)
        notes = rounding_notes(covered, source)
        return Translation.decide(lambda: job.run(source, epsilon), None, box=covered, notes=notes)

    with building():
        verdict = Translation.decide(search, timeout)
    return replace(verdict, claim=_claim(verdict, epsilon))


@dataclass(frozen=True)
class _Job:
    box: Box
    kind: str
    logic: str
    engine: str
    output: files.FileName | None
    form: FileType | None

    def run(self, source: Model, epsilon: Rational | None) -> Translation:
        if epsilon is None:
            return self._translate(source)
        from verify.api.simplification import simplify

        simpler, closeness = simplify(as_network(source, self.box), self.box, epsilon)
        return replace(self._translate(simpler), simplification=closeness, certify=closeness.certify)

    def _translate(self, source: Model) -> Translation:
        target = convert(source, self.box, self.kind, self.logic)
        if self.output is None or self.form is None:
            return self._proved(source, target)
        error = ZERO
        if self.form.holds_floats:
            exact, target, error = self._rounded(as_network(target, self.box))
            if error and (verdict := self._proved(source, exact)).refuted:
                return verdict
        content = self.form.write(target)
        with located(self.output):
            verdict = self._proved(target if error else source, self.form.read(content))
        if verdict.refuted:
            return verdict
        files.write(self.output, content)
        certify = None if error else verdict.certify
        return replace(verdict, written=str(self.output), error_bound=error, certify=certify)

    def _rounded(self, exact: Network) -> tuple[Network, Network, Rational]:
        """An exact network, the same in floats, and how far apart their scores can be."""
        from verify.formats.onnx.writer import rounded_to_floats

        if any(layer.slope != float(np.float32(layer.slope)) for layer in exact.layers):
            exact = as_network(to_terms(exact, self.box), self.box)  # ONNX holds a slope only as float32
        rounded, change = rounded_to_floats(exact)
        return exact, rounded, rounding_error(exact, rounded, self.box) if change else ZERO

    def _proved(self, source: Model, target: Model) -> Translation:
        question = Question(source, target, self.box)
        # The way back reads the checker's own normal form, so the plain evaluators get a say as well.
        is_read_back = self.kind == "term" or not isinstance(source, Network)
        verdict = spot_check(question) if is_read_back else None
        if verdict is None:
            verdict = check_equivalent(question, self.engine)
        if verdict.refuted:
            fault = "the translation is wrong; this is a fault in nesy-verify, and says nothing of your model"
            return Translation(
                verdict.status, verdict.method, reason=fault, counterexample=verdict.counterexample
            )
        return Translation(verdict.status, verdict.method, certify=verdict.certify, model=target)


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
