"""Steps that share a node's hooks and its budget."""
import tempfile
from pathlib import Path

import pytest

from collector_client import IO_AND_SYSCALLS, Collector, Step, finish, start
from file_profiles import files_in
from harness import wait_until

# Some ten times what a full bucket pays for.
STORM = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000000", "status=none"]
PAGES = 3000
# Like a program that formats its output, it is hardly ever found inside a call.
SLOW_WRITER = f"""
import sys, time
with open(sys.argv[1], "wb", buffering=0) as file:
    print(flush=True)
    sys.stdin.readline()
    for _ in range({PAGES}):
        file.write(bytes(4096))
        until = time.monotonic() + 0.0002
        while time.monotonic() < until:
            pass
"""


@pytest.fixture
def collector(make_collector):
    return make_collector()


def test_a_neighbour_is_named_as_the_cause(collector, tmp_path):
    quiet, noisy = (Step(collector, job, layers=IO_AND_SYSCALLS) for job in (1, 2))
    finish(start(quiet.add_task("sh", "-c", f"echo 123 >{tmp_path}/note")))
    finish(start(noisy.add_task(*STORM)))
    ours, theirs = quiet.end(), noisy.end()

    assert ours["quality"]["syscall_coverage"] < 1
    assert all("neighbour" in cause for cause in ours["quality"]["coverage_causes"])
    assert any("another profiled job" in cause for cause in ours["quality"]["coverage_causes"])
    assert any("job's own" in cause for cause in theirs["quality"]["coverage_causes"])
    assert files_in(ours, tmp_path)["note"]["lower_bound"]
    assert ours["totals"]["syscalls"] < 1000 and not files_in(theirs, tmp_path)


@pytest.mark.parametrize("parent", ["/var/tmp", "/dev/shm"], ids=["page cache", "offsets only"])
def test_writing_brings_the_hooks_back_during_a_storm(tmp_path, parent):
    """Trials come after 0.5, 1.5 and 3.5 s without the hooks. It writes between the last two."""
    def seconds_detached():
        quality = step.next_part("pulse")["quality"]
        return quality["hooks_wanted_s"] - quality["hooks_attached_s"]

    collector = Collector(tmp_path, "[governor]\nburst_s = 0.5")
    try:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            step = Step(collector, 1, layers=IO_AND_SYSCALLS, interval_s=0.1)
            writer = start(step.add_task("/usr/bin/python3", "-Sc", SLOW_WRITER, f"{folder}/out"))
            writer.stdout.readline()
            start(step.add_task(*STORM[:4]))
            assert any(seconds_detached() > 1.6 for _ in range(600)), "the hooks never left"
            finish(writer)
            assert files_in(step.end(), Path(folder))["out"]["write_bytes"] > PAGES * 4096 / 2
    finally:
        collector.close()


def test_exact_holds_the_hooks_on(collector):
    step = Step(collector, 1, layers=IO_AND_SYSCALLS, exact=True)
    finish(start(step.add_task(*STORM)))
    part = step.end()
    assert part["quality"]["syscall_coverage"] == 1 and not part["quality"].get("coverage_causes")
    assert next(row["count"] for row in part["syscalls"] if row["name"] == "write") == 2000000
    assert part["quality"]["overhead_percent"] > 1


def test_the_hooks_are_attached_only_while_a_step_wants_them(collector):
    step = Step(collector, 1, layers=IO_AND_SYSCALLS, exact=True)
    with_hooks = collector.count_links()
    step.end()
    wait_until(lambda: collector.count_links() == with_hooks - 2, "the hooks to go")


def test_paths_that_the_site_hides_later_go_unnamed_from_the_next_step(collector, tmp_path):
    def names_written():
        step = Step(collector, 1, layers=IO_AND_SYSCALLS, exact=True)
        finish(start(step.add_task("sh", "-c", f"echo 123 >{tmp_path}/diagnosis")))
        return set(files_in(step.end(), tmp_path))

    assert names_written() == {"diagnosis"}
    for settings in (f"[files]\nhide = {tmp_path}\n", "[files]\nmisspelt = 1\n"):
        (tmp_path / "dcprof.conf").write_text(settings)
        assert names_written() == {"(hidden)"}
