"""What `rules` writes: text, a belief base and a page."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import verify
from support import DATA
from support.domains import every_input, network_on, random_domain
from verify import InputError, Layer, Network
from verify.domains.domain import Feature
from verify.experiments import rule_sets
from verify.explanations.quick import quick_rules
from verify.explanations.report import report_html
from verify.explanations.writing import write_rule_set
from verify.formats.cl import read_base
from verify.formats.cl_writer import proposition_text
from verify.formats.rule_file import read_rules
from verify.networks.evaluate import float_scores
from verify.testing import assert_claim
from verify.tools.demo import NETWORKS

STORED = DATA / "stored"
HOSTILE = '</td><script>alert("{{ 7*7 }}")</script>, | // &amp;'


def write_all(found, folder):
    paths = [folder / name for name in ("set.txt", "base.cl")]
    for path in paths:
        write_rule_set(found, path)
    return paths


def loans(bias=0, name="hours-per-week", job="none", label=">50K"):
    """The logit is hours − 10·[no job] − 4.5."""
    return Network(
        (Layer.of([[1, 0, -10]], [bias - 4.5], "sigmoid"),),
        input_names=(name, "job=clerk", f"job={job}"),
        features=(Feature(name), Feature("job", categories=("clerk", job))),
        classes=("<=50K", label),
    )


def loan_rows(job="none", hours=range(1, 10)):
    return pd.DataFrame([(h, j) for h in hours for j in ("clerk", job)], columns=["hours-per-week", "job"])


@pytest.fixture(scope="module")
def found():
    return verify.rules(loans(), data=loan_rows(), test=loan_rows(hours=range(12)), timeout=20)


@pytest.mark.parametrize(("seed", "outputs", "head"), [(0, 1, "sigmoid"), (3, 3, None), (5, 2, "sigmoid")])
def test_every_system_classifies_soundly_from_the_base(seed, outputs, head, tmp_path):
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    inputs = every_input(domain)[1]
    network = network_on(rng, domain, outputs=outputs)
    *hidden, last = network.layers  # centred, so that several classes occur
    centred = Layer.of(last.weights, last.float_bias - float_scores(network, inputs).mean(axis=0))
    network = verify.load(replace(network, layers=(*hidden, centred)), head=head)
    scores = float_scores(network, inputs)
    said = scores > 0 if head else scores == scores.max(axis=1, keepdims=True)
    rows = pd.DataFrame(every_input(domain)[0], columns=[each.name for each in domain.features])
    found = quick_rules(network, 1, data=rows, domain=domain, max_rules=4)
    text, path = write_all(found, tmp_path)
    assert verify.consistent(path).proved
    assert verify.check(network, rules=path).proved

    # A row is told to the base as the truth of each atom, by the meaning that the file states.
    truths = {}
    for name, meaning in re.findall(r"^//@ atom (?!y\d)(\S+): (.*)", path.read_text(), re.MULTILINE):
        condition = f"({found.rules[0].label.text} | {meaning})"
        truths[name] = verify.classify(network, rows, rules=[condition], domain=domain).classes
    facts = [
        ",".join(["in_domain", *("!" * (truth[row] is None) + name for name, truth in truths.items())])
        for row in range(len(rows))
    ]
    literals = [
        (f"{'!' * (not yes)}y{index}", index, yes) for index in range(outputs) for yes in (True, False)
    ]
    # System P draws nothing from more facts than a rule has, so the rules' own premises are asked too.
    premises = [proposition_text(each.premise) for each in read_base(path).conditionals]
    asked = [(fact, *literal) for fact in dict.fromkeys(facts + premises) for literal in literals]
    decided = verify.classify(network, rows, rules=text)
    assert decided.deciders == verify.classify(network, rows, rules=path).deciders
    assert decided.decided == found.tally.covered > 0
    for system in ("p", "z", "w", "lex", "c"):
        queries = [f"({literal}|{fact})" for fact, literal, *_ in asked]
        answers = verify.query(path, queries, system=system).to_json()["answers"]
        inferred = set()
        for (fact, _, index, yes), answer in zip(asked, answers, strict=True):
            if answer["verdict"] == "proved":
                members = [row for row, own in enumerate(facts) if {*own.split(",")} >= {*fact.split(",")}]
                assert (said[members, index] == yes).all()
                inferred |= set(members)
        assert inferred >= {row for row, name in enumerate(decided.classes) if name}


def test_the_base_says_nothing_outside_the_domain(found, tmp_path):
    path = write_all(found, tmp_path)[1]
    for conditional in read_base(path).conditionals:
        for system in ("p", "z", "w", "lex", "c"):
            assert verify.query(path, conditional.text.replace("in_", "!in_"), system=system).refuted


def test_both_files_hold_the_rules_as_they_were_proved(found, tmp_path):
    for path in write_all(found, tmp_path):
        assert [text for _, text in read_rules(path).rules] == [each.rule for each in found.rules]


def test_no_file_decides_a_row_outside_the_domain(found, tmp_path):
    rows = loan_rows(hours=["0", "1", "4.75", "9", "9.000000000000000000001", "100"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for source in (*write_all(found, tmp_path), found):
        result = verify.classify(loans(), tmp_path / "rows.csv", rules=source)
        assert result.outside[::2] == [True, False, True, False, True, True]
        assert [name is None for name in result.classes] == result.outside
        with pytest.raises(InputError, match="leave out --domain"):
            verify.classify(loans(), rows, rules=source, domain=found.domain)


def test_a_file_guards_a_retrained_model_with_no_other_option(found, tmp_path):
    for path in write_all(found, tmp_path):
        assert verify.check(loans(0.25, "hours_per_week"), rules=path).box.texts() == found.domain.texts()
        assert verify.check(loans(0.25, "hours_per_week"), rules=path).proved
        assert verify.check(loans(1), rules=path).refuted
        # More rows are counted, and don't widen the claim. A box does.
        wider = verify.check(loans(), rules=path, data=loan_rows(hours=range(30)))
        assert wider.proved
        assert wider.answers[0].outside == 42
        assert verify.check(loans(), rules=path, box="0:30").refuted


def test_a_file_names_the_inputs_and_the_head_of_a_bare_model(tmp_path):
    bare, rows = Network((Layer.of([[1, 0]], [-4.5]),)), pd.DataFrame({"b": range(10), "a": range(9, -1, -1)})
    for path in write_all(verify.rules(bare, data=rows, head="sigmoid", timeout=20), tmp_path):
        assert verify.check(bare, rules=path).proved
        assert verify.check(bare, rules=path, data=rows[["a", "b"]]).proved
        assert verify.classify(bare, rows[["a", "b"]], rules=path).classes == ["!y0"] * 5 + ["y0"] * 5


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = {}, []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.setdefault(tag, []).append(dict(attributes))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_shows_what_was_found(found, tmp_path):
    write_rule_set(found, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert {each.rule for each in found.rules} | {"1..9", "{clerk, none}", "6 of 24"} <= set(page.texts)
    assert not {"src", "href"} & {key for tags in page.tags.values() for tag in tags for key in tag}
    ends = [line["points"].split()[-1].split(",") for line in page.tags["polyline"]]
    assert [100 - float(y) for _, y in ends] == pytest.approx(
        [100 * found.coverage, 100 * found.test_coverage]
    )
    assert {"html", "svg"} & Page(found._repr_html_()).tags.keys() == {"svg"}
    assert "UNKNOWN" in verify.rules(loans(), data=loan_rows(), timeout=1e-9)._repr_html_()


def test_names_stay_text(tmp_path):
    network = loans(job=HOSTILE, label=HOSTILE)
    found = verify.rules(network, data=loan_rows(HOSTILE), timeout=20)
    refuted = verify.check(network, rule='("<=50K" | Top)', data=loan_rows(HOSTILE))
    for text in (report_html(found), found._repr_html_(), refuted._repr_html_()):
        page = Page(text)
        assert "script" not in page.tags
        assert HOSTILE in "".join(page.texts)
    for path in write_all(found, tmp_path):
        assert verify.check(network, rules=path).proved


def test_a_line_break_in_a_name_is_refused(found, tmp_path):
    broken = replace(found, rules=(found.rules[0]._replace(rule='("a\n(b | Top)" | Top)'),))
    with pytest.raises(InputError, match="line break"):
        write_rule_set(broken, tmp_path / "set.txt")
    assert not list(tmp_path.iterdir())


def test_the_command_line(cli, tmp_path):
    model, rows = NETWORKS / "loans.json", NETWORKS / "loans.csv"
    outputs = [part for name in ("a.txt", "a.cl", "a.html") for part in ("-o", tmp_path / name)]
    made = cli("rules", model, "--data", rows, "--max-rules", 1, "--timeout", 3, *outputs, "--json").json
    assert cli("check", model, "--rules", tmp_path / "a.txt").status == 0
    answers = cli("classify", model, rows, "--rules", tmp_path / "a.cl", "--json").json["rows"]
    decided = [each for each in answers if each["class"] is not None]
    assert len(decided) / len(answers) == made["coverage"]
    assert all(each["class"] == each["network"] for each in decided)
    assert {each["rule"] for each in decided} == {each["rule"] for each in made["rules"]}
    assert cli("rules", model, "--data", rows, "-o", tmp_path / "a.txt.gz").status == 2


@pytest.mark.parametrize("name", ["rules.txt", "rules.cl"])
def test_stored_files_keep_their_meaning(name):
    verdict = verify.check(loans(), rules=STORED / name)
    assert verdict.proved
    assert verdict.box.texts() == ["hours-per-week in 1..9", "job in {clerk, none}"]
    assert verify.classify(loans(), loan_rows(hours=range(12)), rules=STORED / name).decided == 18


def test_rules_are_a_claim():
    assert_claim(rule_sets.RULES, "2-3-1,2-4-3", 1)


def test_a_planted_false_rule_is_caught(found, tmp_path, monkeypatch):
    first = found.rules[0]
    other = next(each.label for each in found.rules if each.label != first.label)
    false = first._replace(rule=first.rule.replace(first.label.text, other.text), label=other)
    planted = replace(found, rules=(*found.rules, false))
    for path in write_all(planted, tmp_path):
        answers = verify.check(loans(), rules=path).answers
        assert [each.refuted for each in answers] == [False] * len(found.rules) + [True]
    assert verify.consistent(tmp_path / "base.cl").refuted
    monkeypatch.setattr(rule_sets, "quick_rules", lambda *_, **__: planted)
    assert rule_sets.RULES.decide(loans(), **rule_sets.RULES.defaults, box="1:9").refuted
