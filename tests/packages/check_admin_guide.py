"""`make check-packages`: the admin guide's own commands, on two fresh machines with no checkout.

n1 is the login node, the server and a compute node; n2 is a configless compute node. The tests
are one story, in order.
"""
import json
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, Command, wait_until
from manual import shell_blocks

PACKAGES = sorted((BUILD / "packages").glob("*.deb"))
MACHINES = ("n1", "n2")
WRITTEN_BYTES = 300000
WRITE = f"head -c {WRITTEN_BYTES} /dev/zero >/tmp/data"


def machines(*arguments):
    return Command([ROOT / "tests/packages/machines", *arguments], os.environ)


def start(machine, script, user="root"):
    return machines("run", machine, "runuser", "--login", user, "-c", f"set -eo pipefail\n{script}")


def run(machine, script, user="root", **options):
    return start(machine, script, user).wait(**{"timeout": 300, **options})


def commands(heading):
    blocks = [block for page in ("install", "server")
              for block in shell_blocks(f"docs/admin/{page}.md", heading)]
    assert blocks, f"the guide has no commands under {heading}"
    return blocks


def follow(heading, *where):
    for machine in where:
        run(machine, "".join(commands(heading)))


def profile(job):
    return json.loads(run("n1", f"dcprof report --json --wait 60 {job}", "user1").stdout)


def written(result):
    return [row["write_bytes"] for row in result["files"] if row["path"] == "/tmp/data"]


def unit_property(machine, unit, name):
    return run(machine, f"systemctl show --value --property {name} {unit}").stdout.strip()


@pytest.fixture(scope="module")
def installed():
    machines("up", "2", *PACKAGES).wait(timeout=1800)
    try:
        follow("2.", *MACHINES)
        follow("3.", "n1")
        for path in ("/etc/dcprof/dcprof.conf", "/etc/dcprof/ca.pem"):
            run("n2", f"cat >{path}", input=run("n1", f"cat {path}").stdout)
        follow("4.", *MACHINES)
        follow("5.", "n1")
        follow("Configless", "n1")
        wait_until(lambda: "--dcprof" in run("n2", "srun --help").stdout, "n2's new plugstack.conf")
        yield
    finally:
        machines("down").wait()


def test_lintian_finds_no_error():
    assert len(PACKAGES) == 3
    subprocess.run(["lintian", "--fail-on", "error", *PACKAGES], check=True)


@pytest.mark.parametrize("machine", MACHINES)
def test_doctor_finds_nothing_amiss(installed, machine):
    report = run(machine, commands("6.")[0]).stdout
    assert "systemd starts dcprofd" in report and not re.search("^  warn", report, re.MULTILINE)


def test_a_user_profiles_a_job(installed):
    job = run("n1", commands("6.")[1], "user1")
    assert job.stderr.startswith("dcprof: 1.0  hostname")
    assert re.search("^ *1 .*hostname", job.stdout, re.MULTILINE)


def test_the_hardened_units_gather_every_layer_over_mpi(installed):
    run("n1", f"srun --dcprof=exact --exclusive -N2 sh -c '{WRITE}; sleep 5'", "user1")
    result = profile("2.0")
    assert (result["state"], result["quality"]["gather"]) == ("complete", "mpi")
    assert result["quality"]["layers"] == ["io", "net", "node", "syscalls", "time"]
    assert sum(written(result)) == 2 * WRITTEN_BYTES
    for machine in MACHINES:
        group = run(machine, "cat /proc/$(pgrep -x dcprofd)/cgroup").stdout
        assert "0::/system.slice/dcprofd.service\n" in group


def test_a_backup_restores_under_the_hardened_unit(installed):
    backup, restore = commands("Backups")
    run("n1", backup)
    run("n1", "dcprof-server --delete-user user1")
    assert run("n1", "dcprof report 2.0", "user1", check=False).returncode == 1
    run("n1", restore)
    assert profile("2.0")["state"] == "complete"


def test_a_server_that_cannot_start_says_so_and_doctor_says_why(installed):
    run("n1", "chown root /etc/dcprof/server.key")
    assert run("n1", "systemctl restart dcprof-server", check=False).returncode != 0
    assert "chown dcprof-server /etc/dcprof/server.key" in run("n1", "dcprof doctor || :").stdout
    run("n1", "chown dcprof-server /etc/dcprof/server.key; systemctl restart dcprof-server")


def test_an_upgrade_keeps_the_settings_the_profiles_and_a_running_job(installed):
    job = start("n1", f"srun --dcprof=exact --exclusive -N2 sh -c 'touch /tmp/began; "
                      f"until [ -e /tmp/upgraded ]; do sleep 0.1; done; {WRITE}'", "user1")
    server = unit_property("n1", "dcprof-server", "MainPID")
    for machine in MACHINES:
        wait_until(lambda: run(machine, "test -e /tmp/began", check=False).returncode == 0)
        run(machine, r"""for file in *.deb; do
            dpkg-deb --raw-extract $file new
            sed -i -E 's/^Version: .*/&.1/; s/(dcprof \(= [^)]*)/\1.1/' new/DEBIAN/control
            [ ! -d new/etc/dcprof ] || echo '# new' >>new/etc/dcprof/dcprof.conf
            dpkg-deb -Znone --build new $file && rm -r new; done""")
        follow("Upgrades", machine)
        versions = run(machine, "dpkg-query --show --showformat '${Version}\n' 'dcprof*'").stdout
        assert [version[-2:] for version in versions.split()] == [".1"] * (3 - (machine == "n2"))
    assert unit_property("n1", "dcprof-server", "MainPID") not in (server, "0")
    for machine in MACHINES:
        run(machine, "touch /tmp/upgraded")
    job.wait()
    assert sum(written(profile("3.0"))) == 2 * WRITTEN_BYTES
    assert profile("2.0")["state"] == "complete"


def test_removing_leaves_only_what_the_guide_says(installed):
    unplug, purge = commands("Removing")
    run("n1", unplug)
    follow("Configless", "n1")
    for machine in MACHINES:
        run(machine, purge)
        wait_until(lambda: not run(machine, "pgrep dcprof", check=False).stdout, "dcprof to end")
    left = run("n1", "find /etc /usr /var/spool /var/lib/dcprof -name '*dcprof*' -prune").stdout
    assert sorted(left.split()) == ["/etc/dcprof", "/var/lib/dcprof", "/var/spool/dcprof"]
    job = run("n1", "srun -N2 hostname", "user1")
    assert (sorted(job.stdout.split()), job.stderr) == (list(MACHINES), "")
