"""What becomes of a test whose prerequisite is missing."""
import os
import subprocess

import pytest


def skip_unless_ci(reason):
    """In CI it fails instead."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def needs_page_cache(folder):
    if subprocess.check_output(["stat", "-f", "-c", "%T", folder], text=True).strip() == "tmpfs":
        pytest.skip("the folder is in memory, not on storage")
