import json

import pytest

import verify
from support import ROOT, plain_encoding_of
from support.equivalence import cvc5_answer
from support.worlds import SYSTEMS
from verify.checks.reasoning.proof.answers import Answers
from verify.core.evidence import digest
from verify.encoders.beliefs.clauses import Clauses
from verify.errors import Rejected
from verify.solvers.threshold_clauses import AtLeast, add_diagram

BIRDS = "signature b,f,p,w conditionals birds{(f|b), (b|p), (!f|p), (w|[2*b + 1*f >= 1.5])}"
CLASH = BIRDS.replace("(b|p)", "(f|p)")
QUERIES = "(w|p), (!f|p,b), (!f|p,(f;!w)), (f|p)"


@pytest.fixture
def replayed(tmp_path):
    """Save a verdict, edit the content, put the checksum right, and replay."""

    def run(verdict, edit=lambda content: None):
        path = tmp_path / "evidence.json"
        verdict.save(path)
        document = json.loads(path.read_text())
        edit(document["content"])
        path.write_text(json.dumps(document | {"sha256": digest(document["content"])}))
        return verify.replay(path)

    return run


def changing(old, new):
    return lambda content: content.update(base=content["base"].replace(old, new))


def test_witnesses_replay_and_resist_edits(replayed):
    verdict = verify.consistent(BIRDS)
    assert replayed(verdict)
    assert not replayed(verdict, changing("2*b", "1/4*b"))
    assert not replayed(verdict, changing("(b|p)", "(f|p)"))
    assert not replayed(verdict, lambda content: content["partition"]["layers"][1].pop())
    assert not replayed(verdict, lambda content: content["partition"]["layers"].reverse())


def test_a_core_replays_and_resists_edits(replayed):
    verdict = verify.consistent(CLASH)
    assert replayed(verdict)
    assert not replayed(verdict, lambda content: content["core"].pop())
    assert not replayed(verdict, lambda content: content["obligations"].pop())
    with pytest.raises(Rejected, match="tolerates one"):
        type(verdict.counterexample)(verdict.counterexample.base, (0, 1)).check()


@pytest.mark.parametrize("system", SYSTEMS)
def test_answers_replay_and_cvc5_accepts_their_obligations(replayed, system):
    verdict = verify.query(BIRDS, QUERIES, system=system)
    assert replayed(verdict)
    assert {cvc5_answer(script) for script in verdict.counterexample.to_json()["obligations"]} == {"unsat"}
    assert not replayed(verdict, changing("2*b", "1*b"))
    assert not replayed(verdict, lambda content: content["obligations"].pop())


@pytest.mark.parametrize("system", SYSTEMS)
def test_grounds_never_support_the_opposite_answer(system):
    evidence = verify.query(BIRDS, QUERIES, system=system).counterexample
    for query, own in evidence.answers:
        forged = [(query, own._replace(inferred=not own.inferred))]
        forged += [(query, other) for _, other in evidence.answers if other.inferred != own.inferred]
        for answer in forged:
            with pytest.raises(Rejected):
                Answers(evidence.base, evidence.system, evidence.partition, (answer,)).check()


def test_a_partition_that_holds_a_conditional_back_is_rejected():
    evidence = verify.query(BIRDS, "(f|b)").certify()
    late = evidence.partition._replace(layers=[[0], [3], [1, 2]])
    with pytest.raises(Rejected, match="contradicts the partition"):
        Answers(evidence.base, evidence.system, late, ()).check()


def test_plain_encodings_agree_with_cvc5():
    assert cvc5_answer(plain_encoding_of("consistent", BIRDS)) == "sat"
    assert cvc5_answer(plain_encoding_of("consistent", CLASH)) == "unsat"
    assert cvc5_answer(plain_encoding_of("query", BIRDS, QUERIES, system="lex")) == "unsat"


def threshold_instance():
    clauses = Clauses()
    a, b, c, guard = (clauses.fresh() for _ in range(4))
    add_diagram(clauses, AtLeast(guard, (a, b, -c), (3, 2, 2), 4))
    heading = "c if 4 is true, then 3*[1] + 2*[2] + 2*[-3] >= 4\n"
    heading += f"p cnf {clauses.variables} {len(clauses.pending)}\n"
    return heading + "".join(f"{' '.join(map(str, clause))} 0\n" for clause in clauses.pending)


def test_the_instances_in_encodings_are_current():
    small = "signature b,p conditionals k{(b|p), (!p|[2*b + 1*p >= 1.5])}"
    instances = {
        "belief-bases.smt2": plain_encoding_of("consistent", small),
        "thresholds.cnf": threshold_instance(),
    }
    for name, text in instances.items():
        assert (ROOT / "encodings" / name).read_text() == text
