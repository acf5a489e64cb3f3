import pytest

from collector_client import Collector


@pytest.fixture
def make_collector(tmp_path):
    """Starts collectors, with the arguments of Collector, that end with the test."""
    made = []

    def make(more="", **settings):
        made.append(Collector(tmp_path, more, **settings))
        return made[-1]

    yield make
    for collector in made:
        collector.close()
