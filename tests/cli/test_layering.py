"""Includes point one way, and each C file says what it is for."""
import graphlib
import re

import pytest

from harness import ROOT

MODEL = ("lib/util/", "lib/config/", "lib/profile/")

# Besides its own files.
MAY_INCLUDE = {
    "lib/util": (),
    "lib/config": ("lib/util/",),
    "lib/profile": ("lib/util/",),
    "lib/findings": MODEL,
    "lib/legacy": MODEL,
    "lib/wire": MODEL,
    "lib/import": (*MODEL, "lib/wire/"),
    "lib/render": (*MODEL, "lib/findings/"),
    "lib": (),
    "bpf": ("lib/util/",),
    "daemon/collector": ("bpf/", "lib/"),
    **dict.fromkeys(["bcc_follower", "cli", "daemon/reporter", "daemon/supervisor", "server",
                     "spank"], ("lib/",)),
    "daemon": ("bpf/", "lib/"),
}

INCLUDES = {str(source.relative_to(ROOT)):
            re.findall(r'^#include "(.+/.+)"', source.read_text(), re.M)
            for folder in MAY_INCLUDE for source in (ROOT / folder).rglob("*.[ch]")}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_what_lies_below_it(folder):
    allowed = (f"{folder}/", *MAY_INCLUDE[folder])
    includes = [(source, header) for source, headers in INCLUDES.items() for header in headers
                if source.startswith(f"{folder}/")]
    assert includes
    assert [each for each in includes if not each[1].startswith(allowed)] == []


def test_no_header_includes_itself_by_way_of_others():
    graphlib.TopologicalSorter(INCLUDES).prepare()


def test_each_file_or_its_header_opens_with_its_purpose():
    """A command's purpose is in its help text."""
    def has_purpose(name):
        return name in INCLUDES and (ROOT / name).read_text().startswith("/* ")

    assert [name for name in INCLUDES if not name.startswith("cli/cmd_")
            and not has_purpose(name) and not has_purpose(f"{name[:-1]}h")] == []
