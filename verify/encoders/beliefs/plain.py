"""Tolerance the plain way: the whole set of conditionals goes into Z3 anew for each world."""

from verify.beliefs.base import BeliefBase
from verify.beliefs.evaluate import World, truth_table
from verify.beliefs.proposition import any_of
from verify.encoders.beliefs.pseudo_boolean import find_world


class PlainBase:
    method = "Z-partition by Z3"

    def __init__(self, base: BeliefBase) -> None:
        self._conditionals = base.conditionals

    def tolerated(self, among: list[int]) -> dict[int, World]:
        kept = [self._conditionals[index].material for index in among]
        waiting = {index: self._conditionals[index].verified for index in among}
        found: dict[int, World] = {}
        while waiting and (world := find_world([*kept, any_of(waiting.values())])) is not None:
            values = truth_table(waiting.values(), [world])
            found |= {index: world for index, verified in waiting.items() if values[verified]}
            waiting = {index: verified for index, verified in waiting.items() if index not in found}
        return found

    def compatible(self, among: list[int]) -> bool:
        return find_world(self._conditionals[index].material for index in among) is not None

    def narrowed(self, stuck: list[int]) -> list[int]:
        return stuck
