import gzip
import signal
import subprocess
import sys
from itertools import combinations

import pytest

import verify
from support import DATA, EXPORTS

IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"


@pytest.fixture
def birds(tmp_path):
    path = tmp_path / "birds.cl"
    path.write_text("signature\n bird,f,p,w\nconditionals\nbirds{(f | bird), (bird|p), (!f|p), (w|bird)}")
    return path


def pigeons(holes=13):
    """A base whose one premise no SAT solver refutes in hours."""
    seats = [[f"s{pigeon}_{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    clauses = [";".join(row) for row in seats]
    clauses += [f"!{one};!{other}" for column in zip(*seats) for one, other in combinations(column, 2)]
    return ",".join(name for row in seats for name in row), ",".join(f"({clause})" for clause in clauses)


def test_consistent(cli, birds):
    run = cli("consistent", birds, "--json")
    assert (run.status, run.json["partition"]) == (0, [["(f|bird)", "(w|bird)"], ["(bird|p)", "(!f|p)"]])
    birds.write_text(birds.read_text().replace("}", ", (f|p)}"))
    run = cli("consistent", birds, "--json", "--engine", "z3")
    assert (run.status, run.json["weakly_consistent"]) == (1, True)
    assert run.json["core"] == ["(!f|p)", "(f|p)"]


def test_query_takes_text_or_a_file(cli, birds, tmp_path):
    assert cli("query", birds, "(w|p)", "--system", "w").status == 0
    assert "(bird|p), (!f|p)" in cli("query", birds, "(!f|p,bird)", "--system", "p").out
    (queries := tmp_path / "queries (new).clq").write_text("(!f|p),\n(w|p)")
    run = cli("query", birds, queries, "--json")
    assert run.status == 1
    assert [(each["query"], each["verdict"]) for each in run.json["answers"]] == [
        ("(!f|p)", "proved"),
        ("(w|p)", "refuted"),
    ]
    assert [run.json["answers"][0][side]["rank"] for side in ("verifying", "falsifying")] == [1, 2]


def test_rank(cli, birds):
    run = cli("rank", birds, "p", "p,!p", "--world", "p,f", "--json")
    assert [each["rank"] for each in run.json["ranks"]] == [1, None, 2]


def test_a_network_is_a_base(cli, tmp_path):
    assert cli("extract", IRIS, "--tau", "0.2", "-o", tmp_path / "iris.cl").status == 0
    direct, listed = verify.consistent(IRIS, tau=0.2), verify.consistent(tmp_path / "iris.cl")
    assert direct.box and list(map(len, direct.partition)) == list(map(len, listed.partition))
    assert verify.query(IRIS, listed.partition[0], tau=0.2, system="p")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "BASE", "(f|brid)"], "did you mean 'bird'"),
        (["query", "BASE", "f|p"], "expected a conditional such as"),
        (["query", "BASE", "missing.clq"], "can't read it"),
        (["rank", "BASE", "--world", "brid"], "did you mean 'bird'"),
        (["rank", "BASE"], "give a formula"),
        (["consistent", "BASE", "--tau", "0.1"], "are for networks"),
        (["consistent", IRIS], "--tau 0.3"),
    ],
)
def test_bad_input(cli, birds, arguments, message):
    run = cli(*(birds if argument == "BASE" else argument for argument in arguments))
    assert run.status == 2 and message in run.err


@pytest.mark.parametrize("engine", ["sat", "z3"])
def test_a_time_out_is_unknown(engine):
    signature, hard = pigeons()
    assert verify.consistent(
        f"signature {signature} conditionals k{{(Top|{hard})}}", engine=engine, timeout=0.2
    ).unknown


def test_a_time_out_keeps_the_answers_so_far():
    signature, hard = pigeons()
    verdict = verify.query(
        f"signature {signature} conditionals k{{}}", ["(Top|Top)", f"(Bottom|{hard})"], timeout=0.5
    )
    assert verdict.unknown and [answer.status for answer in verdict.answers] == ["proved", "unknown"]


def test_ctrl_c_stops_the_solver():
    signature, hard = pigeons()
    previous = signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.15)
    try:
        with pytest.raises(KeyboardInterrupt):
            verify.consistent(f"signature {signature} conditionals k{{(Top|{hard})}}", timeout=60)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_a_plain_query_loads_nothing_heavy(birds):
    program = (
        "import sys; from verify.cli.main import main\n"
        "for system in ('z', 'p', 'w', 'lex'):\n"
        f"    main(['query', {str(birds)!r}, '(w|p),(f|p)', '--system', system])\n"
        "print('loaded:', *{'numpy', 'z3', 'gmpy2'} & set(sys.modules))"
    )
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert output.splitlines()[-1] == "loaded:"


def test_a_packed_file_is_a_base_or_a_network_by_its_inner_ending(birds, tmp_path):
    network = DATA / "soundness/ambiguous_input.json"
    for source, options in ((birds, {}), (network, {"tau": 0.3})):
        packed = tmp_path / f"{source.name}.gz"
        packed.write_bytes(gzip.compress(source.read_bytes()))
        assert (
            verify.consistent(packed, **options).partition == verify.consistent(source, **options).partition
        )
    for ending in (".keras", ".h5", ".hdf5"):
        with pytest.raises(verify.InputError, match="a network has only one"):
            verify.consistent(tmp_path / f"model{ending}", base_name="birds")
