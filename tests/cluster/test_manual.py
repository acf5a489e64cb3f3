"""Every example of the users' pages and of `--help` runs as it is written.

The admin guide's are run by `make check-packages`.
"""
import gzip
import re
import shutil
import subprocess

import pytest

from harness import BIN, ROOT
from manual import shell_blocks

PAGES = [f"docs/{name}.md" for name in
         ("user/guide", "user/files", "user/import", "user/network", "user/outcomes",
          "user/running", "user/web", "reference/profile")]
USER1_UID = 2001
# Examples with sudo run as root, which then tells dcprof who asked, as sudo does.
PRELUDE = f"""set -eo pipefail
sudo() {{ SUDO_USER=user1 SUDO_UID={USER1_UID} SUDO_GID={USER1_UID} "$@"; }}
"""


def help_examples():
    def text(*command):
        return subprocess.check_output([BIN / "dcprof", *command, "--help"], text=True)

    commands = re.findall(r"^  ([a-z]+)  ", text(), re.MULTILINE)
    assert "report" in commands
    return {f"{command} --help": re.split(r"^examples?:\n", text(command), flags=re.MULTILINE)[1]
            for command in commands}


def lay_out(folder):
    """The files that the examples name."""
    recordings = ROOT / "tests/fixtures/import"
    folder.mkdir()
    shutil.chown(folder, USER1_UID)
    for name in ("solver", "app", "fetch-data"):
        (folder / name).write_text("#!/bin/sh\npython3 -S -c pass\necho 1 >/tmp/result.$$\n")
        (folder / name).chmod(0o755)
    (folder / "Makefile").write_text("all:\n\t./app\n")
    shutil.copytree(ROOT / "examples", folder / "examples")
    for node in ("n1", "n2"):
        (folder / "logs" / node).mkdir(parents=True)
        shutil.copy(recordings / "bcc/tcplife-libbpf-T-w.txt", folder / "logs" / node)
    (folder / "traffic.pcapng.gz").write_bytes(
        gzip.compress((recordings / "capture/loopback.pcapng").read_bytes()))


@pytest.fixture(scope="module")
def site(make_module_cluster):
    """Has the jobs 4127 and 4131 that the examples name."""
    cluster = make_module_cluster(slurm=["FirstJobId=4127"],
                                  settings={"server.support_group": "user1"})
    lay_out(cluster.work / "files")
    cluster.run("sh", "-ec", """cd files; srun --dcprof -N2 ./solver
        srun true; srun true; srun true
        srun --dcprof ./solver; dcprof report --json -o before.json 4127""")
    return cluster


EXAMPLES = {**{page: "".join(shell_blocks(page)) for page in PAGES}, **help_examples()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_run(site, name):
    script, folder = EXAMPLES[name], re.sub(r"\W", "-", name)
    assert "dcprof" in script
    command = site.start("bash", "-c", f"{PRELUDE}cp -a files {folder}; cd {folder}\n{script}",
                         **({"user": "root", "node": "n3"} if "sudo " in script else {}))
    if "dcprof capture" in script:
        assert any("Ctrl-C ends it" in line for line in command.process.stderr)
        site.kill("dcprof", "n3", "INT")
    command.wait()
