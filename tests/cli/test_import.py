"""What dcprof import does for every format: inputs, untidy text, merging and errors."""
import gzip
import json
import lzma
import os
import pty
import select
import subprocess

import jsonschema
import pytest

import packets
from harness import BIN, PATIENCE_S, ROOT, wait_until

FIXTURES = ROOT / "tests" / "fixtures" / "import"
LIFE = FIXTURES / "bcc" / "tcplife-libbpf-T-w.txt"
STRACE = FIXTURES / "strace" / "f-ttt-T-y.strace"
CAPTURE = FIXTURES / "capture" / "loopback.pcap"
TEXT_LOGS = sorted([*(FIXTURES / "bcc").iterdir(), *(FIXTURES / "strace").iterdir()])


def read(dcprof, data):
    result = dcprof("import", "--json", "-", input=data, text=False)
    return json.loads(result.stdout), result.stderr.decode()


@pytest.mark.parametrize("log", TEXT_LOGS, ids=lambda path: path.name)
def test_the_way_a_log_was_saved_changes_nothing(dcprof, log):
    data = log.read_bytes()
    for changed in (data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, data.rstrip(b"\n"),
                    data.replace(b"\n", b"\n\n"), data.decode().encode("utf-16"),
                    gzip.compress(data[:100]) + gzip.compress(data[100:])):
        assert read(dcprof, changed) == read(dcprof, data)


@pytest.mark.parametrize("log", TEXT_LOGS, ids=lambda path: path.name)
def test_banners_and_prompts_are_skipped_and_counted(dcprof, log):
    expected, _ = read(dcprof, log.read_bytes())
    expected["quality"]["skipped_lines"] = 3
    profile, warning = read(dcprof, b"\nWelcome \x1b[1m\n$ sudo tool\n" + log.read_bytes() + b"$ ")
    assert profile == expected
    assert "skipped 3 lines" in warning and "line 2: Welcome" in warning and "\x1b" not in warning


def test_the_way_a_profile_was_saved_changes_nothing(dcprof):
    text = dcprof("import", "--json", STRACE).stdout
    for data in (text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode("utf-16"),
                 gzip.compress(text.encode())):
        assert dcprof("report", "--json", "-", input=data, text=False).stdout.decode() == text


def test_a_repeated_header_changes_nothing(dcprof):
    header, *rows = LIFE.read_bytes().splitlines(True)
    assert read(dcprof, b"".join(header + row for row in rows)) == read(dcprof, LIFE.read_bytes())


@pytest.mark.parametrize("data, cause", [
    (b"", "it is empty"),
    (b"\xef\xbb\xbf\r\n", "it is empty"),
    (b"Dear diary,\n", "unknown format"),
    (bytes(5 << 20), "unknown format"),
    (lzma.compress(b"x"), "compressed with xz"),
    (gzip.compress(STRACE.read_bytes())[:-200], "gzip data is cut short"),
    (gzip.compress(CAPTURE.read_bytes())[:-8] + bytes(8), "gzip data is damaged"),
    (STRACE.read_text().encode("utf-16")[:-1], "UTF-16 text is damaged"),
    (STRACE.read_text().encode("utf-16") + b"\x00\xdc", "UTF-16 text is damaged"),
    (b"% time     seconds  usecs/call     calls    errors syscall\n", "strace -c"),
    (b"PID COMM LADDR RADDR RX_KB TX_KB\n", "header is not that of"),
    (STRACE.read_bytes().replace(b"\n", b"\r"), "CR alone"),
    (b"PID COMM IP SADDR DADDR DPORT\n1 sh 4 10.0.0.1 80\n", "none of its rows fits"),
    (packets.pcap_header()[:10], "cut short"),
    (CAPTURE.read_bytes()[:24] + b"\xff" * 99, "damaged after packet 0"),
    (packets.pcap_header(link=105) + packets.pcap_record(0, bytes(60)), "link type, 105"),
    (b'{"schema": 1, "gather": "mpi", "parts": [{"schema": 1}]}', "use `dcprof report FILE`"),
    (b'{"schema": 1, "files": [{"reads": "many"}]}', "reads"),
    (b"close(3) = 0\n" + b"x" * (65 << 20), "line 2 is longer than the limit of 64 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_fails_with_its_name_and_the_cause(dcprof, tmp_path, data, cause):
    (tmp_path / "input").write_bytes(data)
    result = dcprof("import", LIFE, "input", cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("dcprof: input: ") and cause in result.stderr


@pytest.mark.parametrize("words, status, cause", [
    ("absent", 1, "No such file"),
    (".", 1, "no file in it"),
    ("--rank -1 x", 2, "--rank takes"),
    ("--threads 0 x", 2, "--threads takes"),
    ("notes -o notes", 2, "would overwrite"),
])
def test_wrong_arguments(dcprof, tmp_path, words, status, cause):
    (tmp_path / "notes").write_text("kept")
    result = dcprof("import", *words.split(), cwd=tmp_path, check=False)
    assert result.returncode == status and cause in result.stderr
    assert (tmp_path / "notes").read_text() == "kept"


def test_directories_and_saved_profiles_merge_like_their_files(dcprof, tmp_path):
    def totals(*arguments):
        return json.loads(dcprof("import", "--json", *arguments).stdout)["totals"]

    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a.gz").write_bytes(gzip.compress(CAPTURE.read_bytes()))
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    (tmp_path / "README").write_text("Notes\n")
    dcprof("import", "--json", "-o", tmp_path / "saved.json", STRACE)
    assert totals(tmp_path) == totals(CAPTURE, STRACE) == totals(STRACE, CAPTURE, CAPTURE)
    assert "README: left out" in dcprof("import", tmp_path).stderr


def test_an_undated_log_does_not_stretch_a_dated_one(dcprof):
    alone, both = (json.loads(dcprof("import", "--json", "--node=n1", "--rank=0", *logs).stdout)
                   for logs in ([CAPTURE], [LIFE, CAPTURE]))
    assert all(both["job"][name] == alone["job"][name] for name in ("start", "end"))
    assert [row["members"] for row in both["nodes"] + both["ranks"]] == [1, 1]


@pytest.mark.parametrize("log", [LIFE, STRACE, CAPTURE], ids=lambda path: path.name)
def test_every_output_works_and_the_json_fits_the_schema(dcprof, log):
    jsonschema.validate(json.loads(dcprof("import", "--json", log).stdout),
                        json.loads(dcprof("schema").stdout))
    assert log.name in dcprof("import", "--full", log).stdout
    assert log.name in dcprof("import", "--html", log).stdout
    assert "traceEvents" in json.loads(dcprof("import", "--trace", log).stdout)
    assert dcprof("import", "--csv", "endpoints", log).stdout.startswith("remote,")


def test_an_empty_thread_log_is_left_out_with_a_warning(dcprof, tmp_path):
    (tmp_path / "trace.4711").touch()
    assert "left out: it is empty" in dcprof("import", STRACE, tmp_path / "trace.4711").stderr
    assert dcprof("import", tmp_path / "trace.4711", check=False).returncode == 1


def test_progress_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    with subprocess.Popen([BIN / "dcprof", "import", "-"], stdin=subprocess.PIPE, stderr=terminal,
                          stdout=subprocess.DEVNULL) as process:
        def feed_and_look():
            process.stdin.write(b"close(3) = 0\n" * 20_000)
            process.stdin.flush()
            return select.select([screen], [], [], 0)[0]
        wait_until(feed_and_look, "a progress line")
        process.stdin.close()
        assert process.wait(PATIENCE_S) == 0
    assert os.read(screen, 4096).startswith(b"\rdcprof: read ")
    os.close(screen)
    os.close(terminal)


def blind_spots(result):
    return " ".join(json.loads(result.stdout)["quality"]["blind_spots"] or [])


def test_files_left_out_of_a_directory_are_a_blind_spot(dcprof, tmp_path):
    (tmp_path / "good").write_bytes(STRACE.read_bytes())
    (tmp_path / "trace.4711").touch()
    assert "left out" not in blind_spots(dcprof("import", "--json", tmp_path))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(STRACE.read_bytes())[:20])
    (tmp_path / "zeros").write_bytes(bytes(100))
    assert "2 files were left out" in blind_spots(dcprof("import", "--json", tmp_path))


@pytest.mark.parametrize("names", [("a", "b"), ("app.0", "app.1")])
@pytest.mark.parametrize("later_s, declared", [(5, False), (25, False), (3600, True)])
def test_a_long_gap_between_logs_is_declared(dcprof, tmp_path, names, later_s, declared):
    for name, start in zip(names, (1700000000, 1700000000 + later_s)):
        (tmp_path / name).write_text(f"{start}.0 close(3) = 0\n{start + 10}.0 close(4) = 0\n")
    result = dcprof("import", "--json", tmp_path)
    assert ("import them apart" in result.stderr) == declared
    assert ("import them apart" in blind_spots(result)) == declared


@pytest.mark.parametrize("saved, allocations, overlap", [
    ([(7, "0", None), (7, "1", None)], 1, False),
    ([(7, "0", "n1"), (7, "0", "n2")], 2, False),
    ([(7, "0", "n1"), (7, "1", "n1"), (7, "0", "n2")], 2, False),
    ([(7, "0", None), (8, "0", None), (7, "1", None)], None, False),
    ([(7, None, None), (7, "0", None)], None, True),
], ids=["steps", "parts", "parts-of-steps", "jobs", "job-and-its-step"])
def test_saved_profiles_count_an_allocation_once(dcprof, tmp_path, saved, allocations, overlap):
    given = {"cpus": 4, "gpus": 1, "memory_bytes": 1000}
    for index, (job, step, node) in enumerate(saved):
        part = {"part": {"node": node, "round": 1, "kind": "final"}} if node else {}
        (tmp_path / f"{index}.json").write_text(json.dumps({
            "schema": 1, "job": {"id": job, "step": step, **given}, "totals": {"cpu_user_s": 5},
            **part}))
    result = dcprof("import", "--json", tmp_path)
    profile = json.loads(result.stdout)
    assert {name: profile["job"][name] for name in given} == {
        name: allocations and allocations * amount for name, amount in given.items()}
    assert profile["totals"]["cpu_user_s"] == 5 * len(saved)
    assert ("counts twice" in blind_spots(result)) == overlap
