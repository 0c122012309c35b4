"""Conditionals, worlds and reasons, short enough for people."""

import re
from collections.abc import Iterable, Sequence

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import World
from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.ranking import Finding, Ranking, Witness
from verify.core.text import counted
from verify.core.verdict import Json
from verify.formats.cl_writer import conditional_text, name_text

_WIDTH = 72


def shortened(text: str, width: int = _WIDTH) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def listing(items: Iterable[str], count: int) -> str:
    """As many of the `count` items as fit on a line."""
    shown: list[str] = []
    for item in map(shortened, items):
        if shown and sum(map(len, [*shown, item])) + 2 * len(shown) > _WIDTH:
            return f"{', '.join(shown)} and {count - len(shown):,} more"
        shown.append(item)
    return ", ".join(shown)


def brief_conditional(conditional: Conditional) -> str:
    """Long thresholds are left out."""
    return shortened(re.sub(r"\[[^\]\[]{40,}\]", "[…]", conditional_text(conditional)))


def conditionals_line(conditionals: Sequence[Conditional]) -> str:
    return listing(map(brief_conditional, conditionals), len(conditionals))


def world_line(base: BeliefBase, world: World) -> str:
    """Its true atoms."""
    return "{" + listing((name_text(name) for name in base.signature if name in world), len(world)) + "}"


def witness_line(base: BeliefBase, witness: Witness | None) -> str:
    if witness is None:
        return "rank ∞: no such world is possible"
    what = conditionals_line(_falsified(base, witness)) or "nothing"
    return f"rank {witness.rank}, as in {world_line(base, witness.world)}, which falsifies {what}"


def witness_json(base: BeliefBase, witness: Witness | None) -> Json:
    """An impossible formula has the rank null."""
    if witness is None:
        return {"rank": None}
    falsified = list(map(conditional_text, _falsified(base, witness)))
    return {"rank": witness.rank, "world": sorted(witness.world), "falsifies": falsified}


def _falsified(base: BeliefBase, witness: Witness) -> list[Conditional]:
    return [base.conditionals[index] for layer in reversed(witness.falsified) for index in sorted(layer)]


def weakness_notes(ranking: Ranking) -> tuple[str, ...]:
    strict = conditionals_line([ranking.encoded.base.conditionals[i] for i in ranking.partition.infinite])
    note = f"the base is only weakly consistent: a world is impossible if it falsifies any of {strict}"
    return (note,) if strict else ()


def reason_lines(base: BeliefBase, system: System, finding: Finding) -> list[str]:
    grounds, verifying, falsifying = finding
    if grounds.system is System.P and grounds.inferred:
        used = conditionals_line([base.conditionals[index] for index in grounds.used])
        return [f"its opposite is inconsistent with {used}" if used else "no world falsifies it"]
    if grounds.system is System.P:
        order = shortened(" < ".join(world_line(base, world) for world in grounds.worlds), 3 * _WIDTH)
        return [f"the base allows this order of worlds, which rejects it: {order}"]
    if grounds.system is System.C and grounds.inferred:
        used = conditionals_line([base.conditionals[index] for index in grounds.used])
        return [f"all impacts that accept these conditionals accept it: {used}"]
    if grounds.system is System.C:
        impacts = listing(map(str, grounds.impacts), len(grounds.impacts))
        return [
            f"these impacts, in the base's order, accept the base: {impacts}",
            f"then no verifying world ranks below the falsifying {world_line(base, grounds.worlds[-1])}",
        ]
    lines = [f"verified:  {witness_line(base, verifying)}", f"falsified: {witness_line(base, falsifying)}"]
    if grounds.system is not System.Z and verifying and falsifying and verifying.rank == falsifying.rank:
        lines.append(_tie_break(finding))
    if grounds.system is not system:
        lines.append("so System W doesn't infer it, and c-inference infers no more than System W")
    return lines


def _tie_break(finding: Finding) -> str:
    grounds, verifying, falsifying = finding
    assert verifying and falsifying
    if grounds.system is System.W and grounds.inferred:
        return f"{counted(len(grounds.worlds), 'verifying world')} can beat every falsifying one"
    if grounds.system is System.W:
        return "no verifying world beats that falsifying one by a proper subset"
    for layer in reversed(range(verifying.rank)):
        counts = len(verifying.falsified[layer]), len(falsifying.falsified[layer])
        if counts[0] != counts[1]:
            return f"layer {layer} decides: at best they falsify {counts[0]} and {counts[1]} there"
    return "at best they falsify equally many conditionals in every layer"
