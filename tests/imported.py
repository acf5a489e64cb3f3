"""What the tests of `dcprof import` share."""
import json


def load(dcprof, *arguments, **options):
    return json.loads(dcprof("import", "--json", *arguments, **options).stdout)
