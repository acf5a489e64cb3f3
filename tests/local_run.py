"""Profiles of commands on this machine, by `dcprof run`."""
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import BIN, PATIENCE_S, WORKLOADS

NOBODY = 65534


def environment(**extra):
    """Workloads are on PATH, and neither sudo's caller nor this machine's settings show."""
    inherited = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}
    return {**inherited, "PATH": f"{WORKLOADS}:{os.environ['PATH']}", "DCPROF_CONF": "/dev/null",
            "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            **{name: str(value) for name, value in extra.items()}}


def profile_of(*command, layers="net", exact=False, wrapper=(), env=None, cwd=None):
    """Returns the profile, with the command's standard output under "stdout"."""
    with tempfile.NamedTemporaryFile() as output:
        if env and "SUDO_UID" in env:
            os.chown(output.name, env["SUDO_UID"], -1)
        result = subprocess.run(
            [*wrapper, BIN / "dcprof", "run", "--layers", layers, "--json", "-o", output.name,
             *(["--exact"] if exact else []), "--", *map(str, command)],
            stdin=subprocess.DEVNULL, capture_output=True, text=True,
            env=environment(**(env or {})), cwd=cwd, timeout=PATIENCE_S)
        assert result.returncode == 0, result.stderr
        return {**json.loads(Path(output.name).read_text()), "stdout": result.stdout}


def by_name(profile):
    return {process["comm"]: process for process in profile["processes"]}
