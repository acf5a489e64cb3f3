"""Bad input for a sandbox node, as an ordinary user: send_garbage.py reporter|relay HOST PORT."""
import contextlib
import random
import socket
import struct
import subprocess
import sys

target, address = sys.argv[1], (sys.argv[2], int(sys.argv[3]))
noise = random.Random(1).randbytes


def framed(data):
    return struct.pack(">I", len(data)) + data


def send(data):
    """Returns what the reporter answers before it hangs up. An idle relay reads nothing."""
    with contextlib.suppress(OSError), socket.create_connection(address) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(1) if target == "reporter" else b""
    return b""


messages = [b"GET / HTTP/1.0\r\n\r\n", b"\xff" * 64, noise(4000), framed(b""),
            framed(noise(100))[:50]]
if target == "reporter":
    hello = b"any payload: the reporter looks at the credential's uid first"
    credential = subprocess.run(["munge"], input=hello, capture_output=True, check=True).stdout
    messages.insert(0, framed(credential))
answers = sum(len(send(message)) for message in messages)
if target == "reporter":
    silent = [socket.create_connection(address) for _ in range(300)]
    assert silent[0].recv(1) == b""
print("answers:", answers)
