"""What other sites have: SingularityCE, Open MPI 5 and a later Slurm."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from container_runtime import container_runtime
from harness import BIN, BUILD, ROOT, wait_until
from prerequisites import skip_unless_ci

WRITTEN_BYTES = 1 << 20
HOLD = f"head -c {WRITTEN_BYTES} /dev/zero >out.$SLURM_JOB_ID.$SLURM_NODEID; cat"


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MAKELEVEL")}
    result = subprocess.run([*map(str, command)], cwd=ROOT, text=True, capture_output=True,
                            env={**environment, **options.pop("env", {})}, umask=0o22, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def from_conda_forge(name, package, program):
    """Its prefix: below /opt, because dcprof runs nothing from a folder that others can write."""
    prefix = Path(f"/opt/dcprof-{name}")
    if not (prefix / "bin" / program).exists():
        if not shutil.which("micromamba"):
            skip_unless_ci(f"{package} comes from conda-forge, and there is no micromamba")
        run("micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels",
            "-c", "conda-forge", package, env={"MAMBA_REMOTE_MAX_RETRIES": "8"})
    return prefix


def check_gather(cluster, program, mapped):
    """Runs a step on three nodes, during which `program` must have mapped that file."""
    def maps():
        return "".join(cluster.run("cat", f"/proc/{pid}/maps", user="root", node="n2",
                                   check=False).stdout for pid in cluster.pids(program, "n2"))

    job = cluster.start_srun("-N3", "sh", "-c", HOLD, dcprof="exact")
    wait_until(lambda: mapped in maps(), f"{program} to map {mapped}")
    profile = job.wait(input="").profile()
    assert (profile["state"], profile["quality"]["gather"]) == ("complete", "mpi")
    assert not profile["quality"]["layers_off"]
    assert [row["write_bytes"] for row in profile["files"] if "/out." in (row["path"] or "")] == \
        [WRITTEN_BYTES] * 3


def test_singularity_ce_as_the_runtime(make_cluster):
    prefix = from_conda_forge("singularity", "singularityce=3.9", "singularity")
    runtime = prefix / "bin/singularity"
    assert "singularity-ce" in run(runtime, "--version")
    cluster = make_cluster(settings={"plugin.runtime": runtime})
    check_gather(cluster, "starter", "/dcprof-singularity/")


def test_open_mpi_5_for_the_gather(make_cluster):
    """Builds the relay and the image with it. The reporter keeps the system's PMIx."""
    container_runtime()
    prefix = from_conda_forge("openmpi5", "openmpi=5.0", "ompi_info")
    build = BUILD / "openmpi5"
    shutil.rmtree(build, ignore_errors=True)
    (build / "pkgconfig").mkdir(parents=True)
    shutil.copy(prefix / "lib/pkgconfig/ompi-c.pc", build / "pkgconfig")
    relay = build / "bin/dcprof-relay"
    run("make", relay, f"B={build}", "COMPONENTS=daemon/relay",
        f"LIB={BUILD}/libdcprof-internal.a", env={"PKG_CONFIG_PATH": str(build / "pkgconfig")})
    (build / "bin/ompi_info").symlink_to(prefix / "bin/ompi_info")
    others = [BIN / f"dcprof{suffix}" for suffix in ("", "d", "-reporter", "-collector")]
    run("container/stage", build / "image", relay, *others,
        env={"PATH": f"{build}/bin:{os.environ['PATH']}"})

    cluster = make_cluster(settings={"plugin.image": "/run/sandbox/dcprof/openmpi5.sif"})
    run("container/pack", build / "image", cluster.state / "dcprof/openmpi5.sif")
    check_gather(cluster, "dcprof-relay", "libopen-pal.so.80")


def test_the_plugin_builds_against_the_slurm_of_debian_13():
    """A stable suite, so that the result depends on dcprof alone. `make check-newest` has more."""
    build = BUILD / "later-slurm"
    run("tests/stacks/fetch-slurm-headers", "trixie", build)
    run("make", build / "lib/slurm-version", f"B={build}", "COMPONENTS=spank",
        f"LIB={BUILD}/libdcprof-internal.a", f"CPPFLAGS=-I{build}/usr/include")
    version = tuple(map(int, (build / "lib/slurm-version").read_text().split(".")))
    assert version[:2] == (24, 11)

    def symbols(*arguments):
        return set(re.findall(r" (\w*(?:slurm|spank)\w*)$", run("nm", *arguments), re.M))

    needed = symbols("-D", "--undefined-only", build / "lib/spank_dcprof.so")
    assert "spank_get_item" in needed
    assert needed <= symbols("--defined-only", *build.glob("usr/lib/*/libslurm.a"))
