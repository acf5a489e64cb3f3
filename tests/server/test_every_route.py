"""Every route that the server describes, asked about one user's job by everyone else.

The routes come from the OpenAPI description, which is made from the route table, so a new route
fails here until it has a row in ROUTES.
"""
import re
import time

import pytest

from local_server import ALICE, BOB, REPORTER, SUPPORT, batch, part

SECRET = "zq7"  # in every name of Alice's job, and in no request
PID = 770077
UPLOAD = "POST /api/v1/jobs/{id}/steps/{step}"
PUBLIC, OWNER, STAFF, NO_DATA = "public", "owner", "staff", "no data"

# Who may get something of a job from each route.
ROUTES = {
    UPLOAD: NO_DATA,
    "GET /api/v1/jobs": OWNER,
    "GET /api/v1/jobs/{id}": OWNER,
    "GET /api/v1/jobs/{id}/steps/{step}": OWNER,
    "GET /api/v1/jobs/{id}/live": OWNER,
    "GET /api/v1/me": NO_DATA,
    "POST /api/v1/links": NO_DATA,
    "GET /api/v1/links": NO_DATA,
    "DELETE /api/v1/links": NO_DATA,
    "DELETE /api/v1/links/{link}": NO_DATA,
    "GET /api/v1/site/load": STAFF,
    "GET /api/v1/site/mounts": STAFF,
    "GET /api/v1/site/nodes": STAFF,
    "GET /api/get/all": OWNER,
    "GET /api/get/{rank}/{pid}": OWNER,
    "GET /api/get/{name}": OWNER,
    "GET /legacy/": OWNER,
    "GET /legacy/names": OWNER,
    "GET /legacy/{name}": OWNER,
    **dict.fromkeys(["GET /", "GET /jobs/{id}", "GET /site", "GET /assets/{name}", "GET /legacy",
                     "GET /healthz", "GET /metrics", "GET /api/v1/openapi.json",
                     "GET /api/v1/schema.json"], PUBLIC),
}
HER_NAMES = ("41", "41.0", "9_3", "41+0")
FILTERS = {"user": ALICE, "all": 1, "cluster": "test", "run": "r41-0", "q": 41, "after": 0,
           "wait": 0.01, "mount": "/scratch", "state": "complete", "cursor": "9e18_99"}


def her_part(**options):
    node = f"node-{SECRET}"
    net = {"tcp_tx_bytes": 1000, "tcp_events": 2, "connects": 1, "retransmits": 5000}
    return part(41, **{
        "node": node, "node_list": node, "name": f"name-{SECRET}", "totals": net,
        "array_job_id": 9, "array_task_id": 3, "het_job_id": 41, "het_offset": 0,
        "tables": {"processes": [{"node": node, "pid": PID, "comm": "solver", **net},
                                 {"node": node, "pid": 78, "comm": f"comm-{SECRET}", **net}],
                   "mounts": [{"mount": mount, "writes": 9, "write_bytes": 9000}
                              for mount in ("/scratch", f"/mount-{SECRET}")]},
        **options})


def make_link(server, user, query=""):
    return server.request("POST", f"/api/v1/links{query}", user).json


@pytest.fixture(scope="module")
def her_link(server):
    server.upload(her_part())
    server.upload(part(42, user=BOB))
    server.settle()
    return make_link(server, ALICE, "?job=41")


@pytest.fixture(scope="module")
def operations(server):
    paths = server.get("/api/v1/openapi.json").json["paths"]
    return {f"{method.upper()} {path}": operation
            for path, methods in paths.items() for method, operation in methods.items()}


@pytest.fixture
def outsiders(server, her_link):
    """The options of server.request for each way to be somebody else. They are made afresh for
    each route, because one of the routes revokes links."""
    login, share = (make_link(server, BOB, query)["token"] for query in ("", "?job=42"))
    revoked = make_link(server, ALICE)
    server.request("DELETE", f"/api/v1/links/{revoked['id']}", ALICE)
    expired = make_link(server, ALICE, "?lifetime=0.000001")
    return {
        "nobody": {},
        "another user": {"user": BOB},
        "the reporter": {"user": REPORTER},
        "another's login": {"headers": {"Cookie": f"dcprof_login={login}"}},
        "a link to another job": {"headers": {"Authorization": f"Bearer {share}"}},
        "that link, renamed": {"headers": {"Cookie": "; ".join(
            f"dcprof_share_{name}={share}" for name in HER_NAMES)}},
        "her revoked login": {"headers": {"Authorization": f"Bearer {revoked['token']}"}},
        "her expired login": {"headers": {"Authorization": f"Bearer {expired['token']}"}},
        "a claim to be the proxy": {"headers": {"X-Remote-User": ALICE,
                                                "X-Dcprof-Proxy-Secret": ""}},
    }


def targets(route, operation, link):
    """The route aimed at her job: by each of its names, by none, and with each filter."""
    takes = {parameter["name"] for parameter in operation["parameters"]
             if parameter["in"] == "query"}
    queries = [{"job": name} for name in HER_NAMES] + [{}]
    queries += [{"job": 41, name: value} for name, value in FILTERS.items() if name in takes]
    found = set()
    for query in queries:
        path = route.split()[1].format(id=query.get("job", 41), step=0, link=link["id"], rank=0,
                                       pid=PID, name="solver")
        found.add(path + "?" + "&".join(f"{name}={str(value).replace('+', '%2B')}"
                                        for name, value in query.items() if name in takes))
    return sorted(path.rstrip("?") for path in found)


def shows_her_job(response):
    """A refusal may repeat the pid that was asked for."""
    answer = f"{response.headers}{response.body}"
    return SECRET in answer or (response.status == 200 and bool(re.search(rf"\b{PID}\b", answer)))


def test_every_route_is_accounted_for(operations):
    assert set(operations) == set(ROUTES)
    assert {route for route, operation in operations.items() if not operation["security"]} == {
        route for route, reader in ROUTES.items() if reader == PUBLIC}


@pytest.mark.parametrize("route", ROUTES)
def test_outsiders_learn_and_change_nothing(server, operations, outsiders, her_link, route):
    method, paths = route.split()[0], targets(route, operations[route], her_link)
    body = batch(her_part(round=2, name="forged")) if route == UPLOAD else b""
    before = server.profile(41)
    for who, options in outsiders.items():
        if (route, who) == (UPLOAD, "the reporter"):
            continue
        for path in paths:
            response = server.request(method, path, body=body, **options)
            assert not shows_her_job(response), (who, path)
            assert response.status < 500, (who, path)
            if route == UPLOAD or (ROUTES[route] != PUBLIC and not options):
                assert response.status in (401, 403), (who, path)
    assert server.profile(41) == before
    assert [link["id"] for link in server.get("/api/v1/links", ALICE).json
            if link["job"]] == [her_link["id"]]


@pytest.mark.parametrize("route", [route for route in ROUTES if ROUTES[route] in (OWNER, STAFF)])
def test_the_same_requests_show_the_job_to_those_who_may_see_it(server, operations, her_link,
                                                                route):
    def is_shown_to(user):
        return any(shows_her_job(server.get(path, user))
                   for path in targets(route, operations[route], her_link))

    assert is_shown_to(SUPPORT)
    assert is_shown_to(ALICE) == (ROUTES[route] == OWNER)


def test_assets_come_from_their_folder_only(server):
    assert server.get("/assets/style.css").status == 200
    for name in ("..%2Fdcprof.conf", "../dcprof.conf", "%2E%2E%2Fstate%2Fdcprof.db.key",
                 f"{server.config}".replace("/", "%2F")):
        assert server.get(f"/assets/{name}").status == 404


def test_an_event_id_of_her_job_does_not_lead_there_from_another(server, her_link):
    hers = server.get("/api/v1/jobs/41/live?after=0", ALICE).body.decode()
    last_id = int(re.search(r"id: (\d+)", hers)[1]) - 1
    for job, user, is_shown in ((41, ALICE, True), (42, BOB, False)):
        response = server.get(f"/api/v1/jobs/{job}/live", user, headers={"Last-Event-ID": last_id})
        assert (response.status, shows_her_job(response)) == (200, is_shown)


def test_a_stream_ends_when_its_link_is_revoked(server):
    server.upload(part(60, kind="pulse"))
    link = make_link(server, ALICE, "?job=60")
    stream = server.open("GET", f"/api/v1/jobs/60/live?token={link['token']}").getresponse()
    assert any(line.startswith(b"data:") for line in stream)
    server.request("DELETE", f"/api/v1/links/{link['id']}", ALICE)
    server.upload(part(60, kind="pulse", round=2))
    assert b"data:" not in stream.read()


def test_what_a_job_says_of_itself_cannot_displace_anothers(server):
    """Run, names and the leader of a heterogeneous job come through a job's environment."""
    for job, offset in ((70, 0), (71, 1)):
        server.upload(part(job, run="same", het_job_id=70, het_offset=offset))
    before = server.profile("70+1")
    server.upload(part(80, user=BOB, run="same", het_job_id=70, het_offset=1,
                       start=int(time.time())))
    for reader in (ALICE, SUPPORT):
        assert server.profile("70+1", reader) == before
    assert server.profile(80, SUPPORT)["job"]["user"] == BOB


def test_an_old_upload_sent_again_changes_nothing(server):
    path, old = "/api/v1/jobs/90/steps/0", batch(part(90, kind="checkpoint"))
    signed = server.credential(REPORTER, "POST", path, old)
    assert server.request("POST", path, None, old, signed).status == 200
    server.upload(part(90, round=2, totals={"tcp_tx_bytes": 5}))
    replayed = server.request("POST", path, None, old, signed)
    assert replayed.status == 401 and "replayed" in replayed.json["error"].lower()
    assert server.request("POST", path, REPORTER, old).status == 200
    assert server.profile(90)["totals"]["tcp_tx_bytes"] == 5
