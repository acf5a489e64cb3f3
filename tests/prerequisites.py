"""What becomes of a test whose prerequisite is missing."""
import os

import pytest


def skip_unless_ci(reason):
    """In CI it fails instead."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
