"""What one job cannot take from another in the collector, or learn through it."""
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from collector_client import IO_AND_SYSCALLS, LAYER_NET, ROOM_FOR_FILES, Step, finish, start
from file_profiles import files_in, pick
from harness import wait_until
from internals import constant
from local_run import NOBODY, by_name, profile_of

HEAVY_BYTES = constant("bpf/io/io.h", "HEAVY_BYTES")
BATCH = 1000
MAX_PROCESSES = 40

# For each line that it is sent, it opens a file BATCH more times, reads it and keeps it open.
HOLD_FILES = f"""
import os, sys
for _ in sys.stdin:
    for _ in range({BATCH}):
        os.read(os.open(sys.argv[1], os.O_RDONLY), {HEAVY_BYTES})
"""


@pytest.fixture
def collector(make_collector):
    return make_collector(first_checkpoint_s=0.2, max_checkpoint_gap_s=0.2,
                          max_processes=MAX_PROCESSES)


def test_a_job_that_holds_heavy_files_leaves_room_for_its_neighbours(collector, tmp_path):
    """The batches give the collector time to name each file, so that only the cap stops it."""
    options = {"layers": IO_AND_SYSCALLS, "exact": True, "interval_s": 0.1}
    flooder, batches = Step(collector, 1, **options), ROOM_FOR_FILES // BATCH + 1
    (tmp_path / "heavy").write_bytes(bytes(HEAVY_BYTES))
    holder = start(flooder.add_task("prlimit", f"--nofile={2 * ROOM_FOR_FILES}", "/usr/bin/python3",
                                    "-Sc", HOLD_FILES, tmp_path / "heavy"))
    for batch in range(1, batches + 1):
        holder.stdin.write(b"\n")
        wait_until(lambda: flooder.next_part("pulse")["totals"]["read_bytes"] >=
                   batch * BATCH * HEAVY_BYTES)

    neighbour = Step(collector, 2, **options)
    finish(start(neighbour.add_task(
        "sh", "-c", f"for i in $(seq 20); do printf %${{i}}s >{tmp_path}/small$i; done")))
    spared = neighbour.end()
    assert {name: (row["write_bytes"], row.get("lower_bound", False))
            for name, row in files_in(spared, tmp_path).items()} == {
        f"small{i}": (i, False) for i in range(1, 21)}
    assert not spared["quality"].get("blind_spots") and spared["quality"]["lost_events"] == 0

    finish(holder)
    flooded = flooder.end()
    named = files_in(flooded, tmp_path)["heavy"]
    assert ROOM_FOR_FILES * 3 // 4 < named["reads"] <= ROOM_FOR_FILES * 7 // 8
    assert named["lower_bound"] and "too many open" in str(flooded["quality"]["blind_spots"])
    assert flooded["totals"]["file_read_bytes"] >= batches * BATCH * HEAVY_BYTES


def test_a_job_that_holds_processes_and_sockets_leaves_room_for_its_neighbours(collector):
    flooder = Step(collector, 1, layers=LAYER_NET)
    floods = [start(flooder.add_task("unshare", "--net", "sh", "-c",
                                     "ip link set lo up; exec tcp_prefork 127.0.0.1 1 950 10 hold"))
              for _ in range(9)]
    for task in floods:
        assert task.stdout.readline() == b"holding\n"
    sleepers = start(flooder.add_task(
        "sh", "-c", f"for i in $(seq {MAX_PROCESSES}); do cat <&3 & done 3<&0; echo; wait"))
    sleepers.stdout.readline()
    wait_until(lambda: "Too many connections" in str(flooder.next_part("checkpoint")["quality"]))

    neighbour = Step(collector, 2, layers=LAYER_NET)
    task = start(neighbour.add_task("tcp_prefork", "127.0.0.1", 2, 1, 1000, "hold"))
    assert task.stdout.readline() == b"holding\n"
    wait_until(lambda: pick(neighbour.next_part("checkpoint")["totals"], "open_connections",
                            "tcp_tx_bytes", "tcp_rx_bytes") == [6, 4500, 4500])
    finish(task)
    spared = neighbour.end()
    assert by_name(spared)["worker2"]["tcp_rx_bytes"] == 2000
    assert not spared["quality"].get("blind_spots") and spared["quality"]["lost_events"] == 0

    # The quota holds only once the collector has counted the sleepers, which by now it has.
    finish(start(flooder.add_task("sh", "-c", "/bin/true; /bin/true; :")))
    for task in [*floods, sleepers]:
        finish(task)
    assert flooder.end()["quality"]["lost_events"] > 0, "it never reached its quota of processes"


@pytest.fixture
def folder():
    """Only the job's user can enter it, so nobody else can run its setuid programs."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        os.chown(name, NOBODY, NOBODY)
        yield Path(name)


OTHER_ID = NOBODY - 1


@pytest.mark.parametrize("mode, options", [(0o4755, ""), (0o2755, ""),
                                           (0o2755, f"--regid {OTHER_ID} --keep-groups")],
                         ids=["setuid", "setgid", "setgid made real"])
def test_nothing_shows_of_what_a_privileged_program_runs(folder, mode, options):
    """The same script then runs without privilege, and shows whatever there is to show."""
    for name in ("hidden", "plain"):
        (folder / f"{name}.txt").write_text("x" * 54321)
        shutil.copy("/bin/cat", folder / f"{name}_cat")
    launcher = Path(shutil.copy("/usr/bin/setpriv", folder / "launcher"))
    os.chown(launcher, OTHER_ID, OTHER_ID)
    launcher.chmod(mode)
    folder.chmod(0o710)
    script = "sh -pc './{0}_cat <&3 >/dev/null; /usr/bin/test -e /{0}_lookup; true' 3<{0}.txt"
    profile = profile_of("sh", "-ec", f"./launcher {options} {script.format('hidden')}; "
                                      f"{script.format('plain')}",
                         layers="net,time,io,syscalls", exact=True, env={"SUDO_UID": NOBODY},
                         cwd=folder)
    text, files = json.dumps(profile), files_in(profile, folder)
    assert "plain_cat" in text and "plain_lookup" in text
    assert "hidden_cat" not in text and "hidden_lookup" not in text
    assert [files[f"{name}.txt"]["read_bytes"] for name in ("plain", "hidden")] == [54321, 0]
    assert profile["totals"]["write_bytes"] == 54321
    assert "setuid" in str(profile["quality"]["blind_spots"])


def test_a_job_that_changes_to_another_of_its_users_groups_is_still_profiled(folder):
    groups = folder / "groups"
    groups.write_text("".join(f"team{i}:x:{OTHER_ID - i}:nobody\n" for i in range(3)))
    wrapper = ["unshare", "--mount", "sh", "-ec", f'mount --bind {groups} /etc/group; "$@"', "-"]
    profile = profile_of("sg", "team1", "id -g", env={"SUDO_UID": NOBODY}, wrapper=wrapper)
    assert profile["stdout"] == f"{OTHER_ID - 1}\n"
    assert by_name(profile)["id"]["write_bytes"] == len(profile["stdout"])
