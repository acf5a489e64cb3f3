"""dcprof doctor passes a sound installation, and names the fix for a broken one."""
import re

import pytest


def doctor(cluster, *options, settings=(), **where):
    """Returns {check: (label, text and fix)}. Changes go into a copy of the configuration."""
    copy = cluster.config.with_name("doctor.conf")
    copy.write_text(cluster.config.read_text() + "".join(f"{line}\n" for line in settings))
    result = cluster.run("dcprof", "doctor", "--config", "/etc/dcprof/doctor.conf", *options,
                         check=False, **where)
    rows = re.findall(r"^  (\w+) +(\w+) +(.*(?:\n +fix:.*)?)", result.stdout, re.MULTILINE)
    assert result.returncode == any(label == "FAIL" for label, _, _ in rows)
    return {name: (label, text) for label, name, text in rows}


@pytest.mark.parametrize("where, expected, absent", [
    ({"node": "n1", "user": "root"}, {"munge", "server", "plugstack", "bpf", "image"}, "database"),
    ({"user": "root"}, {"server", "slurm", "certificate", "database", "pages"}, "kernel"),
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
        "[server]", "tls_key_file = /etc/dcprof/ca.pem", "database = /tmp/db", "web_dir = /tmp"])
    for name, fix in {"server": "systemctl start dcprof-server", "passwd": "useradd",
                      "image": "runtime = none", "spool": "install -d", "nodes": "sinfo",
                      "certificate": "chmod 600", "database": "install -d",
                      "pages": "web_dir"}.items():
        assert checks[name][0] == "FAIL" and fix in checks[name][1], name


@pytest.mark.parametrize("settings, name, words", [
    (["[plugin]", "runtme = none"], "config", "the nearest is 'runtime'"),
    (["[site]", "munge_socket = /run/none"], "munge", "systemctl start munge"),
    (["[site]", "url = https://login-v6:1"], "server", "open its port"),
    (["[site]", "ca_file ="], "server", "ca_file in [site]"),
])
def test_login_node_failures(cluster, settings, name, words):
    label, text = doctor(cluster, "--login", settings=settings)[name]
    assert label == "FAIL" and words in text
