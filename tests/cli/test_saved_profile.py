"""A profile that release 0.1 saved must open in every later release.

It is `dcprof report --json` of `srun --dcprof=exact -N2 --mpi=pmix mpi_heat flawed`.
"""
import gzip
import json

import jsonschema
import pytest

from harness import ROOT

SAVED = ROOT / "tests/fixtures/profile-v1.json.gz"


def differences(saved, read, path=""):
    """Where a value that was saved is not the one read back. New fields are no difference."""
    if isinstance(saved, dict) and isinstance(read, dict):
        return [found for key in saved
                for found in differences(saved[key], read.get(key), f"{path}.{key}")]
    if isinstance(saved, list) and isinstance(read, list) and len(saved) == len(read):
        return [found for pair in zip(saved, read) for found in differences(*pair, f"{path}[]")]
    same = read == (pytest.approx(saved) if isinstance(saved, float) else saved)
    return [] if same else [f"{path}: {saved} became {read}"]


def test_every_value_is_read_back(dcprof):
    saved = json.loads(gzip.decompress(SAVED.read_bytes()))
    jsonschema.validate(saved, json.loads(dcprof("schema").stdout))
    assert differences(saved, json.loads(dcprof("report", "--json", SAVED).stdout)) == []


@pytest.mark.parametrize("options, expected", [
    ([], "1,200,000 small writes of 8 B"),
    (["--csv", "files"], "heat.dat"),
    (["--html"], "heat.dat"),
    (["--trace"], "mpi_heat"),
])
def test_every_output_shows_it(dcprof, options, expected):
    assert expected in dcprof("report", *options, SAVED).stdout


def test_the_schema_defines_every_field(dcprof):
    def undefined(schema, path):
        for name, field in schema.get("properties", {}).items():
            if not field.get("description"):
                yield f"{path}.{name}"
            yield from undefined(field.get("items", field), f"{path}.{name}")

    schema = json.loads(dcprof("schema").stdout)
    assert "files" in schema["properties"] and list(undefined(schema, "")) == []
