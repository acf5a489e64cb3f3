#!/usr/bin/python3
"""How long the profile of a generated 100,000-rank job takes to open, beside a 1,000-rank one."""
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import generated
from browser import Browser
from harness import BIN

PER_NODE = 125


def dcprof(*arguments):
    subprocess.run([BIN / "dcprof", *arguments], check=True, stdout=subprocess.DEVNULL)


def timed(action, rounds=5):
    seconds = []
    for _ in range(rounds):
        start = time.monotonic()
        action()
        seconds.append(time.monotonic() - start)
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f}-{max(seconds):.2f})"


def open_page(browser, page):
    browser.get("about:blank")
    browser.get(page.as_uri())
    browser.one("#timeline canvas")
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")


def measure(browser, folder, nodes):
    parts, profile, page = folder / "parts", folder / "profile.json", folder / "page.html"
    parts.mkdir()
    for index in range(nodes):
        (parts / f"{index}.json").write_text(json.dumps(generated.part(index, nodes, PER_NODE)))
    dcprof("import", "--json", "-o", profile, parts)
    dcprof("report", "--html", "-o", page, profile)
    print(f"{nodes * PER_NODE:>8,}  {profile.stat().st_size / 1e6:4.1f} MB  "
          f"{timed(lambda: dcprof('report', profile)):<22}"
          f"{timed(lambda: open_page(browser, page))}")


print(f"{'ranks':>8}  {'JSON':>7}  {'terminal, target 0.5':<22}browser, target 2")
with Browser() as chromium:
    for node_count in (8, 800):
        with tempfile.TemporaryDirectory() as scratch:
            measure(chromium, Path(scratch), node_count)
