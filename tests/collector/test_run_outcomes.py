"""How a command ended under `dcprof run`, through the wrappers above the process at fault."""
import json

import pytest

from local_run import environment

CRASH = "sh -c 'kill -SEGV $$'"
THREAD_CRASH = ("import ctypes, threading, time; "
                "threading.Thread(target=ctypes.string_at, args=[1, 8]).start(); time.sleep(60)")
CHECKED = "import subprocess; subprocess.run(['sh', '-c', 'kill -FPE $$'], check=True)"


@pytest.mark.parametrize("command, ending", [
    (["true"], ("completed", None, None)),
    (["sh", "-c", "yes | head -1 >/dev/null; exit 3"], ("failed", None, 3)),
    (["sh", "-c", "kill -TERM $$"], ("signal", "SIGTERM", 143)),
    (["sh", "-c", f"{CRASH}; code=$?; grep x /dev/null; exit $code"], ("signal", "SIGSEGV", 139)),
    (["sh", "-c", f"{CRASH}; true"], ("completed", None, None)),
    (["timeout", "0.1", "sleep", "60"], ("failed", None, 124)),
    (["python3", "-c", THREAD_CRASH], ("signal", "SIGSEGV", 139)),
    (["python3", "-c", CHECKED], ("signal", "SIGFPE", 136)),
], ids=["success", "exit", "signal", "passed on", "survived", "timeout", "thread", "python"])
def test_the_outcome(dcprof, command, ending):
    result = dcprof("run", "--json", "--layers", "net", "--", "prlimit", "--core=0", *command,
                    check=False, env=environment())
    job = json.loads(result.stdout)["job"]
    assert (job["outcome"], job["signal"], job["failed_exit_code"]) == ending
