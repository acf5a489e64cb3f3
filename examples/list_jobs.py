#!/usr/bin/env python3
"""A client of the REST API that needs only Python and the munge command: lists my jobs.

    list_jobs.py https://dcprof.example.org:6831

It reads the usual SSL_CERT_FILE for a private CA.
"""
import argparse
import hashlib
import json
import subprocess
import urllib.parse
import urllib.request
from typing import Any, Iterator


def get(site: argparse.Namespace, path: str) -> Any:
    """Each request has a credential of its own, which only the server's user can decode."""
    digest = hashlib.sha256(f"dcprof request 1\0GET\0{path}\0".encode()).digest()
    socket = ["--socket", site.munge_socket] if site.munge_socket else []
    credential = subprocess.run(["munge", "--restrict-uid", site.server_user, *socket],
                                input=digest, stdout=subprocess.PIPE, check=True).stdout
    headers = {"Authorization": f"MUNGE {credential.decode().strip()}"}
    with urllib.request.urlopen(urllib.request.Request(site.url + path, headers=headers)) as answer:
        return json.load(answer)


def my_jobs(site: argparse.Namespace) -> Iterator[Any]:
    query = {"mine": "1"}
    while True:
        page = get(site, f"/api/v1/jobs?{urllib.parse.urlencode(query)}")
        yield from page["jobs"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def main() -> None:
    parser = argparse.ArgumentParser(description="List my jobs with their CPU time.")
    parser.add_argument("url", help="the url in dcprof.conf")
    parser.add_argument("--server-user", default="dcprof-server")
    parser.add_argument("--munge-socket")
    site = parser.parse_args()
    for job in my_jobs(site):
        attempt = urllib.parse.urlencode({"cluster": job["cluster"], "run": job["run"]})
        totals = get(site, f"/api/v1/jobs/{job['id']}?{attempt}")["totals"]
        print(job["job"], job["state"], totals["cpu_user_s"], repr(job["name"]))


if __name__ == "__main__":
    main()
