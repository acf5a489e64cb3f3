"""The unit tests and a cluster, with every program built under ASan and UBSan (mk/sanitize.mk)."""
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from container_runtime import container_runtime
from gather_support import RELAY_PORTS, as_root, wait_until_gone
from harness import BUILD, ROOT, wait_until

SANITIZED = BUILD / "sanitize"
LOG_PATH = "/var/tmp/dcprof-sanitizer"  # as in options.c; each node has a /var/tmp of its own
NODES = ("n1", "n2")
# In an order in which the end of one leaves the next running.
DAEMONS = [("n2", "dcprof-relay"), ("n2", "dcprof-reporter"), ("n2", "dcprof-collector"),
           ("n1", "dcprofd"), ("login", "dcprof-server")]
UNIT_TESTS = sorted(str(path.relative_to(ROOT / "tests").with_suffix(""))
                    for path in ROOT.glob("tests/unit/*/test_*.c"))
PLUGSTACK = "slurm/plugstack.conf.d/dcprof.conf"

JOB = """
cd "$(mktemp -d)" && many_files 300 3 && tcp_prefork 127.0.0.1 2 20 1000 close && fork_flood 20 2 9
echo >"$(printf 'odd\\377\\n"name')"; cat missing 2>/dev/null
exec mpi_heat flawed
"""


def run_alone(folder, program, *arguments):
    """Returns its result, and whatever the sanitizers reported."""
    result = subprocess.run([SANITIZED / program, *arguments], cwd=ROOT, timeout=600,
                            env={**os.environ, "ASAN_OPTIONS": f"log_path={folder}/report"},
                            capture_output=True, text=True, errors="replace")
    return result, "".join(path.read_text() for path in folder.glob("report.*"))


@pytest.mark.parametrize("fault, words", [("heap", "heap-buffer-overflow"),
                                          ("integer", "signed integer overflow"),
                                          ("leak", "detected memory leaks")])
def test_a_fault_is_reported(tmp_path, fault, words):
    assert words in run_alone(tmp_path, "canary", fault)[1]


def test_every_program_is_instrumented():
    programs = [*SANITIZED.glob("bin/*"), SANITIZED / "lib/spank_dcprof.so"]
    assert {name for _, name in DAEMONS} < {program.name for program in programs}
    for program in [*programs, *(SANITIZED / name for name in UNIT_TESTS)]:
        code = program.read_bytes()
        assert b"__asan_report_load" in code and b"__ubsan_handle_" in code, program


@pytest.fixture(scope="module")
def unit_runs(tmp_path_factory):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {program: pool.submit(run_alone, tmp_path_factory.mktemp("unit"), program)
                for program in UNIT_TESTS}


@pytest.mark.parametrize("program", UNIT_TESTS)
def test_unit(unit_runs, program):
    result, reports = unit_runs[program].result()
    assert not reports, reports
    assert result.returncode == 0, result.stdout + result.stderr


def preloading():
    """For Slurm's programs, which load the plugin. Their own leaks are not ours to find."""
    libraries = subprocess.check_output(["ldd", SANITIZED / "canary"], text=True)
    return {"LD_PRELOAD": re.search(r"=> (\S+asan\S+)", libraries)[1],
            "ASAN_OPTIONS": f"detect_leaks=0:log_exe_name=1:log_path={LOG_PATH}"}


@pytest.fixture(scope="module")
def site(make_module_cluster, tmp_path_factory):
    """slurmd starts without the plugin, and again with it once it has the runtime preloaded."""
    etc = tmp_path_factory.mktemp("etc")
    (etc / PLUGSTACK).parent.mkdir(parents=True)
    (etc / PLUGSTACK).touch()
    (etc / "dcprof").mkdir()
    (etc / "dcprof/runtime").write_text(
        "#!/bin/sh\nexport APPTAINER_BIND=/var/tmp SINGULARITY_BIND=/var/tmp\n"
        f'exec {container_runtime()} "$@"\n')
    (etc / "dcprof/runtime").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("B", str(SANITIZED))
        cluster = make_module_cluster(nodes=len(NODES), etc=etc, settings={
            "plugin.runtime": "/etc/dcprof/runtime", "collector.linger_s": 0.1,
            "collector.first_checkpoint_s": 1, "server.settle_s": 0})
    for name in ("many_files", "tcp_prefork", "fork_flood"):
        shutil.copy(BUILD / "workloads" / name, cluster.state / "workloads")
    shutil.copy(cluster.state / "dcprof/share/dcprof/slurm.conf.d/plugstack.conf",
                cluster.state / "etc" / PLUGSTACK)
    for node in NODES:
        cluster.run("/run/sandbox/scripts/inside", "service", "restart", "slurmd", user="root",
                    node=node, env=preloading())
    return cluster


def take_reports(cluster, node):
    return as_root(cluster, node, f"tail -vn 200 {LOG_PATH}.* && rm {LOG_PATH}.*", check=False)


def start_job(cluster, script):
    return cluster.start_srun(f"-N{len(NODES)}", "--mpi=pmix", "env", "-u", "LD_PRELOAD", "sh",
                              "-c", script, dcprof="exact,interval=1", env=preloading())


def read_in_every_way(cluster, job):
    forms = ["--full", "--brief", "--html", "--trace", "--csv files", "--json -o saved.json"]
    commands = [*(f"report {job} {form}" for form in forms), f"compare {job} saved.json", "list",
                f"share {job}", "login", "login --revoke", f"api /legacy/?job={job}",
                f"api /api/get/all?job={job}", "api /metrics"]
    cluster.run("sh", "-ec", "".join(f"dcprof {command}\n" for command in commands))
    cluster.run("dcprof", "api", "site/mounts", user="root")


def test_a_cluster_run_is_clean(site):
    try:
        job = start_job(site, JOB)
        watch = site.start("dcprof", "watch", job.id)
        assert "ranks on 2 nodes" in job.wait().stderr
        watch.wait()
        profile = job.profile()
        read_in_every_way(site, job.id)
        wait_until_gone(site, NODES)
        with site.configured({"plugin.image": "/etc/gone.sif"}):
            batch = site.sbatch("srun true", env=preloading()).wait()
        site.service("restart", "server")
    finally:
        reports = "".join(take_reports(site, node) for node in ("login", *NODES))
        assert not reports, reports
    assert (profile["state"], profile["quality"]["gather"]) == ("complete", "mpi")
    assert profile["quality"]["layers"] == ["io", "net", "node", "syscalls", "time"]
    assert all(profile[table] for table in ("files", "syscalls", "connections", "series"))
    assert "gone.sif is missing" in batch.output


def test_a_report_from_any_daemon_would_be_found(site):
    """Each is sent a fatal signal, as its own user and inside the container."""
    job = start_job(site, "exec sleep 1000")
    wait_until(lambda: as_root(site, "n2", f"ss -Htn state established '{RELAY_PORTS}'"), "MPI")
    [stepd] = site.pids("slurmstepd", "n2")
    libraries = as_root(site, "n2", f"cat /proc/{stepd}/maps")
    assert "spank_dcprof.so" in libraries and preloading()["LD_PRELOAD"] in libraries
    for node, program in DAEMONS:
        site.kill(program, node, "ABRT")
        wait_until(lambda: f"{LOG_PATH}.{program}." in take_reports(site, node), program)
    site.run("scancel", job.id)
    job.wait(check=False)
