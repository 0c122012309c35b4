"""What all evidence has in common, and the file that holds one piece of it."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Self

from verify.errors import InputError, Rejected
from verify.formats import files
from verify.formats.stored import from_content, to_content
from verify.verdict import Json, Result

if TYPE_CHECKING:
    from verify.beliefs.base import BeliefBase
    from verify.formats.models import Model

    Subject = Model | BeliefBase

Stated = dict[str, str | list[str]]
"""The parts of a claim by their labels, such as "rule" and "domain"."""

FORMAT = "nesy-verify-evidence"
VERSION = 1

# A kind is "topic.name". Only the module of a file's topic is imported to read it.
_TOPICS = {
    "belief": "verify.evidence.beliefs",
    "equivalence": "verify.evidence.equivalence",
    "extraction": "verify.evidence.extraction",
    "fuzzy": "verify.evidence.fuzzy",
    "property": "verify.evidence.properties",
    "query": "verify.evidence.queries",
    "soundness": "verify.evidence.soundness",
    "translation": "verify.evidence.translation",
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
        try:
            return from_content(cls, content)
        except ValueError as fault:
            raise Rejected(f"the evidence is malformed: {fault}") from None

    def stated(self) -> Stated:
        """The claim as it was parsed, and its domain."""
        return {}

    def subjects(self) -> "Sequence[Subject]":
        """The models that the claim is about."""
        return ()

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

    def file_text(self) -> str:
        content = self.to_json()
        header = {"format": FORMAT, "version": VERSION, "kind": self.kind, "sha256": digest(content)}
        return json.dumps(header | {"content": content}, separators=(",", ":")) + "\n"


def digest(content: Json) -> str:
    """Tells an edited file from the saved one, even if the edit leaves valid evidence of something else."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def load_evidence(path: files.FileName) -> Evidence:
    """Raises `InputError` if this is no evidence file, and `Rejected` if it is one that has been changed."""
    try:
        document = json.loads(files.read_text(path))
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
    if module := _TOPICS.get(kind.partition(".")[0]):
        import_module(module)
    if kind not in _KINDS:
        raise InputError(f"{path}: holds an unknown kind of evidence, {kind[:80]!r}")
    if digest(document.get("content", {})) != document.get("sha256"):
        raise Rejected("the file was changed after it was saved: its checksum doesn't match")
    return _KINDS[kind].from_json(document.get("content", {}))


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Rejected(fault)
