"""Apptainer or Singularity, for the tests that need one."""
import os
import subprocess

import pytest

from harness import ROOT


def container_runtime():
    """Its path. Without one the test is skipped, but in CI it fails."""
    found = subprocess.run([ROOT / "container/find-runtime"], capture_output=True, text=True)
    if found.returncode != 0:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "it needs Apptainer or Singularity; install one, or micromamba and then `make deps`")
    return found.stdout.strip()
