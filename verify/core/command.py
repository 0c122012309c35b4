"""How a command is declared, beside its function, and the options that several share.

An argument's `dest` is the function's parameter. Help, options and the API reference come from here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from verify.core import files
from verify.core.problem import Posed, V
from verify.core.settings import standard_arithmetic
from verify.errors import unknown_name

P = ParamSpec("P")
R = TypeVar("R")

GROUPS = {
    "model": "Look at a model",
    "ask": "Ask a model",
    "translate": "Translate and compare",
    "fuzzy": "Fuzzy logic",
    "beliefs": "Belief bases",
    "evidence": "Evidence and experiments",
}


class Argument:
    """As for argparse's `add_argument`. One that only concerns `deciding` is no option of `encode`."""

    def __init__(self, *flags: str, deciding: bool = False, **options: Any) -> None:
        self.flags, self.deciding, self.options = flags, deciding, options


def option(flag: str, metavar: str, help: str, **options: Any) -> Argument:
    return Argument(*flag.split(), metavar=metavar, help=help, **options)


def switch(flag: str, help: str, **options: Any) -> Argument:
    return Argument(flag, action="store_true", default=None, help=help, **options)


def tau_option(*, required: bool = True) -> Argument:
    meaning = "the tolerance, in [0, 0.5): a neuron is active from 1 - T and inactive up to T"
    return option("--tau", "T", meaning, required=required)


def engine_option(default: str, *others: str) -> Argument:
    return Argument("--engine", choices=[default, *others], help=f"default: {default}")


NETWORK, ROWS = Argument("network", metavar="NET"), Argument("rows", metavar="ROWS.csv")
TIMEOUT = option("--timeout", "SECONDS", "then give up, as unknown", type=float, deciding=True)
SAVE = option("--save", "FILE", "save the counterexample or certificate as JSON", deciding=True)
HEAD = Argument("--head", choices=["sigmoid", "softmax"], help="for a network that ends in logits")
READING = (
    HEAD,
    option("--data", "ROWS.csv", "your table: feature names, their types and ranges, and rows to count"),
    option("--domain", "FILE.json", "feature names, types and ranges; `info --save-domain` writes one"),
    option("--names", "ROWS.csv", "feature names, and the rows to cover"),
    option("--ignore", "A,B", "the columns of a CSV file that are not features"),
    option("--activation", "NAME", "of the hidden layers in safetensors or .npz"),
)
"""What a model's file may leave unsaid."""
MODEL = (
    option("model", "MODEL", "a network, a .fuzzy file or a .term file"),
    *READING,
    switch("--raw-units", "apply a .nnet file's normalisation"),
)
BOX = option(
    "--box",
    "LO:HI",
    "the inputs to cover: one range for all (--box=-1:1), one each (0:1,2:5), or a CSV file of rows",
)
WHERE = option("--where", "TEXT", "a premise in the language of rules, which narrows the domain")


class Declaration(NamedTuple):
    name: str
    job: str
    example: str
    arguments: tuple[Argument, ...]
    pose: Callable[..., Posed[Any, Any]] | None


def declaration_of(function: object) -> Declaration | None:
    return getattr(function, "declaration", None)


@dataclass(frozen=True)
class command:
    """Declares a function as a command. `--help` reads `job`, `group`, `example` and `name` as literals."""

    job: str
    arguments: tuple[Argument, ...] = ()
    group: str = ""
    example: str = ""
    name: str = ""

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        return self._declared(function, function, self.arguments, None)

    def deciding(self, kind: type[V]) -> Callable[[Callable[P, Posed[Any, V]]], Callable[P, V]]:
        """For a check, whose function poses the problem. Calling it then decides that, within `timeout`."""

        def declare(pose: Callable[P, Posed[Any, V]]) -> Callable[P, V]:
            def decide(*given: Any, **options: Any) -> V:
                return kind.decide(lambda: pose(*given, **options).decide(kind), options.get("timeout"))

            return self._declared(pose, decide, (*self.arguments, TIMEOUT, SAVE), pose)

        return declare

    def _declared(
        self,
        source: Callable[..., Any],
        body: Callable[..., R],
        arguments: tuple[Argument, ...],
        pose: Callable[..., Posed[Any, Any]] | None,
    ) -> Callable[..., R]:
        engines = next((each.options.get("choices") for each in arguments if "--engine" in each.flags), None)

        @wraps(source)
        def run(*given: Any, **options: Any) -> R:
            if engines and options.get("engine", engines[0]) not in engines:
                raise unknown_name("engine", options["engine"], engines)
            with standard_arithmetic(), files.protecting_inputs():
                return body(*given, **options)

        name = self.name or source.__name__
        vars(run)["declaration"] = Declaration(name, self.job, self.example, arguments, pose)
        return run
