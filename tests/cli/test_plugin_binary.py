"""The plugin runs inside srun and slurmstepd, so it must not be able to abort them."""
import subprocess

from harness import BUILD


def test_the_plugin_links_nothing_that_aborts():
    """lib/util's allocators and buffers do, when memory runs out."""
    imports = subprocess.run(["nm", "--dynamic", "--undefined-only", "--without-symbol-versions",
                              BUILD / "lib/spank_dcprof.so"],
                             text=True, capture_output=True, check=True).stdout.split()
    assert "spank_get_item" in imports and "abort" not in imports
