"""The trial runs outside CI; here each of its judgements is shown to go both ways."""
import pytest

import printout
from definitions import NEEDS_STACKS, Pair, sbatch, srun
from scoring import Result, Retry, Run, totals


def finding(rule, severity="warning", seconds_lost=None, core_seconds_freed=None, options=()):
    return {"id": rule, "severity": severity, "message": "It was slow.", "advice": None,
            "seconds_lost": seconds_lost, "core_seconds_freed": core_seconds_freed,
            "options": list(options)}


def result_with(*findings, causes=("imbalance",), repaired=(), retries=(), succeeded=True,
                is_fatal=False):
    """The repair saves 4 s of 10."""
    pair = Pair("name", "mistake", causes, (), None, None, is_fatal)
    return Result(pair, Run(succeeded, 10, 2, list(findings)), Run(True, 6, 2, list(repaired)),
                  list(retries))


def retry_with(before, after, advice=finding("idle_cores", options=["-c1"]), cpus_after=2):
    """A length of None is a run that failed."""
    return Retry("flawed", advice, [Run(bool(seconds), seconds, 2) for seconds in before],
                 [Run(bool(seconds), seconds, cpus_after) for seconds in after])


@pytest.mark.parametrize("result, is_named", [
    (result_with(finding("imbalance"), finding("mpi_share")), True),
    (result_with(finding("mpi_share"), finding("imbalance")), False),
    (result_with(), False),
    (result_with(finding("imbalance"), causes=NEEDS_STACKS), False),
    (result_with(finding("imbalance"), succeeded=False), False),
    (result_with(finding("imbalance"), succeeded=False, is_fatal=True), True),
    (result_with(finding("imbalance"), is_fatal=True), False),
])
def test_only_the_first_finding_of_a_sound_pair_names_the_cause(result, is_named):
    assert result.names_cause == is_named


@pytest.mark.parametrize("claimed, holds", [(1.9, [False]), (2, [True]), (8, [True]),
                                            (8.1, [False]), (None, [])])
def test_a_claim_holds_within_a_factor_of_two_of_the_repair(claimed, holds):
    result = result_with(finding("imbalance", seconds_lost=claimed))
    assert [claim.holds for claim in result.claims] == holds


@pytest.mark.parametrize("claim, after, cpus_after, measured, holds", [
    ({"core_seconds_freed": 10}, 11, 1, 9, True),
    ({"core_seconds_freed": 10}, 10, 2, 0, False),
    ({"core_seconds_freed": 10}, None, 1, None, False),
    ({"seconds_lost": 4}, 7, 2, 3, True),
    ({"seconds_lost": 4}, 12, 2, -2, False),
])
def test_other_claims_are_set_against_their_options(claim, after, cpus_after, measured, holds):
    advice = finding("idle_cores", options=["-c1"], **claim)
    [judged] = result_with(finding("imbalance"), advice,
                           retries=[retry_with([10], [after], advice, cpus_after)]).claims
    assert (judged.measured, judged.holds) == (measured, holds)


@pytest.mark.parametrize("before, after, harm", [
    ([10], [11.2], None),
    ([10], [11.4], "runs slower"),
    ([10, 10], [14, 10.5], None),
    ([10, 14, 10], [13, 13, 13], "runs slower"),
    ([10], [None], "fails"),
    ([10, 10], [14, None], "fails"),
    ([None], [None], "still fails"),
    ([None], [30], None),
])
def test_harm(before, after, harm):
    assert retry_with(before, after).harm == harm


def test_advice_goes_after_the_options_or_into_the_environment():
    advice = ["--mem=2G", "OMP_NUM_THREADS=1"]
    assert str(srun("--mem=1G", "app -x", "A=b").following(advice)) == \
        "A=b OMP_NUM_THREADS=1 srun --mem=1G --mem=2G app -x"
    assert str(sbatch("-c2", "a | b").following(advice)) == \
        "OMP_NUM_THREADS=1 sbatch -c2 --mem=2G --wrap 'a | b'"


def test_the_totals_and_what_is_printed():
    good = result_with(finding("imbalance", seconds_lost=4), repaired=[finding("healthy", "info")],
                       retries=[retry_with([10], [10])])
    bad = result_with(finding("io_share", seconds_lost=1), causes=NEEDS_STACKS,
                      repaired=[finding("small_io")], retries=[retry_with([10], [None])])
    assert [(total.count, total.out_of, total.is_met) for total in totals([good] * 4 + [bad])] == [
        (0, 5, True), (1, 5, False), (1, 5, False), (4, 5, False), (4, 4, True), (4, 5, True)]
    assert all(total.is_met for total in totals([good]))
    for lines in (printout.pair_lines, lambda result: printout.table_lines([result])):
        for word in ("MISSED", "OFF", "FAILS", "small_io"):
            assert word in " ".join(lines(bad)) and word not in " ".join(lines(good))
