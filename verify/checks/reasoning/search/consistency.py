"""Is a belief base consistent? Its Z-partition says, and if not, a minimal core shows why."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.partition import partition
from verify.checks.reasoning.proof.consistency import InconsistentCore, ToleranceWitnesses
from verify.checks.reasoning.search.wording import brief_conditional, conditionals_line
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Json, Status, Verdict
from verify.encoders.beliefs.tolerance import EncodedBase, Engine
from verify.errors import unknown_name
from verify.formats.cl_writer import conditional_text

_SHOWN = 12


@dataclass(frozen=True, repr=False, eq=False)
class Consistency(Verdict):
    """Proved if the base is (strongly) consistent."""

    partition: list[list[Conditional]] = field(default_factory=list)
    """The finite layers, the most general first."""
    infinite: list[Conditional] = field(default_factory=list)
    """The conditionals that never become tolerated."""
    core: list[Conditional] = field(default_factory=list)
    """An inconsistent subset, all of whose proper subsets are consistent."""
    weakly_consistent: bool | None = None
    """Whether some world falsifies nothing."""

    def findings(self) -> list[str]:
        if self.refuted:
            lines = [f"a minimal core of {counted(len(self.core), 'conditional')} tolerates none of its own:"]
            lines += [f"  {brief_conditional(each)}" for each in self.core[:_SHOWN]]
            lines += [f"  and {len(self.core) - _SHOWN:,} more"] * (len(self.core) > _SHOWN)
            if not self.weakly_consistent:
                return [*lines, "it is not even weakly consistent: every world falsifies a conditional"]
            return [*lines, f"it is weakly consistent, with {len(self.infinite):,} in the infinite layer"]
        lines = [
            f"layer {number}, {counted(len(layer), 'conditional')}: {conditionals_line(layer)}"
            for number, layer in enumerate(self.partition[:_SHOWN])
        ]
        return lines + [f"and more, {len(self.partition):,} layers in all"] * (len(self.partition) > _SHOWN)

    def details(self) -> Json:
        if self.unknown:
            return {}
        return {
            "partition": [list(map(conditional_text, layer)) for layer in self.partition],
            "infinite": list(map(conditional_text, self.infinite)),
            "core": list(map(conditional_text, self.core)),
            "weakly_consistent": self.weakly_consistent,
        }


def check_consistency(base: BeliefBase, engine: str = "sat") -> Consistency:
    judge = _engine(base, engine)
    found = partition(range(len(base.conditionals)), judge.tolerated)
    verdict: Callable[..., Consistency] = partial(
        Consistency,
        method=judge.method if base.conditionals else "the base is empty, so no solver was called",
        claim="the belief base is consistent",
        partition=[[base.conditionals[index] for index in layer] for layer in found.layers],
        infinite=[base.conditionals[index] for index in found.infinite],
    )
    if not found.infinite:
        return verdict(
            Status.PROVED, weakly_consistent=True, certify=partial(ToleranceWitnesses, base, found)
        )
    evidence = InconsistentCore(base, _minimal_core(judge, found.infinite))
    evidence.check()
    return verdict(
        Status.REFUTED,
        weakly_consistent=bool(found.layers) or judge.compatible(found.infinite),
        core=[base.conditionals[index] for index in evidence.core],
        counterexample=evidence,
    )


def _engine(base: BeliefBase, name: str) -> Engine:
    if name == "sat":
        return EncodedBase(base)
    if name != "z3":
        raise unknown_name("engine", name, ["sat", "z3"])
    from verify.encoders.beliefs.plain import PlainBase

    return PlainBase(base)


def _minimal_core(judge: Engine, infinite: list[int]) -> tuple[int, ...]:
    """Drop each conditional in turn, and go on with whatever of the rest still tolerates none of its own."""
    core = judge.narrowed(infinite)
    for index in list(core):
        if index in core:
            deadline.check(f"an inconsistent core of {len(core):,} conditionals that may not be minimal")
            with deadline.listening(None):
                stuck = partition(set(core) - {index}, judge.tolerated).infinite
            core = judge.narrowed(stuck) if stuck else core
    return tuple(core)
