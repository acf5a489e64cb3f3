"""The original profiler's routes and pages."""
import pytest

from local_server import ALICE, BOB, NOW, part

SVD = """Summary of network traffic on rank 1, process 4242:
pid           = 4242
name          = svd
tx_kb         = 1200
rx_kb         = 800.5
n_event       = 6
avg_latency   = 0.25
avg_lifetime  = 1534.2
fraction_ipv6 = 0.5
"""
MARKUP = "<b>a/b</b>\n"


@pytest.fixture(scope="module", autouse=True)
def jobs(server):
    def with_processes(job, node, *rows, **options):
        return part(job, node=node, tables={"processes": [{"node": node, **row} for row in rows]},
                    **options)

    svd = {"pid": 4242, "comm": "svd", "rank": 7, "tcp_tx_bytes": 1200 * 1024, "tcp_events": 6,
           "tcp_rx_bytes": 800 * 1024 + 512, "ipv6_events": 3,
           "connect_latency_ns": {"count": 2, "sum": 500_000, "bins": [0] * 18 + [2]},
           "lifetime_ns": {"count": 1, "sum": 1_534_200_000, "bins": [0] * 31 + [1]}}
    server.upload(with_processes(1, "n1", {"pid": 1, "comm": "older", "tcp_events": 1},
                                 start=NOW - 500))
    server.upload(with_processes(2, "n10", svd, nodes=2),
                  with_processes(2, "n2", {"pid": 5, "comm": "svd", "tcp_events": 1},
                                 {"pid": 6, "comm": MARKUP, "tcp_events": 1},
                                 {"pid": 7, "comm": "silent", "tcp_events": 0}, nodes=2))


def test_one_process_by_its_nodes_index_and_pid(server):
    answer = server.get("/api/get/1/4242", ALICE).json
    assert answer["response"] == SVD
    assert answer["processes"] == [
        {"rank": 1, "node": "n10", "pid": 4242, "name": "svd", "tx_kb": 1200, "rx_kb": 800.5,
         "n_event": 6, "avg_latency": 0.25, "avg_lifetime": 1534.2, "fraction_ipv6": 0.5}]


def test_all_has_nine_lines_for_each_process_that_used_tcp(server):
    answer = server.get("/api/get/all", ALICE).json
    assert [each["pid"] for each in answer["processes"]] == [5, 6, 4242]
    assert answer["response"].count("\n") == 27 and answer["response"].endswith(SVD)
    assert "nan" not in answer["response"] and answer["processes"][0]["avg_latency"] is None


def test_by_name(server):
    assert server.get("/api/get/svd", ALICE).json["response"][1] == SVD
    assert len(server.get("/api/get/%3Cb%3Ea%2Fb%3C%2Fb%3E%0A", ALICE).json["response"]) == 1
    assert len(server.get("/api/get/older?job=1", ALICE).json["response"]) == 1


@pytest.mark.parametrize("path, user", [("/api/get/older", ALICE), ("/api/get/0/4242", ALICE),
                                        ("/api/get/all", BOB), ("/api/get/all?job=2", BOB),
                                        ("/legacy/?job=2", BOB)])
def test_a_miss_or_anothers_job_is_404(server, path, user):
    response = server.get(path, user)
    assert response.status == 404 and response.json["error"]


def test_pages_escape_names_and_keep_the_job(server):
    assert SVD in server.get("/legacy/svd", ALICE).body.decode()
    names = server.get("/legacy/names?job=2", ALICE).body.decode()
    assert '<a href="./svd?job=2">svd</a>' in names
    for page in (names, server.get("/legacy/", ALICE).body.decode()):
        assert "<b>" not in page and "&#60;b&#62;a/b" in page
    assert server.get("/legacy?job=2").headers["Location"] == "./legacy/?job=2"
    assert server.get("/legacy/").status == 401
