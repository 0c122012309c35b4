"""What all evidence has in common, and the file that holds one piece of it."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from operator import methodcaller
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from verify.core import files
from verify.core.graph import building
from verify.core.stored import Key, from_content, to_content
from verify.core.verdict import Json, Result
from verify.errors import InputError, Rejected

if TYPE_CHECKING:
    from verify.exact import Box

Stated = dict[str, str | list[str]]
"""The parts of a claim by their labels, such as "rule" and "domain"."""
StoredObligations = Annotated[list[str] | None, Key("obligations", methodcaller("obligations"))]
"""A copy for other solvers. Replay derives its own, and only compares."""

FORMAT = "nesy-verify-evidence"
VERSION = 1

# Only the module that defines a file's kind is imported to read it. A new kind is named for that module:
# "prover.network" would be in `checks/prover/proof/network.py`. These were named before that rule.
_MODULES = {
    "belief": "checks.reasoning.proof.answers",
    "extraction.disagreement": "checks.soundness.proof.audit.disagreement",
    "extraction": "checks.soundness.proof.audit.certificate",
    "fuzzy.network": "checks.prover.proof.network",
    "fuzzy": "checks.prover.proof.proofs",
    "property": "checks.properties.proof.reachability",
    "query.counterexample": "checks.properties.proof.witness",
    "query": "checks.properties.proof.certificate",
    "soundness.counterexample": "checks.soundness.proof.witness",
    "soundness.rows": "checks.soundness.proof.certificate",
    "translation": "translations.proof",
}
_KINDS: dict[str, type["Evidence"]] = {}


class Evidence(Result, ABC):
    """A counterexample or certificate, together with the models and the claim that it is about.

    Each kind is a dataclass, and its typed fields are the file's content: see `formats.stored`.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def to_json(self) -> Json:
        return to_content(type(self), self)

    @classmethod
    def from_json(cls, content: Json) -> Self:
        with rejecting_malformed():
            return from_content(cls, content)

    @abstractmethod
    def stated(self) -> Stated:
        """The claim as it was parsed, and its domain."""

    @abstractmethod
    def subjects(self) -> Sequence[Any]:
        """The models or belief bases that the claim is about."""

    def check_own(self) -> None:
        """Raise `Rejected` if the claim is also about something that the subjects don't determine."""
        return

    @property
    def is_ordered(self) -> bool:
        """Whether the claim would be another with its models swapped."""
        return False

    @property
    def compares_classes(self) -> bool:
        """Whether the order of each model's own outputs matters, as it decides ties."""
        return False

    def rewritten_on(self, number: int) -> "Box | None":
        """Where a network among the subjects must equal formulas to stand for them. None if it can't.

        A box without sides leaves that to the formulas' own ranges.
        """
        return None

    def is_vacuous(self) -> bool | None:
        """Whether this, having passed `check`, proves something of no input at all. None if that is open."""
        return False

    @abstractmethod
    def check(self) -> str:
        """Re-check the evidence from scratch and say what it shows, or raise `Rejected`."""

    def summary(self) -> Json:
        """The `counterexample` key of a verdict's JSON: the witness without the models."""
        return {}

    def lines(self) -> list[str]:
        return [self.kind]

    def save(self, path: files.FileName) -> None:
        files.write(path, self.file_text())

    @building()
    def file_text(self) -> str:
        body = _canonical(self.to_json())
        header = {"format": FORMAT, "version": VERSION, "kind": self.kind, "sha256": _checksum(body)}
        return f'{json.dumps(header, separators=(",", ":"))[:-1]},"content":{body}}}\n'


def _canonical(content: Json) -> str:
    return json.dumps(content, sort_keys=True, separators=(",", ":"))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def digest(content: Json) -> str:
    """Tells an edited file from the saved one, even if the edit leaves valid evidence of something else."""
    return _checksum(_canonical(content))


@building()
def load_evidence(path: files.FileName) -> Evidence:
    """Raises `InputError` if this is no evidence file, and `Rejected` if it is one that has been changed."""
    try:
        document = json.loads(text := files.read_text(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: not a saved counterexample or certificate; --save writes those")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path}: has format version {document.get('version')}; this release reads {VERSION}"
        )
    kind = str(document.get("kind"))
    topic, _, name = kind.partition(".")
    module = _MODULES.get(kind) or _MODULES.get(topic) or f"checks.{topic}.proof.{name}"
    if re.fullmatch(r"[a-z_]+\.[a-z_]+", kind):
        with suppress(ModuleNotFoundError):
            import_module(f"verify.{module}")
    if kind not in _KINDS:
        raise InputError(f"{path}: holds an unknown kind of evidence, {kind[:80]!r}")
    with rejecting_malformed():
        is_as_saved = _checksum(text.partition('"content":')[2][:-2]) == document.get("sha256")
        is_intact = is_as_saved or digest(document.get("content", {})) == document.get("sha256")
    require(is_intact, "the file was changed after it was saved: its checksum doesn't match")
    return _KINDS[kind].from_json(document.get("content", {}))


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Rejected(fault)


@contextmanager
def rejecting_malformed() -> Iterator[None]:
    """Parts that don't fit together are the evidence's fault, and neither the user's nor ours."""
    try:
        yield
    except (ValueError, LookupError, ArithmeticError, RecursionError) as fault:
        cause = str(fault) if isinstance(fault, ValueError) else repr(fault)
        raise Rejected(f"the evidence is malformed: {cause}") from None
