"""The example builds against the installed library alone, and its profile is a valid one."""
import json
import os
import subprocess

import jsonschema
import pytest

from harness import ROOT

pytestmark = pytest.mark.slow


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output("make", "-C", ROOT, "install-client", f"PREFIX={prefix}")
    return prefix


@pytest.fixture(scope="module")
def write_log(prefix):
    flags = output("pkg-config", "--cflags", "--libs", "dcprof",
                   env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).split()
    output("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-o", prefix / "write_log",
           prefix / "share/doc/dcprof/examples/write_log.c", *flags, f"-Wl,-rpath,{prefix}/lib")
    return lambda log, *files: subprocess.run([prefix / "write_log", *files], input=log, text=True,
                                              capture_output=True)


def test_a_source_of_ones_own_builds_and_merges_profiles(write_log, dcprof, tmp_path):
    first = tmp_path / "first.json"
    first.write_text(write_log("1000 500 /a\n24 7 /b c\nnonsense\n").stdout)
    merged = write_log("3000 1500 /a\n", first)

    profile = json.loads(merged.stdout)
    jsonschema.validate(profile, json.loads(dcprof("schema").stdout))
    assert [(f["path"], f["writes"], f["write_bytes"]) for f in profile["files"]] == [
        ("/a", 2, 4000), ("/b c", 1, 24)]
    assert profile["totals"]["file_write_bytes"] == 4024
    assert profile["quality"]["skipped_lines"] == 1
    assert merged.stderr == "heaviest: /a, written at 2000000000 B/s\n"


def test_a_missing_file_is_named(write_log, tmp_path):
    result = write_log("", tmp_path / "absent.json")
    assert result.returncode == 1 and "absent.json" in result.stderr


def test_only_the_public_calls_are_exported(prefix):
    symbols = output("nm", "-D", "--defined-only", "-j", prefix / "lib/libdcprof.so.0").split()
    assert "dcprof_merge" in symbols
    assert [name for name in symbols if not name.startswith("dcprof_")] == []


def test_the_schema_refuses_a_wrong_type(dcprof):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"schema": 1, "files": [{"reads": "many"}]},
                            json.loads(dcprof("schema").stdout))
