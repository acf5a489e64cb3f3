"""The time layer, against programs that time themselves. Runs are short, so the rate is high;
tests/bench/time_accuracy.py has the long runs at the default rate. The scheduler's hooks stay on
here; tests/collector/test_time_budget.py does without them."""
import pytest

from prerequisites import needs_page_cache
from self_timed import ONE_CPU, SCENARIOS, SECONDS, Scenario, install_stand_ins, timed

RUN_S = 2
TOLERANCE = 0.03
MIB = 1 << 20


@pytest.fixture(scope="module")
def site(make_module_cluster):
    cluster = make_module_cluster(nodes=2, settings={"sampling.rate_hz": 997,
                                                     "governor.scheduler_burst_s": 10,
                                                     "sampling.gpu_libraries": "libx libsitegpu."})
    install_stand_ins(cluster)
    return cluster


@pytest.fixture(scope="module")
def outcome(site):
    """Runs a scenario once, however many tests look at it."""
    done = {}

    def get(name):
        if name not in done:
            done[name] = SCENARIOS[name].run(site, RUN_S)
        return done[name]
    return get


def assert_split_is_true(profile, truths):
    """A program cannot classify its own start-up, so each share is checked from below. They add up
    to the wall time, which bounds each from above as well."""
    assert sorted(rank["rank"] for rank in profile["ranks"]) == sorted(truths)
    stolen_s = max(node["node_wide"]["cpu_steal_s"] for node in profile["nodes"])
    for rank in profile["ranks"]:
        truth = dict(truths[rank["rank"]]["time"])
        truth["mpi_s"] -= truths[rank["rank"]]["edges_s"]
        wall_s = rank["end"] - rank["start"]
        assert sum(rank["time"].values()) == pytest.approx(wall_s, rel=0.01)
        for share, seconds in truth.items():
            assert rank["time"][share] >= seconds - TOLERANCE * wall_s - stolen_s, \
                f"{share}: {rank['time']} against {truth}"


@pytest.mark.parametrize("name", SCENARIOS)
def test_shares_agree_with_the_programs_own_timing(site, outcome, name):
    if "mapped" in name:
        needs_page_cache(site.work)
    assert_split_is_true(*outcome(name))


def test_a_site_can_name_more_libraries(site):
    profile, truths = timed("library=./libsitegpu.so").run(site, 1)
    assert_split_is_true(profile, truths)
    assert ("libsitegpu.so", "gpu") in [(row["name"], row["kind"]) for row in profile["libraries"]]


def test_libraries_are_named_and_share_the_cpu_time(outcome):
    profile, _ = outcome("Open MPI, TCP")
    kinds = {row["name"]: row["kind"] for row in profile["libraries"] if not row.get("other")}
    assert (kinds["mpi_timed"], kinds["[kernel]"], kinds["libc.so.6"]) == \
        ("program", "kernel", "system")
    assert {kind for name, kind in kinds.items() if name.startswith("libopen-pal")} == {"mpi"}
    totals = profile["totals"]
    assert sum(row["cpu_s"] for row in profile["libraries"]) == \
        pytest.approx(totals["cpu_user_s"] + totals["cpu_system_s"], rel=0.001)
    assert not any("statically" in spot for spot in profile["quality"]["blind_spots"])


def test_totals_and_series_are_the_sums_of_the_ranks(outcome):
    profile, _ = outcome("Open MPI, TCP")
    series = {(row["rank"], row["metric"]): sum(row["slots"]["values"]) / 1e6
              for row in profile["series"] if row["scope"] in ("job", "rank")}
    for share in ("compute", "mpi"):
        for rank in profile["ranks"]:
            assert series[rank["rank"], f"{share}_us"] == pytest.approx(rank["time"][f"{share}_s"])
        total = sum(rank["time"][f"{share}_s"] for rank in profile["ranks"])
        assert profile["totals"]["time"][f"{share}_s"] == pytest.approx(total)
        assert series[None, f"{share}_us"] == pytest.approx(total)
    for share, seconds in profile["totals"]["time"].items():
        assert ((None, share.replace("_s", "_us")) in series) == bool(seconds)


def test_ranks_have_their_binding_and_threads(outcome):
    bound, _ = outcome("two ranks on one core")
    assert [(rank["cpu_list"], rank["threads"]) for rank in bound["ranks"]] == \
        [(str(ONE_CPU), 1)] * 2
    helped, _ = outcome("idle helpers")
    assert helped["ranks"][0]["threads"] in (7, 8)  # the child, if it was there at a tick


def test_each_process_has_a_split_of_its_own(outcome):
    profile, truths = outcome("under a shell")
    times = {process["comm"]: process["time"] for process in profile["processes"]}
    assert times["bash"]["sleep_s"] >= 0.95 * RUN_S
    assert times["bash"]["network_s"] == 0
    assert times["timed"]["network_s"] >= 0.5 * truths[0]["time"]["network_s"]


def test_commands_briefer_than_a_tick_keep_their_cpu_time(site):
    profile = site.srun("sh", "-c", "for i in $(seq 200); do /bin/true; done",
                        dcprof="time,quiet").profile()
    commands = [process for process in profile["processes"] if process["comm"] == "true"]
    running_s = sum(process["time"][share] for process in commands
                    for share in ("compute_s", "kernel_s", "file_io_s"))
    # The kernel's own figure includes tearing each process down, after its end.
    assert running_s >= 0.5 * sum(row["cpu_user_s"] + row["cpu_system_s"] for row in commands) > 0


def test_static_mpi_is_named_as_a_blind_spot(site):
    static = Scenario(["-N1", "-n2", "--mpi=pmi2", "static_mpich_timed", SECONDS])
    profile, _ = static.run(site, 3)
    assert any("linked statically" in spot for spot in profile["quality"]["blind_spots"])


def test_two_mpiruns_stay_apart_and_launchers_are_not_ranks(site):
    job = site.sbatch("mpirun -n 2 --map-by node mpi_timed 1\n"
                      "mpirun -n 3 --map-by node timed 0.5 sleep",
                      "-N2", "-n4", dcprof="time").wait()
    profile = job.profile()
    launches = {launch["program"]: launch for launch in profile["launches"]}
    assert {name: launch["size"] for name, launch in launches.items()} == \
        {"mpi_timed": 2, "timed": 3}
    for launch in launches.values():
        ranks = [rank for rank in profile["ranks"] if rank["launch"] == launch["launch"]]
        assert [rank["comm"] for rank in ranks] == [launch["program"]] * launch["size"]
        assert launch["compute_ns"]["count"] == launch["size"]
        assert launch["compute_ns"]["max"] / 1e9 == \
            pytest.approx(max(rank["time"]["compute_s"] for rank in ranks))
    assert launches["mpi_timed"]["mpi_ns"]["max"] > launches["timed"]["mpi_ns"]["max"]
    assert sum(profile["totals"]["time"].values()) == \
        pytest.approx(sum(sum(row["time"].values())
                          for row in profile["ranks"] + profile["scripts"]))


def test_a_batch_script_without_ranks_has_a_split(site):
    profile = site.sbatch("timed 1 network; true", dcprof="time").wait().profile()
    assert profile["ranks"] == []
    assert profile["totals"]["time"]["network_s"] >= 0.5
