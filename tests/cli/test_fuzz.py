"""A short, seeded run of each fuzz target. `make fuzz` is the long one."""
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/fuzz").glob("*.c")))
def test_fuzz_target(name, tmp_path):
    seeds = [folder for parent in ("tests/fixtures/import", "tests/fuzz")
             if (folder := ROOT / parent / name).is_dir()]
    assert seeds
    # Hints from comparisons hold addresses, which would make each run a different one.
    result = subprocess.run(
        [BUILD / "fuzz" / f"fuzz-{name}", "-seed=1", "-runs=500", "-max_len=16384", "-entropic=0",
         "-reload=0", "-use_cmp=0", "-use_memmem=0", tmp_path, *seeds],
        cwd=tmp_path, capture_output=True, errors="replace", timeout=PATIENCE_S)
    assert result.returncode == 0 and "Done 500 runs" in result.stderr, result.stderr[-5000:]
