"""A database that the release at commit 17ebadb wrote for two real jobs, beside the profiles that
that release read from it."""
import gzip
import json
import shutil

from harness import ROOT
from local_server import SERVER


def fixture(name):
    return gzip.decompress((ROOT / "tests/server" / name).read_bytes())


def holds(now, then):
    """Whether every value is still there. Rows may have gained columns, or changed places."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(holds(now.get(key), then[key]) for key in then)
    if then and isinstance(then, list) and isinstance(then[0], dict):
        return len(now) == len(then) and all(any(holds(row, old) for row in now) for old in then)
    return now == then


def test_every_figure_is_still_there(make_server):
    server = make_server({"server.keep_days": 0}, start=False)
    server.database.write_bytes(fixture("schema-2.db.gz"))
    shutil.chown(server.database, SERVER)
    server.start()
    for then in json.loads(fixture("schema-2-profiles.json.gz")):
        now = server.profile(then["job"]["id"], "root")
        assert [key for key in then if not holds(now[key], then[key])] == []
    listed = server.get("/api/v1/jobs", "root").json["jobs"]
    assert sorted(row["exit_code"] for row in listed) == [0, 3]
