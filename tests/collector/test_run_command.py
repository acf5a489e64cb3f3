"""`dcprof run` as a command."""
import json
import os
import signal
import subprocess

import pytest

from container_runtime import container_runtime
from harness import BIN, BUILD, PATIENCE_S, ROOT, WORKLOADS
from local_run import NOBODY, environment, profile_of


@pytest.fixture
def run(dcprof):
    return lambda *arguments, input="", **env: dcprof("run", *arguments, check=False, input=input,
                                                      env=environment(**env))


def test_it_passes_on_input_output_and_exit_status(run):
    result = run("--json", "sh", "-c", "cat >&2; exit 3", input="hello")
    assert (result.returncode, result.stderr) == (3, "hello")
    profile = json.loads(result.stdout)
    assert (profile["state"], profile["job"]["exit_code"], profile["job"]["name"]) == (
        "complete", 3, "sh")
    assert profile["quality"]["layers"] == ["io", "net", "node", "syscalls", "time"]


def test_the_command_has_only_the_rights_and_descriptors_of_the_invoking_user():
    profile = profile_of("sh", "-c", "id -u; id -G; grep CapPrm /proc/$$/status; ls /proc/$$/fd",
                         env={"SUDO_UID": NOBODY}, cwd="/")
    assert profile["stdout"].split() == [str(NOBODY), str(NOBODY), "CapPrm:", "0" * 16,
                                         "0", "1", "2"]
    assert (profile["job"]["uid"], profile["job"]["user"]) == (NOBODY, "nobody")


def test_so_has_the_report_and_the_command_does_not_run_in_vain(run, tmp_path):
    result = run("-o", tmp_path / "report", "echo", "ran", SUDO_UID=NOBODY)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Permission denied" in result.stderr


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_command_has_a_report(send, number):
    with subprocess.Popen(
            ["env", "--default-signal", BIN / "dcprof", "run", "--json", "--layers", "net", "cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment(),
            start_new_session=True) as process:
        process.stdin.write(b"running\n")
        process.stdout.readline()
        send(process.pid, number)
        profile = json.loads(process.stdout.read())
        assert process.wait(PATIENCE_S) == profile["job"]["exit_code"] == 128 + number


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "needs a command"),
    (["--layers", "nett", "true"], 2, "no layer 'nett'"),
    (["--json", "--full", "true"], 2, "cannot go with --json"),
    (["--interval", "0", "true"], 2, "--interval takes"),
    (["--layers", "net", "no-such-program"], 127, "cannot run no-such-program"),
])
def test_mistakes_are_named(run, arguments, status, message):
    result = run(*arguments)
    assert result.returncode == status and message in result.stderr


def test_without_root_it_asks_for_sudo():
    with open(BIN / "dcprof", "rb") as program:
        result = subprocess.run(["/proc/self/fd/0", "run", "true"], stdin=program, user=NOBODY,
                                capture_output=True, text=True, cwd="/")
    assert result.returncode == 1 and "sudo" in result.stderr


def test_the_image_runs_it_on_its_own():
    runtime = container_runtime()
    result = subprocess.run(
        [runtime, "exec", "--no-privs", "--add-caps", "CAP_BPF,CAP_PERFMON,CAP_SYS_ADMIN", "--bind",
         f"{WORKLOADS}:/tmp", BUILD / "lib/dcprof.sif", "dcprof", "run", "--json", "--",
         "/tmp/tcp_prefork", "127.0.0.1", "1", "1", "1000", "close"],
        capture_output=True, text=True, env=environment(), cwd="/", timeout=PATIENCE_S)
    assert result.returncode == 0, result.stderr
    profile = json.loads(result.stdout)
    assert (profile["totals"]["tcp_tx_bytes"], profile["quality"]["layers_off"]) == (1500, [])


def test_the_image_imports_as_the_host_does(dcprof):
    fixtures = ROOT / "tests/fixtures/import"
    names = ["strace/f-ttt-T-y.strace", "bcc/tcplife-libbpf-T-w.txt", "capture/loopback.pcapng"]
    result = subprocess.run(
        [container_runtime(), "exec", "--no-privs", "--bind", f"{fixtures}:/tmp", "--pwd", "/tmp",
         BUILD / "lib/dcprof.sif", "dcprof", "import", "--json", *names],
        capture_output=True, text=True, env=environment(), cwd="/", timeout=PATIENCE_S)
    assert result.returncode == 0, result.stderr
    on_host = dcprof("import", "--json", *names, cwd=fixtures, env=environment())
    assert json.loads(result.stdout) == json.loads(on_host.stdout)
