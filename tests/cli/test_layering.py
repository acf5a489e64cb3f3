"""Includes and calls point one way, and each C file says what it is for."""
import graphlib
import re
import subprocess

import pytest

from harness import BUILD, ROOT

MODEL = ("lib/util/", "lib/config/", "lib/profile/")

PROGRAMS = ["bcc_follower", "cli", "server", "spank",
            *sorted(f"daemon/{path.parent.name}" for path in ROOT.glob("daemon/*/build.mk"))]

# What a folder may include and call, besides its own files.
MAY_USE = {
    "lib/util": (),
    "lib/config": ("lib/util/",),
    "lib/profile": ("lib/util/",),
    "lib/findings": MODEL,
    "lib/legacy": MODEL,
    "lib/wire": MODEL,
    "lib/import": (*MODEL, "lib/wire/"),
    "lib/render": (*MODEL, "lib/findings/"),
    "lib/api": ("lib/",),
    "bpf": ("lib/util/",),
    **dict.fromkeys(PROGRAMS, ("lib/",)),
    "daemon/collector": ("bpf/", "lib/"),
}

INCLUDES = {str(source.relative_to(ROOT)):
            re.findall(r'^#include "(.+/.+)"', source.read_text(), re.M)
            for folder in MAY_USE for source in (ROOT / folder).rglob("*.[ch]")}


@pytest.fixture(scope="module")
def calls():
    """{C file: {another C file: a function or variable of it that the first refers to}}"""
    objects = {str(BUILD / "obj" / f"{name[:-1]}o"): name for name in INCLUDES
               if name.endswith(".c") and not name.startswith("bpf/")}
    listing = subprocess.run(["nm", "--extern-only", "--portability", "--print-file-name",
                              *objects], check=True, text=True, stdout=subprocess.PIPE).stdout
    definers, uses = {}, []
    for path, symbol, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.M):
        if kind == "U":
            uses.append((objects[path], symbol))
        else:
            definers.setdefault(symbol, []).append(objects[path])

    found = {name: {} for name in objects.values()}
    for user, symbol in uses:
        # Programs may define the same name, and each gets its own.
        candidates = definers.get(symbol, [])
        for definer in [name for name in candidates if is_allowed(user, name)] or candidates:
            found[user][definer] = symbol
    return found


def is_allowed(user, used):
    folder, = (folder for folder in MAY_USE if user.startswith(f"{folder}/"))
    return used.startswith((f"{folder}/", *MAY_USE[folder]))


def test_every_folder_has_a_row():
    assert {str(path.relative_to(ROOT)) for top in ("lib", "daemon")
            for path in (ROOT / top).rglob("*.[ch]")} <= set(INCLUDES)


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_includes_and_calls_only_what_lies_below_it(folder, calls):
    uses = [(source, used) for source, headers in INCLUDES.items()
            if source.startswith(f"{folder}/") for used in [*headers, *calls.get(source, ())]]
    assert uses
    assert [use for use in uses if not is_allowed(*use)] == []


def test_no_files_call_each_other_in_a_circle(calls):
    """To call upwards, a file takes a callback or a table from its caller."""
    assert sum(map(len, calls.values())) > 1000
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        pytest.fail("\n".join(f"{caller} uses {calls[caller][callee]} of {callee}"
                              for caller, callee in zip(circle, circle[1:])), pytrace=False)


def test_no_header_includes_itself_by_way_of_others():
    graphlib.TopologicalSorter(INCLUDES).prepare()


def test_each_file_or_its_header_opens_with_its_purpose():
    """A command's purpose is in its help text."""
    def has_purpose(name):
        return name in INCLUDES and (ROOT / name).read_text().startswith("/* ")

    assert [name for name in INCLUDES if not name.startswith("cli/cmd_")
            and not has_purpose(name) and not has_purpose(f"{name[:-1]}h")] == []
