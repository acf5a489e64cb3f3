"""What the tests of the io and syscalls layers share."""
import os

from local_run import profile_of

MEBIBYTE = 1 << 20


def exact_profile(folder, *command, layers="io,syscalls", **options):
    """Runs the command in the folder, with the hooks held on."""
    profile = profile_of(*command, layers=layers, exact=True, cwd=folder, **options)
    assert profile["quality"]["syscall_coverage"] == 1
    assert profile["quality"]["lost_events"] == 0
    return profile


def files_in(profile, folder):
    """The rows of the files below a folder, by their relative paths."""
    return {os.path.relpath(row["path"], folder): row for row in profile["files"]
            if (row.get("path") or "").startswith(f"{folder}/")}


def pick(row, *columns):
    return [row[column] for column in columns]
