"""The terminal report, the exports and compare, on profiles whose figures are known."""
import csv
import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata

import pytest

import generated
from harness import BIN

HOSTILE = "=cmd|'x' \x1b[31m\"q\",\n\u202e計算機"
ENVIRONMENT = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm",
               "DCPROF_CONF": "/dev/null"}


@pytest.fixture(scope="module")
def merge(dcprof, tmp_path_factory):
    def merged(nodes, per_node, **options):
        folder = tmp_path_factory.mktemp("parts")
        for index in range(nodes):
            part = generated.part(index, nodes, per_node, **options)
            (folder / f"{index}.json").write_text(json.dumps(part))
        profile = json.loads(dcprof("import", "--json", folder, env=ENVIRONMENT).stdout)
        return {**profile, "state": "complete"}
    return merged


@pytest.fixture(scope="module")
def job(merge):
    return merge(3, 4)


@pytest.fixture(scope="module")
def hostile(merge):
    return merge(2, 4, comm=HOSTILE, folder=f"/{HOSTILE * 8}")


@pytest.fixture
def report(dcprof):
    def run(profile, *options, check=True, **environment):
        return dcprof("report", *options, "-", input=json.dumps(profile), check=check,
                      env={**ENVIRONMENT, **environment}, encoding="utf-8")
    return run


def flat(result):
    return " ".join(result.stdout.split())


def changed(profile, **parts):
    """A copy with some members of its objects replaced, and no findings yet."""
    return {**profile, "findings": [],
            **{name: {**profile[name], **value} if isinstance(value, dict) else value
               for name, value in parts.items()}}


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def test_one_screen_leads_with_the_cause_its_cost_and_the_remedy(report, job):
    result = report(job)
    assert len(result.stdout.splitlines()) <= 40
    # One rank of 12 computes for 72 s and the rest for 36: the mean is 39.
    assert flat(result).startswith(
        "Job 4127.0 solver 12 ranks on 3 nodes, 80 s, exit code 0 "
        "!! Rank 5 computes 2x as long as the median; "
        "the others wait about 36 s. Cost: about 33 s, 41% of the run. Spread the work")
    assert "12 GiB over TCP" in flat(result) and "960 MiB written" in flat(result)


def test_brief(report, job):
    lines = report(job, "--brief").stdout.splitlines()
    assert lines[0] == "dcprof: 4127.0  solver  12 ranks on 3 nodes, 80 s, exit code 0"
    assert lines[1].split() == "time compute 49% | MPI 46% | file I/O 5%".split()
    assert lines[-1] == "  more: dcprof report 4127.0"
    assert len(lines) <= 10


def test_a_huge_job_still_names_its_slow_rank(report, merge):
    profile = merge(40, 64)
    assert profile["groups"]["rows"]["rank_span"] > 1
    result = report(profile)
    assert "Rank 5 computes 2x as long as the median" in flat(result)
    assert len(result.stdout.splitlines()) <= 45


@pytest.mark.parametrize("columns", [30, 47, 80, 200])
@pytest.mark.parametrize("options", [[], ["--brief"], ["--full"]])
def test_no_line_passes_the_width(report, hostile, columns, options):
    lines = report(hostile, *options, COLUMNS=str(columns)).stdout.split("\n")
    assert max(map(width, lines)) <= columns


def test_users_text_cannot_drive_the_terminal(report, hostile):
    text = report(hostile, "--full").stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert "\\x1b[31m" in text and "計算機" in text
    assert report(hostile, "--full", LANG="C").stdout.isascii()


def test_a_full_table_says_when_columns_do_not_fit(report, job):
    assert "need a wider terminal" in flat(report(job, "--section=ranks", COLUMNS="50"))
    assert "wider terminal" not in flat(report(job, "--section=ranks"))


def on_a_terminal(path, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    process = subprocess.Popen([BIN / "dcprof", "report", path], stdout=theirs,
                               env={**ENVIRONMENT, **environment})
    os.close(theirs)
    output = b""
    try:
        while chunk := os.read(ours, 65536):
            output += chunk
    except OSError:  # how Linux says that the other side has closed
        pass
    os.close(ours)
    assert process.wait() == 0
    return output.decode()


def test_colour_only_on_a_terminal_that_wants_it(report, job, tmp_path):
    path = tmp_path / "job.json"
    path.write_text(json.dumps(job))
    plain = on_a_terminal(path, NO_COLOR="1")
    assert 50 < max(map(width, plain.splitlines())) <= 60
    assert "\x1b[" in on_a_terminal(path)
    assert "\x1b" not in plain + on_a_terminal(path, TERM="dumb") + report(job).stdout


@pytest.mark.parametrize("parts, sentence", [
    ({"state": "running"}, "Still running"),
    ({"state": "partial", "quality": {"missing_nodes": ["n7"], "missing_node_count": 1}},
     "1 node are missing (n7), so totals are too low"),
    ({"state": "partial", "quality": {"missing_nodes": ["n7"], "missing_node_count": 2},
      "steps": [{"step": "batch"}, {"step": "0"}]}, "some figures are missing (n7)"),
    ({"quality": {"lost_events": 1234}}, "1,234 events were lost"),
    ({"quality": {"skipped_lines": 2}}, "2 lines of the input could not be read"),
    ({"quality": {"skipped_packets": 12}}, "12 packets could not be read"),
    ({"quality": {"skipped_calls": 1}}, "1 call could not be read in full"),
    ({"quality": {"layers_off": ["io"]}}, "only some nodes, steps or files: io"),
    ({"quality": {"hooks_wanted_s": 100, "hooks_attached_s": 12,
                  "coverage_causes": ["a neighbour"]}},
     "lower bounds: calls were traced for 12% of the time (a neighbour)"),
])
def test_every_output_says_when_figures_are_too_low(report, job, parts, sentence):
    profile = changed(job, **parts)
    for options in ([], ["--brief"], ["--section", "files"], ["--trace"]):
        assert sentence in flat(report(profile, *options))
    assert sentence in report(profile, "--csv", "files").stderr


def test_each_traced_amount_says_at_least(report, job):
    profile = changed(job, quality={"hooks_wanted_s": 100, "hooks_attached_s": 12})
    assert re.search(r"at least \S+ \w+ read, at least \S+ \w+ written",
                     flat(report(profile, "--brief")))


def test_what_was_not_measured_is_named_and_never_zero(report, job):
    bare = {"schema": 1, "job": job["job"], "quality": {"layers": ["net"]}}
    text = flat(report(bare))
    assert "Next time add time,node,io,syscalls to --dcprof" in text
    assert "healthy" not in text and not re.search(r"\b0 (B|s)\b", text)
    assert "files: not measured; that takes the io layer" in flat(report(bare, "--section=files"))
    assert "Not measured: CPU wait, sleep" in flat(report(job, "--section=ranks"))


def test_folded_rows_and_lower_bounds_are_marked(report, job):
    files = [{**job["files"][0], "lower_bound": True},
             {"other": True, "folded_rows": 5000, "write_bytes": 1 << 30}]
    text = flat(report(changed(job, files=files), "--section=files"))
    assert "≥80 MiB" in text and "(5,000 others) 1 GiB" in text
    assert "Only the busiest are listed by name: files. The totals include the rest." in text


def test_an_empty_matrix_is_explained(report, job):
    quiet = changed(job, links=[], flows=[], totals={"tcp_tx_bytes": 900, "tcp_rx_bytes": 900})
    assert "shared memory or RDMA" in flat(report(quiet))
    port = {"node": "n00000", "kind": "infiniband", "name": "mlx5_0/1", "out_bytes": 1 << 40}
    assert "ports sent 1 TiB (node-wide)" in flat(report({**quiet, "devices": [port]}))
    assert "shared memory" not in flat(report(job))


def test_a_small_matrix_has_senders_in_rows(report, merge):
    rows = [line.split() for line in report(merge(3, 1)).stdout.splitlines()]
    assert ["0", ".", "1", "GiB", "."] in rows and ["2", "1", "GiB", ".", "."] in rows


def test_one_process(report, job):
    helper = {"node": "n00000", "pid": 7, "comm": "a_very_long_hel", "tcp_tx_bytes": 3072}
    profile = changed(job, processes=[*job["processes"], helper])
    assert "3 KiB over TCP" in flat(report(profile, "--process", "a_very_long_helper"))
    solver = json.loads(report(profile, "--process", "solver", "--json").stdout)
    assert solver["totals"]["tcp_tx_bytes"] == 12 * generated.NEIGHBOUR_BYTES
    missing = report(profile, "--process", "lmp", check=False)
    assert missing.returncode == 1 and "solver, a_very_long_hel" in missing.stderr


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_csv_of_every_table_agrees_with_json(report, job):
    for name, table in job.items():
        if not isinstance(table, list) or name == "series":
            continue
        rows = rows_of(report(job, "--csv", name))
        assert len(rows) == len(table)
        for row, expected in zip(rows, table):
            for column, cell in row.items():
                first, *deeper = column.split(".")
                value = expected.get(first)
                if deeper and isinstance(value, dict):
                    value = value.get(deeper[0], ...)
                if value is None and column not in ("other", "lower_bound"):
                    assert cell == "", column
                elif type(value) in (int, float):
                    assert float(cell) == pytest.approx(value, rel=1e-14), column
    slots = rows_of(report(job, "--csv", "series"))
    assert sum(int(slot["value"]) for slot in slots if slot["scope"] == "rank") == 960 << 20
    assert rows_of(report(job, "--csv", "totals"))[0]["time.compute_s"] == "468.0"


def test_csv_holds_no_formula(report, hostile):
    result = report(hostile, "--csv", "processes")
    assert len(result.stdout.splitlines()) == 1 + 8
    assert rows_of(result)[0]["comm"].startswith("'=cmd|'x' \\x1b[31m\"q\",\\x0a")


def test_trace(report, hostile):
    events = json.loads(report(hostile, "--trace").stdout)["traceEvents"]
    nodes = {event["pid"]: event["args"]["name"] for event in events
             if event["name"] == "process_name"}
    slow, = (e for e in events if e["ph"] == "X" and e["name"] == "rank 5 of launch 0")
    assert (nodes[slow["pid"]], slow["ts"], slow["dur"]) == ("n00001", 0, 80_000_000)
    writing = [(e["ts"], e["args"]["value"]) for e in events if e["name"] == "file_write_bytes/s"]
    assert writing[:3] == [(0, 0), (19_000_000, 160 << 20), (20_000_000, 0)]
    timeless = report({"schema": 1}, "--trace", check=False)
    assert timeless.returncode == 1 and "no times" in timeless.stderr


@pytest.mark.parametrize("options, status, hint", [
    (["--csv", "file"], 2, "files, findings"),
    (["--section", "ranks,rank"], 2, "no section 'rank'"),
    (["--json", "--html"], 2, "--json and --html"),
    (["--json", "--full"], 2, "cannot go with --json"),
    (["-o", "/nonexistent/report"], 1, "No such file"),
    (["-o", "/dev/full"], 1, "No space left"),
])
def test_mistakes_are_named(report, job, options, status, hint):
    result = report(job, *options, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert hint in result.stderr


@pytest.fixture
def compare(dcprof, tmp_path):
    def run(a, b, *options):
        for name, profile in (("a.json", a), ("b.json", b)):
            (tmp_path / name).write_text(json.dumps(profile))
        return dcprof("compare", *options, tmp_path / "a.json", tmp_path / "b.json",
                      env=ENVIRONMENT)
    return run


def writing(job, calls, each_ns):
    seconds = calls * each_ns / 1e9
    log = {"path": "/out/log", "writes": calls, "write_bytes": calls << 20,
           "write_latency_ns": generated.histogram(calls, each_ns)}
    end = generated.START + 60 + seconds / 12
    return changed(job, files=[log], job={"end": end, "updated": end},
                   totals={"time": {"compute_s": 720, "file_io_s": seconds}})


@pytest.mark.parametrize("calls, each_ns, cause", [
    (120_000, 1_100_000, "more calls"), (13_000, 10_000_000, "slower calls"),
    (1_200, 2_000_000, "fewer calls"), (24_000, 100_000, "faster calls"),
])
def test_compare_tells_more_calls_from_slower_calls(compare, job, calls, each_ns, cause):
    a, b = writing(job, 12_000, 1_000_000), writing(job, calls, each_ns)
    assert re.search(f"The largest change is in file I/O, .* writes to /out/log: {cause} "
                     f"\\(12,000 of 1 ms, then {calls:,} of", flat(compare(a, b)))
    assert json.loads(compare(a, b, "--json").stdout)["changes"][0] == {
        "kind": "file", "name": "writes to /out/log", "a_calls": 12_000, "b_calls": calls,
        "a_ns": 12_000_000_000, "b_ns": calls * each_ns, "cause": cause,
        "a_lower_bound": False, "b_lower_bound": False}


def test_compare_does_not_take_unmeasured_for_mended(compare, job):
    bare = {"schema": 1, "job": job["job"], "quality": {"layers": ["net"]}}
    text = flat(compare(job, bare))
    assert "only in A Rank 5" in text and "gone" not in text and "fewer calls" not in text
    assert "about as long" in flat(compare(job, job)) and "still Rank 5" in flat(compare(job, job))


def test_compare_does_not_take_untraced_calls_for_fewer(compare, job):
    governed = changed(writing(job, 1_200, 1_000_000), totals={"file_write_bytes": 96 << 20},
                       quality={"hooks_wanted_s": 100, "hooks_attached_s": 10})
    text = flat(compare(writing(job, 12_000, 1_000_000), governed))
    assert "fewer calls seen 12,000 ≥1,200" in text
    assert "written to files - 960 MiB ≥96 MiB" in text


@pytest.mark.parametrize("command", ["report p.json -o p.json", "report --html p.json -o link",
                                     "compare other.json p.json -o ./p.json"])
def test_the_output_never_replaces_an_input(dcprof, job, tmp_path, command):
    for name in ("p.json", "other.json"):
        (tmp_path / name).write_text(json.dumps(job))
    os.link(tmp_path / "p.json", tmp_path / "link")
    result = dcprof(*command.split(), cwd=tmp_path, check=False, env=ENVIRONMENT)
    assert result.returncode == 2 and "would overwrite the input p.json" in result.stderr
    assert json.loads((tmp_path / "p.json").read_text()) == job


def test_a_tcplife_log_alone_shows_churn(dcprof):
    log = "PID COMM LADDR LPORT RADDR RPORT TX_KB RX_KB MS\n" + "".join(
        f"22597 curl 10.0.0.1 {30000 + i} 10.0.0.2 80 0 0 1.23\n" for i in range(600))
    assert "600 connections to 10.0.0.2:80 were opened" in flat(
        dcprof("import", "-", input=log, env=ENVIRONMENT))


def test_a_files_name_does_not_choose_its_format_but_the_user_is_told(report, job, tmp_path):
    assert "add --html" in report(job, "-o", tmp_path / "job.html").stderr
    assert report(job, "--html", "-o", tmp_path / "job.html").stderr == ""
    assert report(job, "-o", tmp_path / "job.txt").stderr == ""
