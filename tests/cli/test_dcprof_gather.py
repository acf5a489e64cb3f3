"""dcprof-gather under a real mpirun. Each rank has a folder of its own, as if it were a node."""
import html
import json
import os
import re
import signal
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from harness import BIN, PATIENCE_S, wait_until

GATHER = BIN / "dcprof-gather"
LIFE = "PID   COMM       LADDR           LPORT RADDR           RPORT TX_KB RX_KB MS\n"
LOGS = {
    "accept": "PID     COMM         IP RADDR            RPORT LADDR            LPORT\n"
              "4242    svd          6  fd00::2          40000 fd00::1          80\n",
    "connect": "PID     COMM         IP SADDR            DADDR            DPORT\n"
               "4242    svd          4  10.0.0.1         10.0.0.2         80\n"
               "4242    svd          4  10.0.0.1         10.0.0.2         80\n",
    "connlat": "PID    COMM         IP SADDR            DADDR            DPORT LAT(ms)\n"
               "4242   svd          4  10.0.0.1         10.0.0.2         80    0.20\n"
               "4242   svd          4  10.0.0.1         10.0.0.2         80    0.30\n",
    "life": LIFE + "4242  svd        10.0.0.1        4000 10.0.0.2        80    1000  500 1000.40\n"
                   "4242  svd        10.0.0.1        4001 10.0.0.2        80     200  300 2068.0\n",
    "retrans": "TIME     PID    IP LADDR:LPORT          T> RADDR:RPORT          STATE\n"
               "01:55:05 4242   4  10.0.0.1:40000       R> 10.0.0.2:80          ESTABLISHED\n",
}
EXPECTED = """\
Summary of network traffic on rank {}, process 4242:
pid           = 4242
name          = svd
tx_kb         = 1200
rx_kb         = 800
n_event       = 8
avg_latency   = 0.25
avg_lifetime  = 1534.2
fraction_ipv6 = 0.125
"""


def life_row(pid, name, tx_kb):
    return f"{pid:<5} {name:<10} 10.0.0.1        40000 10.0.0.2        80    {tx_kb:5}     0 1.00\n"


def mpirun(folders, *arguments):
    """The command for one rank in each folder."""
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
               "--mca", "pml", "ob1", "--mca", "btl", "tcp,self",
               "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]
    for folder in folders:
        command += ["-n", "1", "--wdir", folder, GATHER, *map(str, arguments), ":"]
    return command[:-1]


def run(command, **options):
    return subprocess.run(command, text=True, capture_output=True, timeout=PATIENCE_S, **options)


def sent_kb(text):
    """{(rank, name): tx_kb}"""
    found = re.findall(r"on rank (\d+),.*\n.*\nname += (.*)\ntx_kb += (\S+)", text)
    assert len(text.splitlines()) == 9 * len(found)
    return {(int(rank), name): float(tx_kb) for rank, name, tx_kb in found}


@pytest.fixture
def nodes(tmp_path):
    folders = [tmp_path / f"node{rank}" for rank in range(3)]
    for folder in folders:
        folder.mkdir()
    return folders


class Running:
    def __init__(self, nodes):
        self.nodes = nodes
        self.output, self.log = nodes[0] / "result", nodes[0] / "stderr"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                mpirun(nodes, "--life_file", "life", "-o", "result", "-p", self.port,
                       "--polling_interval", 0.05), stdin=subprocess.DEVNULL, stderr=log)

    def add(self, rank, text):
        with (self.nodes[rank] / "life").open("a") as file:
            file.write(text)

    def wait_for(self, expected):
        wait_until(lambda: self.output.exists() and sent_kb(self.output.read_text()) == expected,
                   f"the result to be {expected}")

    def pid(self, rank):
        children = run(["pgrep", "-P", str(self.process.pid)]).stdout.split()
        return next(int(pid) for pid in children
                    if os.readlink(f"/proc/{pid}/cwd") == str(self.nodes[rank]))

    def get(self, path, **options):
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", **options)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()


@pytest.fixture
def running(nodes):
    gather = Running(nodes)
    yield gather
    gather.process.terminate()
    gather.process.wait(PATIENCE_S)


def test_all_five_logs_in_the_originals_text_format(nodes):
    for folder in nodes[::2]:
        for name, text in LOGS.items():
            (folder / name).write_text(text)
    result = run(mpirun(nodes, "--accept_file", "accept", "-connect_file", "connect", "-file",
                        "connlat", "-type", "TCPCONNLAT", "-type", "LIFE", "-file", "life",
                        "--retrans_file=retrans", "--rounds", 1), check=True)
    assert result.stdout == EXPECTED.format(0) + EXPECTED.format(2)
    assert "rank 1: life: No such file or directory" in result.stderr


def test_growing_and_rotated_logs_with_a_stuck_node(running):
    running.add(1, LIFE + life_row(7, "my solver", 1) + life_row(7, "my solver", 2)[:-9])
    running.add(2, LIFE + life_row(7, "other", 4))
    running.wait_for({(1, "my solver"): 1, (2, "other"): 4})

    stuck = running.pid(2)
    os.kill(stuck, signal.SIGSTOP)
    try:
        with running.output.open() as earlier:
            running.add(1, life_row(7, "my solver", 2)[-9:])
            (running.nodes[1] / "life").rename(running.nodes[1] / "life.1")
            running.add(1, life_row(7, "my solver", 8))
            running.add(2, life_row(7, "other", 16))
            running.wait_for({(1, "my solver"): 11, (2, "other"): 4})
            assert sent_kb(earlier.read()) == {(1, "my solver"): 1, (2, "other"): 4}
        wait_until(lambda: "rank 2 does not answer" in running.log.read_text(), "a warning")
    finally:
        os.kill(stuck, signal.SIGCONT)
    running.wait_for({(1, "my solver"): 11, (2, "other"): 20})


def test_routes_and_pages_for_its_own_user_on_loopback(running):
    running.add(0, LIFE + life_row(5, "<b>x", 3))
    running.add(2, LOGS["life"])
    running.wait_for({(0, "<b>x"): 3, (2, "svd"): 1200})
    wait_until(lambda: "svd" in (page := html.unescape(running.get("/names")[1])) and ">x" in page)

    assert sent_kb(json.loads(running.get("/api/get/all")[1])["response"]) == \
        {(0, "<b>x"): 3, (2, "svd"): 1200}
    assert sent_kb(json.loads(running.get("/api/get/2/4242")[1])["response"]) == {(2, "svd"): 1200}
    assert len(json.loads(running.get("/api/get/%3Cb%3Ex")[1])["response"]) == 1
    status, body = running.get("/api/get/1/4242")
    assert status == 404 and json.loads(body)["error"]
    assert "<b>x" not in running.get("/")[1] and "1200" in running.get("/svd")[1]

    assert running.get("/", headers={"Host": "localhost.example"})[0] == 403
    assert running.get("/", method="DELETE")[0] == 405
    assert run(["ss", "-Htln", f"sport = :{running.port}"]).stdout.split()[3::5] == \
        [f"127.0.0.1:{running.port}"]
    if os.geteuid() == 0:
        other = run(["curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{running.port}/"],
                    user="nobody")
        assert "another user" in json.loads(other.stdout)["error"]


def test_past_the_capacity_no_byte_is_lost(nodes):
    (nodes[1] / "life").write_text(
        LIFE + "".join(life_row(pid, f"p{pid % 3}", pid) for pid in range(1, 3001)))
    for capacity, most in ((10000, 3000), (20, 21)):
        result = run(mpirun(nodes, "--life_file", "life", "--rounds", 1, "--buffer_capacity",
                            capacity), check=True)
        amounts = [float(amount) for amount in re.findall(r"tx_kb += (\S+)", result.stdout)]
        assert sum(amounts) == 3000 * 3001 / 2
        assert most // 2 < len(amounts) <= most
        assert ("too many processes" in result.stderr) == (capacity == 20)


def test_a_log_that_cannot_be_read_is_named():
    # Reading a process's memory from address 0 fails as a bad disk would.
    result = run([GATHER, "--life_file", "/proc/self/mem", "--rounds", "1"])
    assert result.stderr.count("/proc/self/mem: Input/output error") == 1


def test_an_output_that_cannot_be_written_fails_at_once(nodes):
    result = run(mpirun(nodes[:1], "--life_file", "life", "-o", "no/such/folder"))
    assert result.returncode == 1 and "cannot write no/such/folder" in result.stderr


@pytest.mark.parametrize("arguments, message", [
    ("", "no log to follow"),
    ("-file x", "-file and -type go together"),
    ("-file x -type UDP", "expected ACCEPT"),
    ("--life_file x --life_file x", "counted twice"),
    ("--life_file x -p 70000", "from 1 to 65535"),
    ("--life_file x --polling_interval 0", "expected seconds"),
    ("--life_file", "needs a value"),
    ("--nonsense", "unknown option --nonsense"),
    ("life.log", "unexpected 'life.log'"),
])
def test_wrong_usage(arguments, message):
    result = run([GATHER, *arguments.split()])
    assert result.returncode == 2 and message in result.stderr
