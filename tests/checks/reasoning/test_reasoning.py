import csv
import math
import random
from collections import defaultdict
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verify
from support import EXPORTS
from support.differential import reasoner
from support.worlds import SYSTEMS, random_base
from verify.checks.reasoning.search.turns import in_turns
from verify.core import deadline
from verify.errors import OutOfTime
from verify.experiments.families import sigmoid_network
from verify.formats.cl import parse_bases, parse_queries

seeds = st.integers(0, 2**32)


def base(conditionals, signature="a,b,c,f,p,w,x"):
    return parse_bases(f"signature {signature} conditionals k{{{conditionals}}}")[0]


@pytest.mark.parametrize("system", SYSTEMS)
@settings(max_examples=25)
@given(seeds)
def test_every_system_agrees_with_enumeration(system, seed):
    rng, drawn, thresholds = reasoner.draw(seed)
    reasoner.check_queries(
        drawn, reasoner.telling_queries(rng, drawn, thresholds), system, replay=seed % 4 == 0
    )


@settings(max_examples=25)
@given(seeds, st.sampled_from(["sat", "z3"]))
def test_partitions_cores_and_ranks_agree_with_enumeration(seed, engine):
    reasoner.check_consistency(reasoner.draw(seed)[1], engine)
    reasoner.ranks(seed)


def test_starting_afresh_keeps_the_answers_of_c_inference(monkeypatch):
    monkeypatch.setattr("verify.checks.reasoning.search.c_inference.FIRST_ROUNDS", 1)
    for seed in range(20):
        rng, drawn, thresholds = reasoner.draw(seed)
        reasoner.check_queries(drawn, reasoner.telling_queries(rng, drawn, thresholds), "c", replay=True)


def test_a_hard_query_of_c_inference_does_not_starve_those_after_it(corpus):
    hard_base = corpus / "beliefs/random/randomTest_80_160_33.cl"
    queries = parse_queries((corpus / "beliefs/random/randomQueries_80_160_33.clq").read_text())

    def stop_at_eight(settled, _):
        if settled.startswith("8 of 10 queries"):
            raise OutOfTime("enough")

    with deadline.listening(stop_at_eight):
        verdict = verify.query(hard_base, queries[::-1], system="c", timeout=60)
    assert verdict.answers[0].status == "unknown"
    assert sum(answer.status != "unknown" for answer in verdict.answers) == 8


@pytest.mark.parametrize("stalls", [False, True])
def test_searches_take_turns(monkeypatch, stalls):
    def endless():
        while True:
            while stalls:
                deadline.check()
            yield None

    monkeypatch.setattr("verify.checks.reasoning.search.turns.FIRST_PATIENCE", 0.01)
    searches = {0: endless, 1: lambda: iter([None, None, "slow"]), 2: lambda: iter([None, "quick"])}
    with deadline.limit(20):
        assert list(islice(in_turns(searches), 2)) == [(2, "quick"), (1, "slow")]


def test_rounds_that_are_cut_short_keep_the_answers_of_c_inference(monkeypatch):
    monkeypatch.setattr("verify.checks.reasoning.search.turns.FIRST_PATIENCE", 0.0005)
    birds, queries = base("(f|b), (b|p), (!f|p), (w|b)"), ["(w|p)", "(!f|p,(f;!w))", "(f|b,x)"]
    verdict = verify.query(birds, queries, system="c")
    assert list(map(bool, verdict.answers)) == [True, False, True]
    verdict.counterexample.check()


def test_screening_keeps_the_partition(monkeypatch):
    monkeypatch.setattr("verify.encoders.beliefs.tolerance.LARGE", 1)
    for seed in range(20):
        reasoner.check_consistency(random_base(random.Random(seed), 4, 8, consistent=True), "sat")


@pytest.mark.parametrize(
    ("conditionals", "query", "inferring"),
    [
        ("(a|Top)", "(a|Top)", SYSTEMS),
        ("(a|a), (c|b)", "(!c|b)", ()),
        ("(f|b), (b|p), (!f|p), (w|b), (x|b)", "(!b;!x|p,(!b,!f;b,f,!w))", ("lex",)),
        ("(b|a), (!b|a)", "(c|b)", ()),
        ("(b|a), (!b|a)", "(c|a)", SYSTEMS),
        ("(f|b), (b|p), (!f|p), (w|b)", "(w|p)", ("w", "lex", "c")),
        ("(f|b), (b|p), (!f|p)", "(f|b,x)", ("z", "w", "lex", "c")),
        ("(f|b), (b|p), (!f|p)", "(b|p,f)", ("w", "lex", "c")),
        ("(f|b), (b|p), (!f|p), (w|b)", "(!f|p,(f;!w))", ("z", "w", "lex")),
        ("", "(a|a,b)", SYSTEMS),
    ],
)
def test_cases_that_tell_the_systems_apart(conditionals, query, inferring):
    verdicts = {system: verify.query(base(conditionals), query, system=system) for system in SYSTEMS}
    assert tuple(system for system in SYSTEMS if verdicts[system]) == inferring
    for verdict in verdicts.values():
        (verdict.counterexample or verdict.certify()).check()


def test_weak_consistency_is_said_and_its_absence_is_an_error():
    assert "only weakly consistent" in str(verify.query(base("(b|a), (!b|a)"), "(c|b)"))
    assert verify.rank(base("(b|a), (!b|a), (c|b)"), ["a", "b,!c"], worlds=["", "a"]).ranks == [
        math.inf,
        1,
        0,
        math.inf,
    ]
    with pytest.raises(verify.InputError, match="not even weakly consistent"):
        verify.query(base("(a|Top), (!a|Top)"), "(c|b)")


def test_many_queries_outgrow_a_solver_and_keep_their_answers():
    answers = verify.query(base("(f|b), (b|p), (!f|p), (w|b)"), ["(w|p)", "(f|p)"] * 300, system="w").answers
    assert list(map(bool, answers)) == [True, False] * 300


def test_ten_thousand_conditionals():
    rules = ",".join(f"(f{i}|b{i}),(b{i}|p{i}),(!f{i}|p{i}),(f0|b{i})" for i in range(1, 2_501))
    signature = ",".join(f"{name}{i}" for name in "fbp" for i in range(2_501))
    assert list(map(len, verify.consistent(base(rules, signature)).partition)) == [5_000, 5_000]


@pytest.mark.parametrize("tau", ["0.1", "0.3"])
def test_both_engines_partition_networks_alike(tau):
    for network in (sigmoid_network("8-7-7-2", 1), EXPORTS / "iris_sklearn_logistic_softmax_4-6-3.onnx"):
        fast, plain = (verify.consistent(network, tau=tau, engine=engine) for engine in ("sat", "z3"))
        assert fast and plain and fast.partition == plain.partition


def test_a_trained_network_with_two_layers_in_its_partition():
    verdict = verify.consistent(EXPORTS / "digits_torch_sigmoid_l1_64-32-16-10_dynamo.onnx", tau=0.3)
    assert list(map(len, verdict.partition)) == [73, 3]
    verdict.certify().check()


def test_the_corpus_partitions(corpus):
    with (corpus / "beliefs/consistency.csv").open() as file:
        for row in csv.DictReader(file):
            verdict = verify.consistent(corpus / "beliefs" / row["base_file"])
            assert str(verdict.proved).lower() == row["consistent"]
            assert (
                verdict.refuted
                or [str(len(each)) for each in verdict.partition] == row["partition_sizes"].split()
            )


def test_the_corpus_answers(corpus):
    systems = {
        "system-z": "z",
        "p-entailment": "p",
        "system-w": "w",
        "lexicographic": "lex",
        "c-inference": "c",
    }
    expected = defaultdict(dict)
    with (corpus / "beliefs/expected.csv").open() as file:
        for row in csv.DictReader(file):
            job = row["base_file"], row["query_file"], systems[row["operator"]]
            expected[job][int(row["query_index"]) - 1] = row["query"], row["answer"] == "true"
    for (base_file, query_file, system), known in expected.items():
        answers = verify.query(
            corpus / "beliefs" / base_file, corpus / "beliefs" / query_file, system=system
        ).answers
        assert {index: (answers[index].query.text, bool(answers[index])) for index in known} == known
    assert sum(map(len, expected.values())) == 1_696
