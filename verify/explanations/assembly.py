"""Put proved rules together: their order, their scope, the rows that they cover, and one certificate."""

from collections.abc import Sequence

from verify.checks.properties.problem.statements import RuleBatch
from verify.checks.properties.proof.rules import RulesCertificate
from verify.core.verdict import Status
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.explanations.conditions import meeting
from verify.explanations.proving import Theorem
from verify.explanations.rule_set import ProvedRule, RuleSet, claim_of, tally
from verify.networks.network import Network

_METHOD = "a search by attack, and branch and bound on each rule"


def assemble(
    network: Network, domain: Domain, theorems: Sequence[Theorem], rows: Rows, test: Rows | None
) -> RuleSet:
    left = rows.inside(domain)
    waiting = [(each, left & meeting(each.premise, rows)) for each in theorems]
    shared = theorems[0].premise if len(theorems) > 1 else ()
    scope = tuple(own for own in shared if all(own in each.premise for each in theorems))
    ordered, rules = [], []
    while waiting:
        gains = [int((met & left).sum()) for _, met in waiting]
        theorem, met = waiting.pop(gains.index(max(gains)))
        own = tuple(condition for condition in theorem.premise if condition not in scope)
        rules.append(ProvedRule(theorem.text, theorem.label, own, int(met.sum()), max(gains)))
        ordered.append(theorem)
        left = left & ~met
    premises = [each.premise for each in ordered]
    counts = tally(network, domain, premises, rows)
    test_counts = None if test is None else tally(network, domain, premises, test)
    problem = RuleBatch(network, domain, [each.rule for each in rules])

    def certify() -> RulesCertificate:
        return RulesCertificate.of(problem, [each.verdict.evidence() for each in ordered])

    return RuleSet(
        Status.PROVED if rules else Status.UNKNOWN,
        _METHOD,
        claim_of(len(rules)) if rules else "some short rule holds",
        "" if rules else "no rule that covers a row was proved in the time",
        domain,
        counts.share,
        certify=certify if rules and all(each.verdict.certify for each in ordered) else None,
        problem=problem if rules else None,
        scope=scope,
        rules=tuple(rules),
        test_coverage=None if test_counts is None else test_counts.share,
        network=network,
        rows=rows,
        test_rows=test,
        tally=counts,
        test_tally=test_counts,
    )
