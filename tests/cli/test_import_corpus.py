"""Public files from other people's machines, against values that other tools gave for them."""
import json
import os
from pathlib import Path

import pytest

from harness import ROOT

CORPUS = Path(os.environ.get("DCPROF_CORPUS", ROOT.parent / "shared" / "corpus"))


def samples(folder):
    listing = CORPUS / folder / "expected.json"
    if not listing.exists():
        skip = pytest.mark.skip(reason=f"no corpus in {CORPUS}; set DCPROF_CORPUS")
        return [pytest.param(None, None, marks=skip, id=folder)]
    return [pytest.param(CORPUS / folder / name, expected, id=name)
            for name, expected in json.loads(listing.read_text()).items()]


@pytest.fixture
def profile(dcprof, path):
    return json.loads(dcprof("import", "--json", path).stdout)


@pytest.mark.parametrize("path, expected", samples("bcc"))
def test_bcc(profile, expected):
    totals, tool = profile["totals"], expected["tool"]
    events = {
        "tcpaccept": totals["accepts"],
        "tcpconnect": totals["connects"],
        "tcpconnlat": (totals["connect_latency_ns"] or {}).get("count"),
        "tcplife": totals["closes"],
        "tcpretrans": totals["retransmits"],
    }
    assert events.pop(tool) == expected.get(
        "sum_count", expected["rows"] - expected.get("loss_probes", 0))
    assert set(events.values()) == {None}
    assert profile["quality"]["lost_events"] == expected.get("lost", 0)
    assert profile["quality"]["skipped_lines"] == 0

    processes = profile["processes"]
    assert sorted({row["pid"] for row in processes}) == expected.get("pids", [])
    assert sorted({row["comm"] for row in processes} - {None}) == expected.get("comms", [])
    assert totals["ipv6_events"] == expected.get("ip6_rows", totals["ipv6_events"])
    if tool == "tcplife":
        assert totals["tcp_tx_bytes"] / 1024 == pytest.approx(expected["sum_tx_kb"], abs=0.005)
        assert totals["tcp_rx_bytes"] / 1024 == pytest.approx(expected["sum_rx_kb"], abs=0.005)
    for mean, name in ("mean_ms", "lifetime_ns"), ("mean_lat_ms", "connect_latency_ns"):
        if mean in expected:
            assert totals[name]["sum"] / totals[name]["count"] / 1e6 == pytest.approx(
                expected[mean], abs=1e-4)


@pytest.mark.parametrize("path, expected", samples("strace"))
def test_strace(profile, expected):
    totals = profile["totals"]
    assert totals["syscalls"] == expected["completed_syscalls"]
    assert totals["syscall_errors"] == expected["failed_syscalls"]
    assert totals["read_bytes"] == expected["bytes_read"] + expected["bytes_copied"]
    assert totals["write_bytes"] == expected["bytes_written"] + expected["bytes_copied"]
    cut_calls = profile["quality"]["skipped_lines"] - expected["other_lines"]
    assert 0 <= cut_calls <= (3 if "note" in expected else 0)

    def moved(prefix, column):
        return sum(row[column] for row in profile["syscalls"]
                   if row["name"].startswith(prefix) and row["name"] != "sendfile")
    assert moved("recv", "read_bytes") == expected["bytes_recv"]
    assert moved("send", "write_bytes") == expected["bytes_sent"]

    files = {row["path"]: (row["read_bytes"], row["write_bytes"]) for row in profile["files"]}
    for path, used in expected["files"].items():
        assert files[path] == (used["read"] + used.get("copied_from", 0),
                               used["written"] + used.get("copied_to", 0))
    assert files.get("/etc/localtime", (0, 0))[1] == 0


@pytest.mark.skipif(not CORPUS.exists(), reason=f"no corpus in {CORPUS}; set DCPROF_CORPUS")
@pytest.mark.parametrize("path, name, mb_per_s", [
    (CORPUS / "strace" / "article-serial-tt-wrapped.strace", "testfile", 169.78),
    (CORPUS / "strace" / "article-mpi-rank1-tt.strace", "testfile1", 172.49),
], ids=["serial", "mpi"])
def test_write_rates_of_laytons_article(profile, name, mb_per_s):
    [row] = [row for row in profile["files"] if row["path"] == name]
    assert round(row["write_bytes_per_s"] / 1e6, 2) == mb_per_s


@pytest.mark.parametrize("path, expected", samples("pcap"))
def test_capture(profile, expected):
    totals = profile["totals"]
    assert totals["packets"] == expected["packets"]
    assert totals["connections"] == expected["tcp_connections"]
    assert totals["tcp_tx_bytes"] == expected["unique_payload_bytes"]
    assert totals["retransmits"] == expected["repeated_data_segments"]

    def ends(a, a_sent, b, b_sent):
        return sorted([(a, a_sent), (b, b_sent)])
    assert sorted(
        (ends(row["local"], row["tx_bytes"], row["remote"], row["rx_bytes"]), row["packets"],
         row["retransmits"]) for row in profile["connections"]
    ) == sorted(
        (ends(row["a"], row["unique_a_to_b"], row["b"], row["unique_b_to_a"]), row["packets"],
         row["repeated_data_segments"]) for row in expected["connections"])
