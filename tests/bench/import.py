#!/usr/bin/python3
"""How fast dcprof import reads strace logs and captures, beside its peers, and how it scales.

Each figure is the best of several runs, from the page cache. SCALE=0.1 makes a quick run.
"""
import os
import subprocess
import tempfile
import time
from pathlib import Path

import packets
from harness import BIN

SCALE = float(os.environ.get("SCALE", 1))
STRACE_BYTES = int(400e6 * SCALE)
PACKETS = int(10e6 * SCALE)
TSHARK_PACKETS = PACKETS // 20
CONNECTIONS = 10_000
# Real programs: start-up, directory walks, pipes, and small reads and writes.
TRACED = ("tar cf - -C /usr/include linux | gzip -1 >/dev/null; /usr/bin/python3 -c 'import json';"
          "dd if=/usr/bin/bash of=copy bs=256 status=none")


def measure(*argv, runs=3):
    """The least wall time in seconds, and the peak memory in MB."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, argv)], check=True,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds), int(result.stderr.split()[-1]) / 1000


def dcprof(*arguments):
    return measure(BIN / "dcprof", "import", "--brief", *arguments)


def row(name, value, target=""):
    print(f"{name:<52}{value:>26}  {target}", flush=True)


def scaling(name, small, large):
    row(f"{name}: 10x the input", f"{large[0] / small[0]:.1f}x the time", "about 10x")
    row(f"{name}: memory at 1x and 10x", f"{small[1]:.0f} and {large[1]:.0f} MB")


def strace_logs(folder):
    path = folder / "app.strace"
    for flags in "-f -ttt -T -y", "-f -tt -T", "-f":
        subprocess.run(["strace", *flags.split(), "-o", path, "sh", "-c", TRACED], cwd=folder,
                       check=True)
        once = path.read_bytes()
        copies = max(STRACE_BYTES // 10 // len(once), 1)
        path.write_bytes(once * copies)
        small = dcprof(path)
        with path.open("ab") as log:
            log.writelines([once] * copies * 9)
        large = dcprof(path)
        row(f"strace {flags}", f"{path.stat().st_size / 1e6 / large[0]:.0f} MB/s", "200 or more")
    scaling("strace", small, large)
    path.unlink()


def write_capture(path, count):
    """64-byte frames, each with 10 new bytes for the next of the connections."""
    records = [
        packets.pcap_record(0, packets.frame(packets.ip_packet(
            (f"10.0.{i % 200}.1", 20000 + i), ("10.1.0.1", 443), 0, size=10)))
        for i in range(CONNECTIONS)]
    turn, size = bytearray(b"".join(records)), len(records[0])
    with path.open("wb") as capture:
        capture.write(packets.pcap_header())
        for number in range(max(count // CONNECTIONS, 1)):
            second = (packets.START_S + number).to_bytes(4, "little")
            for offset, value in (0, second), (16 + 14 + 20 + 4, (10 * number).to_bytes(4, "big")):
                for i, byte in enumerate(value):
                    turn[offset + i::size] = bytes([byte]) * CONNECTIONS
            capture.write(turn)


def captures(folder):
    path = folder / "small-packets.pcap"
    write_capture(path, TSHARK_PACKETS)
    tshark = TSHARK_PACKETS / measure("tshark", "-nr", path, "-q", "-z", "conv,tcp", runs=1)[0]
    write_capture(path, PACKETS // 10)
    small = dcprof(path)
    write_capture(path, PACKETS)
    large = dcprof(path)
    one, two = (PACKETS / dcprof("--threads", threads, path)[0] for threads in (1, 2))
    tracertstats = PACKETS / measure("tracertstats", f"pcapfile:{path}")[0]

    for name, rate in (("dcprof --threads 1", one), ("dcprof --threads 2", two),
                       ("tracertstats", tracertstats), ("tshark -q -z conv,tcp", tshark)):
        row(f"64-byte packets: {name}", f"{rate / 1e6:.2f} M packets/s")
    row("gain from the second thread", f"{two / one:.2f}x")
    row("dcprof against tracertstats", f"{max(one, two) / tracertstats:.2f}x", "1x or more")
    row("dcprof against tshark", f"{max(one, two) / tshark:.0f}x", "20x or more")
    scaling("capture", small, large)


with tempfile.TemporaryDirectory() as scratch:
    strace_logs(Path(scratch))
    captures(Path(scratch))
