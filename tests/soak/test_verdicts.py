"""The soak runs outside CI; here each of its checks is shown to pass and to fail."""
import collections

import pytest

import verdicts
from verdicts import UNIT_BYTES, Step


def step_with(state="complete", missing=(), **units):
    rows = [{"node": node, "write_bytes": count * UNIT_BYTES + 4} for node, count in units.items()]
    profile = {"state": state, "nodes": rows, "quality": {"missing_nodes": list(missing)},
               "totals": {"write_bytes": sum(row["write_bytes"] for row in rows)}}
    return Step(["n1", "n2"], units=5, status=3, job=7, number=0, profile=profile)


@pytest.mark.parametrize("step, complaint", [
    (step_with(n1=5, n2=5), None),
    (step_with("partial", ["n2"], n1=5, n2=1), None),
    (step_with(n1=5), "but says"),
    (step_with("running", n1=5, n2=5), "but says"),
    (step_with(n1=5, n2=10), "10 units written on n2"),
    (step_with(n1=5, n2=4), "4 units written on n2"),
    (step_with("partial", ["n1"], n2=5), "nothing was killed"),
    (Step(["n1"], units=5, status=0), "nothing was killed"),
])
def test_profiles(step, complaint):
    said = " ".join(verdicts.wrong_profile(step, "n1"))
    assert complaint in said if complaint else not said


def test_a_spooled_part_that_the_server_lacks():
    spooled = collections.Counter([(7, "n1"), (7, "n2")])
    assert not list(verdicts.lost_parts([step_with(n1=5, n2=5)], spooled))
    assert list(verdicts.lost_parts([step_with("partial", ["n2"], n1=5, n2=5)], spooled)) == [
        "job 7: n2 spooled 1 final parts, and the server has 0"]


@pytest.mark.parametrize("output, is_harmed", [
    ("dcprof: no profile of 7.0\nran\nran\nstatus 3\n", False),
    ("ran\nstatus 3\n", True),
    ("ran\nran\nstatus 137\n", True),
])
def test_output(output, is_harmed):
    assert bool(list(verdicts.harmed_output([step_with()], output))) == is_harmed


@pytest.mark.parametrize("memory_kb, descriptors, grows", [
    (lambda hundreds: 3000 + hundreds % 5 * 400, lambda hundreds: 20 + hundreds % 2, False),
    (lambda hundreds: 3000 + hundreds * 100, lambda _: 20, True),
    (lambda _: 3000, lambda hundreds: 20 + hundreds, True),
])
def test_a_leak_of_a_kilobyte_a_step_or_a_descriptor_in_a_hundred(memory_kb, descriptors, grows):
    samples = [{"memory_kb": memory_kb(i), "descriptors": descriptors(i)} for i in range(20)]
    assert bool(list(verdicts.growth("program", samples))) == grows
