"""Apptainer or Singularity, for the tests that need one."""
import subprocess

from harness import ROOT
from prerequisites import skip_unless_ci


def container_runtime():
    """Its path. Without one the test is skipped, but in CI it fails."""
    found = subprocess.run([ROOT / "container/find-runtime"], capture_output=True, text=True)
    if found.returncode != 0:
        skip_unless_ci(
            "it needs Apptainer or Singularity; install one, or micromamba and then `make deps`")
    return found.stdout.strip()
