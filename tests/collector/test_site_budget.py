"""The site's overhead budget decides how much of a job is traced."""
from local_run import profile_of

# Far more than the small burst below pays for.
STORM = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=300000", "status=none"]


def coverage(folder, settings):
    (config := folder / "dcprof.conf").write_text(f"[governor]\n{settings}\n")
    profile = profile_of(*STORM, layers="io,syscalls", env={"DCPROF_CONF": config})
    return profile["quality"]["syscall_coverage"]


def test_a_larger_budget_traces_what_a_smaller_one_cannot(tmp_path):
    assert coverage(tmp_path, "budget_percent = 0.1\nburst_s = 0.02") < 1
    assert coverage(tmp_path, "budget_percent = 100\nburst_s = 60") == 1
