"""dcprof doctor passes a sound installation, and names the fix for a broken one."""
import re

import pytest


def doctor(cluster, *options, settings=(), staged=None, **where):
    """Returns {check: (label, text and fix)}. Changes go into a copy of the configuration, and
    the shell commands in `staged` act on mounts that only this doctor sees."""
    stage = ["unshare", "--mount", "sh", "-ec", f'{staged}\nexec "$@"', "-"] if staged else []
    copy = cluster.config.with_name("doctor.conf")
    copy.write_text(cluster.config.read_text() + "".join(f"{line}\n" for line in settings))
    result = cluster.run(*stage, "dcprof", "doctor", "--config", "/etc/dcprof/doctor.conf",
                         *options, check=False, **where)
    rows = re.findall(r"^  (\w+) +(\w+) +(.*(?:\n +fix:.*)?)", result.stdout, re.MULTILINE)
    assert result.returncode == any(label == "FAIL" for label, _, _ in rows)
    return {name: (label, text) for label, name, text in rows}


@pytest.mark.parametrize("where, expected, absent", [
    ({"node": "n1", "user": "root"}, {"munge", "server", "plugstack", "bpf", "image", "upload"},
     "database"),
    ({"user": "root"}, {"server", "slurm", "certificate", "database", "pages", "files"},
     "kernel"),
    ({"user": "user1"}, {"server", "plugstack"}, "kernel"),
])
def test_the_sandbox_is_sound(cluster, where, expected, absent):
    checks = doctor(cluster, **where)
    assert not [row for row in checks.values() if row[0] == "FAIL"]
    assert {checks[name][0] for name in expected} == {"ok"} and absent not in checks


def test_each_failure_comes_with_its_fix(cluster):
    checks = doctor(cluster, "--compute", "--server", user="root", node="n1", settings=[
        "[site]", "url = https://login:1", "relay_user = nobody-here",
        "[plugin]", "runtime = /bin/true", "image = /etc/gone.sif",
        "[reporter]", "spool_dir = /tmp", "nodes = n[1-",
        "[server]", "tls_key_file = /etc/dcprof/ca.pem", "database = /tmp/db", "web_dir = /tmp",
        "support_group = nobody-here"])
    assert checks["staff"][0] == "warn" and "nobody-here" in checks["staff"][1]
    for name, fix in {"server": "systemctl start dcprof-server", "passwd": "useradd",
                      "image": "runtime = none", "spool": "install -d", "nodes": "sinfo",
                      "certificate": "chmod 600", "database": "install -d",
                      "pages": "web_dir", "files": "chmod go-w",
                      "upload": "failures above"}.items():
        assert checks[name][0] == "FAIL" and fix in checks[name][1], name


def test_an_unfit_compute_node(cluster):
    """The kernel's state is what its files say. Port 6818 is slurmd's."""
    checks = doctor(cluster, "--compute", user="root", node="n1", staged="""
        mount -t tmpfs none /sys/kernel; mount -t tmpfs none /sys/fs; mount -t tmpfs none /tmp
        mkdir /sys/kernel/security /sys/fs/selinux
        echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown
        echo 1 >/sys/fs/selinux/enforce
        echo 21.08.8 >/tmp/version
        mount --bind /tmp/version /run/sandbox/dcprof/lib/dcprof/slurm-version
        mount --bind /dev/null /etc/slurm/plugstack.conf
        sed 's/:2101:/:2002:/' /etc/passwd >/tmp/passwd
        mount --bind /tmp/passwd /etc/passwd
        """, settings=["[reporter]", "port = 6818"])
    assert checks["selinux"][0] == "warn" and "ausearch" in checks["selinux"][1]
    for name, fix in {"kernel": "CONFIG_DEBUG_INFO_BTF", "lockdown": "lockdown=integrity",
                      "slurm": "this Slurm's headers", "plugstack": "optional /run/sandbox/",
                      "port": "another port", "upload": "usermod"}.items():
        assert checks[name][0] == "FAIL" and fix in checks[name][1], name


def test_a_token_must_be_private_and_a_policy_name_real_groups(cluster):
    checks = doctor(cluster, "--compute", node="n1", settings=[
        "[reporter]", "token_file = /etc/hosts", "[plugin]", "users = user1 @nobody-here"])
    assert checks["upload"][0] == "FAIL" and "chown dcprof /etc/hosts" in checks["upload"][1]
    assert checks["policy"][0] == "warn" and "'@nobody-here'" in checks["policy"][1]


@pytest.mark.parametrize("settings, name, words", [
    (["[plugin]", "default_layers = net other:tiem,node"], "policy", "'other:tiem'"),
    (["[site]", "ca_file = /tmp"], "permissions", "chmod go-w"),
    (["[findings]", "disabled = smal_io"], "config", "small_io"),
    (["[site]", "ca_file = /etc/dcprof/ca.key"], "permissions", "chmod 644 /etc/dcprof/ca.key"),
    (["[site]", "url ="], "server", "https://HOST:PORT"),
    (["[plugin]", "runtme = none"], "config", "the nearest is 'runtime'"),
    (["[site]", "munge_socket = /run/none"], "munge", "systemctl start munge"),
    (["[site]", "url = https://login-v6:1"], "server", "open its port"),
    (["[site]", "ca_file ="], "server", "ca_file in [site]"),
])
def test_login_node_failures(cluster, settings, name, words):
    label, text = doctor(cluster, "--login", settings=settings)[name]
    assert label == "FAIL" and words in text


@pytest.mark.parametrize("setting, word", [
    ("partitions = main mian", "'mian'"),
    ("default_layers = net other:time otehr:time,node", "'otehr:time'"),
])
def test_a_misspelt_partition_is_named(cluster, setting, word):
    label, text = doctor(cluster, "--login", settings=["[plugin]", setting])["policy"]
    assert label == "warn" and word in text


def test_the_servers_token_must_be_private(cluster):
    label, text = doctor(cluster, "--server", settings=[
        "[server]", "forward_token_file = /etc/hosts"])["files"]
    assert label == "FAIL" and "chmod 600 /etc/hosts" in text
