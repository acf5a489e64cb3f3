"""Includes point one way."""
import re

import pytest

from harness import ROOT

MAY_INCLUDE = {
    "lib/util": ("lib/util/",),
    "lib/profile": ("lib/profile/", "lib/util/"),
    "lib": ("lib/",),
    "bpf": ("bpf/", "lib/util/"),
    "daemon/collector": ("daemon/collector/", "bpf/", "lib/"),
    **{program: (f"{program}/", "lib/") for program in ("cli", "gather", "server", "spank")},
    "daemon": ("daemon/", "bpf/", "lib/"),
}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_what_lies_below_it(folder):
    includes = [(str(source.relative_to(ROOT)), header)
                for source in (ROOT / folder).rglob("*.[ch]")
                for header in re.findall(r'^#include "(.+/.+)"', source.read_text(), re.M)]
    assert includes
    assert [each for each in includes if not each[1].startswith(MAY_INCLUDE[folder])] == []
