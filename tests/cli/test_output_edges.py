"""Where results go when the disk is full, the names that --csv takes, and completion."""
import os
import re
import subprocess

import pytest

from harness import BIN, ROOT
from prerequisites import skip_unless_ci

LOG = ROOT / "tests/fixtures/import/strace/f-ttt-T-y.strace"


@pytest.fixture(scope="module")
def saved(dcprof, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "job.json"
    dcprof("import", "--json", "-o", path, LOG)
    return path


@pytest.mark.parametrize("prepare", [":", "ln out other", "mv out real; ln -s real out"],
                         ids=["plain", "linked", "symlink"])
def test_a_full_disk_leaves_the_old_file(saved, tmp_path, prepare):
    if os.geteuid() != 0:
        skip_unless_ci("mounting a small file system needs root")
    result = subprocess.run(["unshare", "--mount", "sh", "-c", f"""
        mount -t tmpfs -o size=8k none {tmp_path} && cd {tmp_path} || exit
        echo old >out; {prepare}; before=$(ls -A)
        for command in "import --json {LOG}" "report --html {saved}"; do
            {BIN}/dcprof $command -o out; echo $?
        done
        head -c 4096 /dev/zero >.rest
        [ -e other ] || {BIN}/dcprof compare --json {saved} {saved} -o out 2>/dev/null
        rm .rest; cat out; test "$(ls -A)" = "$before" """], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "1\n1\nold\n")
    assert result.stderr == "dcprof: cannot write out: No space left on device\n" * 2


def test_a_file_keeps_its_mode_and_its_links(dcprof, saved, tmp_path):
    expected = dcprof("report", saved, "--csv", "job").stdout
    real, link, twin = (tmp_path / name for name in ("real", "link", "twin"))
    link.symlink_to("real")
    dcprof("report", saved, "--csv", "job", "-o", link, umask=0o027)
    assert (real.read_text(), real.stat().st_mode & 0o777) == (expected, 0o640)
    for prepare in lambda: real.chmod(0o604), lambda: twin.hardlink_to(real):
        real.write_text("old" * 9000)
        prepare()
        dcprof("report", saved, "--csv", "job", "-o", link)
        assert (real.read_text(), real.stat().st_mode & 0o777) == (expected, 0o604)
    assert link.is_symlink() and twin.samefile(real) and len(list(tmp_path.iterdir())) == 3


def test_a_pipe_and_a_descriptor_are_written_to(dcprof, saved, tmp_path):
    command = ["report", saved, "--brief"]
    expected = dcprof(*command).stdout
    assert dcprof(*command, "-o", "/dev/stdout").stdout == expected
    with open(tmp_path / "file", "w+") as file:
        print("old", file=file, flush=True)
        file.seek(0)
        subprocess.run([BIN / "dcprof", *command, "-o", "/dev/stdout"], stdout=file, check=True)
        assert file.read() == expected
    with open(tmp_path / "empty", "w+") as file:
        dcprof(*command, "-o", file.name)
        assert file.read() == expected
    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        dcprof(*command, "-o", tmp_path / "fifo")
        assert fifo.read() == expected


@pytest.mark.parametrize("arguments", [["--version"], ["schema"], ["import", "--html", LOG]])
def test_a_full_device_is_named(arguments):
    with open("/dev/full", "w") as full:
        result = subprocess.run([BIN / "dcprof", *arguments], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (
        1, b"dcprof: cannot write the result: No space left on device\n")


def test_csv_takes_every_section(dcprof, saved):
    sections = dcprof("report", saved, "--section", "?", check=False).stderr
    tables = {name: dcprof("report", saved, "--csv", name).stdout
              for name in re.search(r"there are: (.*) \(", sections)[1].split(", ")}
    for section, table in ("lookups", "failed_lookups"), ("peers", "endpoints"):
        assert tables[section] == dcprof("report", saved, "--csv", table).stdout
    assert "missing,ENOENT" in tables["lookups"]


def complete(*words):
    return subprocess.run(
        ["bash", "-c", '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _dcprof; '
         'echo "${COMPREPLY[*]}"', ROOT / "packaging/dcprof.bash", BIN / "dcprof", *words],
        check=True, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("words, expected", [
    (["report", "--section", "loo"], ["lookups"]),
    (["report", "--section", "=", "files,time,pe"], ["files,time,peers"]),
    (["import", "--csv", "li"], ["libraries", "links"]),
    (["run", "--layers", "net,s"], ["net,syscalls"]),
    (["list", "--outcome", "ti"], ["timeout"]),
    (["list", "--state", "="], ["complete", "partial", "running"]),
    (["list", "--finding", "fsync"], ["fsync_storm"]),
    (["report", "--ht"], ["--html"]),
    (["report", "--output", ""], []),
])
def test_completion_offers_values(words, expected):
    assert complete(*words) == expected
