"""Belief bases and acceptance as complete sets of clauses, for a SAT solver of the user's own."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import chain

from pysat.formula import IDPool

from verify.beliefs.base import BeliefBase
from verify.beliefs.partition import partition
from verify.beliefs.proposition import Proposition, atom
from verify.beliefs.threshold import whole_numbers
from verify.core import deadline
from verify.core.graph import building
from verify.core.settings import standard_arithmetic
from verify.encoders.beliefs.clauses import Clauses
from verify.encoders.beliefs.tolerance import EncodedBase
from verify.errors import InputError
from verify.formats.belief_sources import BaseSource, QuerySource, load_base, load_queries
from verify.solvers.cnf import Clause, Cnf
from verify.solvers.threshold_clauses import AtLeast, add_adders, add_diagram

_NARROW = 6
"""Up to this many arguments, a threshold becomes a decision diagram, and beyond that adders."""
_MOST_CLAUSES = 10_000_000


@dataclass(frozen=True, eq=False)
class CnfEncoding:
    clauses: list[Clause]
    pool: IDPool
    """`pool.id(name)` is an atom's variable, and a new object gets a variable that no clause has."""
    meaning: str

    def dimacs(self) -> str:
        """The first line says what `sat` means, and the next ones name the atoms' variables."""
        names = (f"c {number} {_printable(name)}" for number, name in self.pool.id2obj.items())
        header = [f"c {self.meaning}", *names, f"p cnf {self.pool.top} {len(self.clauses)}"]
        return "\n".join([*header, *(" ".join(map(str, [*clause, 0])) for clause in self.clauses), ""])


@standard_arithmetic()
def base_to_cnf(base: BaseSource, *, base_name: str | None = None) -> CnfEncoding:
    """Its models are the worlds that falsify no conditional, which are those of rank 0."""
    loaded = load_base(base, base_name)
    meaning = "sat: some world falsifies no conditional; unsat: the base is not even weakly consistent"
    return _of_one_world(loaded, [each.material for each in loaded.conditionals], meaning)


@standard_arithmetic()
def acceptance_to_cnf(base: BaseSource, query: QuerySource, *, base_name: str | None = None) -> CnfEncoding:
    """Unsatisfiable exactly if System Z infers the query. It rests on the Z-partition, which is found first.

    A model is a possible world that falsifies the query, and has at most the rank of those that verify it.
    """
    loaded = load_base(base, base_name)
    asked, *others = load_queries(query, loaded)
    if others:
        raise InputError("one set of clauses asks one query")
    encoded = EncodedBase(loaded)
    verified = encoded.sides(asked)[0]
    loaded.check_declared(encoded.clauses.atoms.values())
    layers, infinite, _ = partition(range(len(loaded.conditionals)), encoded.tolerated)
    if not encoded.compatible(infinite):
        raise InputError(f"the base {loaded.name} is not even weakly consistent, so nothing has a rank")
    for rank in range(len(layers) + 1):
        kept = [*chain(*layers[rank:]), *infinite]
        if encoded.solver.satisfiable([verified, *(encoded.kept[index] for index in kept)]):
            break
    assertions = [asked.falsified, *(loaded.conditionals[index].material for index in kept)]
    return _of_one_world(loaded, assertions, "unsat: System Z infers the query; sat: it doesn't")


@standard_arithmetic()
@building()
def consistency_to_cnf(base: BaseSource, *, base_name: str | None = None) -> CnfEncoding:
    """Satisfiable exactly if the base is consistent. `pool.id((name, i))` is an atom in world i.

    Each conditional has a layer in binary, and a world that verifies it and falsifies only earlier layers.
    """
    loaded, whole, names = load_base(base, base_name), Cnf(), dict[Hashable, int]()
    count = len(loaded.conditionals)
    layers = [[whole.fresh() for _ in range(count.bit_length())] for _ in range(count)]
    for index, conditional in enumerate(loaded.conditionals):
        world, before = _world(loaded, whole.variables), len(whole.pending)
        world.add([world.literal(conditional.verified)])
        for other, layer in zip(loaded.conditionals, layers):
            _require_less(world, world.literal(other.falsified), layer, layers[index])
        _define_thresholds(world)
        whole.variables = world.variables
        whole.pending += world.pending
        names |= {(name, index): number for number, name in world.atoms.items()}
        if (len(whole.pending) - before) * count > _MOST_CLAUSES:
            raise InputError(
                f"with a copy of the base per conditional, this would pass {_MOST_CLAUSES:,} clauses; "
                "`consistent --save` writes a certificate instead"
            )
    return _encoding(whole, names, "sat: the belief base is consistent; unsat: it is not")


@building()
def _of_one_world(base: BeliefBase, assertions: Iterable[Proposition], meaning: str) -> CnfEncoding:
    world = _world(base)
    for assertion in assertions:
        world.add([world.literal(assertion)])
    base.check_declared(world.atoms.values())
    _define_thresholds(world)
    return _encoding(world, {name: number for number, name in world.atoms.items()}, meaning)


def _world(base: BeliefBase, taken: int = 0) -> Clauses:
    """The signature's atoms get the first variables that are not `taken`."""
    world = Clauses()
    world.variables = taken
    for name in base.signature:
        number = world.literal(atom(name))
        world.add([number, -number])  # so that a solver's models have every atom
    return world


def _define_thresholds(world: Clauses) -> None:
    """Exactly and at once, where our own solver takes only as much as a question needs."""
    while world.thresholds:
        node = world.thresholds.pop()
        literals = tuple(map(world.literal, node.args))
        constraint = AtLeast(world.literal(node), literals, *whole_numbers(node.payload))
        for direction in (constraint, constraint.converse()):
            (add_diagram if len(literals) <= _NARROW else add_adders)(world, direction)


def _require_less(clauses: Cnf, guard: int, first: list[int], second: list[int]) -> None:
    """If the guard is true, the first binary number is less. The highest digits come first."""
    deadline.check()
    for a, b in zip(first, second):
        rest = clauses.fresh()
        clauses.pending += [[-guard, -a, b], [-guard, -a, rest], [-guard, b, rest]]
        guard = rest
    clauses.add([-guard])


def _encoding(clauses: Cnf, names: dict[Hashable, int], meaning: str) -> CnfEncoding:
    pool = IDPool(start_from=clauses.variables + 1)
    pool.obj2id.update(names)
    pool.id2obj.update({number: name for name, number in names.items()})
    return CnfEncoding(clauses.pending, pool, meaning)


def _printable(name: object) -> str:
    text = f"{name[0]} in world {name[1]}" if isinstance(name, tuple) else str(name)
    return text if text.isprintable() else ascii(text)
