"""What only recent releases of Slurm have. check-newest names this file; `make test` does not."""


def test_hooks_that_run_in_a_clone_within_the_jobs_namespace(make_cluster, tmp_path):
    """With contain_spank the task hooks share stepd's memory but not its descriptors."""
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/job_container.conf").write_text(
        "AutoBasePath=true\nBasePath=/var/spool/containers\n")
    cluster = make_cluster(nodes=2, etc=tmp_path, slurm=[
        "NamespaceType=namespace/tmpfs", "PrologFlags=Contain",
        "SlurmdParameters=config_overrides,contain_spank"])
    # The second job meets the dcprofd that was forked in the first one's namespace.
    for _ in range(2):
        job = cluster.srun("-N2", "-n4", "sh", "-c",
                           "head -c 4096 /dev/zero >/tmp/$SLURM_PROCID; exit 3", check=False,
                           dcprof="exact")
        profile = job.profile()
        assert (job.returncode, profile["job"]["exit_code"]) == (3, 3)
        assert (profile["state"], profile["quality"]["gather"]) == ("complete", "mpi")
        assert [rank["file_write_bytes"] for rank in profile["ranks"]] == [4096] * 4
