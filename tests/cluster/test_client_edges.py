"""The client's rough edges that need Slurm or a server."""
import re
import subprocess

import pytest

from harness import wait_until

OLD_PLUGIN = ('const char plugin_name[] = "dcprof", plugin_type[] = "spank";\n'
              'const unsigned plugin_version = 21 << 16 | 8 << 8 | 8;\n')


@pytest.mark.parametrize("line, seen, fix", [
    ("optional {}/spank_dcprof.so", "21.08.8", "another release of Slurm"),
    ("required {}/spank_dcprof.so", "21.08.8", "another release of Slurm"),
    ("optional {}/gone/spank_dcprof.so", "No such file", "correct its path"),
])
def test_doctor_says_why_slurm_refuses_the_plugin(cluster, line, seen, fix):
    folder = cluster.state / "work/old-plugin"
    folder.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-x", "c", "-o", folder / "spank_dcprof.so", "-"],
                   input=OLD_PLUGIN, text=True, check=True)
    (folder / "plugstack.conf").write_text(line.format(folder) + "\n")
    result = cluster.run(
        "unshare", "--mount", "sh", "-ec",
        f"mount --bind {folder}/plugstack.conf /etc/slurm/plugstack.conf; dcprof doctor --login",
        user="root", check=False)
    [(said, advised)] = re.findall(r"FAIL +plugstack +(.*)\n +fix: +(.*)", result.stdout)
    assert seen in said and fix in advised and "plugstack.conf" not in advised


def test_api_into_a_full_device(cluster):
    result = cluster.run("sh", "-c", "dcprof api openapi.json >/dev/full", check=False)
    assert (result.returncode, result.stderr) == (
        1, "dcprof: cannot write the result: No space left on device\n")


def offered_jobs(cluster, command, *settings):
    """Completion gives up on a controller or a server that takes a second, so ask again."""
    script = ('. $0/dcprof/share/bash-completion/completions/dcprof; COMP_WORDS=(dcprof $1 ""); '
              'COMP_CWORD=2; _dcprof; echo "${COMPREPLY[*]}"')
    return cluster.run("env", *settings, "bash", "-c", script, cluster.state,
                       command).stdout.split()


def test_completion_offers_the_jobs_in_the_queue(cluster):
    job = cluster.run("sbatch", "--parsable", "--hold", "--wrap", "true").stdout.strip()
    try:
        wait_until(lambda: job in offered_jobs(cluster, "watch"))
    finally:
        cluster.run("scancel", job)


def test_completion_offers_the_jobs_that_only_the_server_remembers(cluster):
    job = cluster.run("srun", "--dcprof", "printenv", "SLURM_JOB_ID").stdout.strip()
    wait_until(lambda: job in offered_jobs(cluster, "share", "SLURM_CONF=/dev/null"))
