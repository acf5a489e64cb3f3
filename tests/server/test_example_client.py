"""The Python client in examples/, as an ordinary user runs it."""
import subprocess

import pytest

from harness import ROOT
from local_server import ALICE, BOB, SERVER, as_user, part


@pytest.mark.slow
def test_it_lists_every_page_of_my_jobs(make_server):
    server = make_server(tls=True)
    for job in range(1, 53):
        server.upload(part(job, totals={"cpu_user_s": job + 0.5}))
    server.upload(part(99, user=BOB))
    server.settle()

    listed = subprocess.run(
        ["/usr/bin/python3", "-", server.url, "--server-user", SERVER, "--munge-socket",
         server.folder / "munge.sock"],
        input=(ROOT / "examples/list_jobs.py").read_text(), text=True, stdout=subprocess.PIPE,
        env={"PATH": "/usr/bin", "SSL_CERT_FILE": server.folder / "server-ca.pem"}, cwd="/",
        check=True, **as_user(ALICE))
    assert listed.stdout.splitlines() == [
        f"{job} complete {job}.5 'solver'" for job in range(52, 0, -1)]
