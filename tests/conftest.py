"""Fixtures for every test, and the collector that runs each cmocka program as one test."""
import json
import os
import subprocess

import pytest

from harness import BIN, BUILD, PATIENCE_S, ROOT, Cluster

RUNNING_CLUSTERS = []


def pytest_addoption(parser):
    parser.addoption("--sandbox", metavar="DIR",
                     help="use the sandbox that is up in DIR as the shared cluster")


@pytest.fixture(scope="session")
def dcprof():
    """Runs the built client on this machine: dcprof("report", path, check=False).stdout."""
    def run(*arguments, check=True, **options):
        options = {"text": True, "timeout": PATIENCE_S, **options}
        result = subprocess.run([BIN / "dcprof", *map(str, arguments)], capture_output=True,
                                **options)
        assert not check or result.returncode == 0, result.stderr
        return result
    return run


@pytest.fixture
def findings_under(dcprof, tmp_path):
    """A profile's findings by ID, worked out again with other settings of [findings]."""
    def evaluate(profile, **settings):
        config = tmp_path / "findings.conf"
        config.write_text("[findings]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        result = dcprof("report", "--json", "-", input=json.dumps({**profile, "findings": []}),
                        env={**os.environ, "DCPROF_CONF": str(config)})
        return {finding["id"]: finding for finding in json.loads(result.stdout)["findings"]}
    return evaluate


def cluster_factory(tmp_path_factory):
    made = []

    def make(**options):
        made.append(Cluster(tmp_path_factory.mktemp("sandbox")))
        RUNNING_CLUSTERS.append(made[-1])
        return made[-1].up(**options)

    yield make
    for cluster in made:
        RUNNING_CLUSTERS.remove(cluster)
        cluster.down()


@pytest.fixture
def make_cluster(tmp_path_factory):
    """Starts private clusters, with the options of Cluster.up, that end with the test."""
    yield from cluster_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def make_module_cluster(tmp_path_factory):
    """The same, for a cluster that the tests of one file share."""
    yield from cluster_factory(tmp_path_factory)


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    """Three nodes that all tests share. Leave its daemons and settings as they are."""
    if state := request.config.getoption("--sandbox"):
        yield Cluster(state)
        return
    for make in cluster_factory(tmp_path_factory):
        yield make()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and {"cluster", "make_cluster", "make_module_cluster"} & set(
            getattr(item, "fixturenames", ())):
        report.sections += [(f"logs of {c.state}", c.logs()) for c in RUNNING_CLUSTERS]


class UnitProgram(pytest.Item):
    def runtest(self):
        program = BUILD / self.path.relative_to(ROOT / "tests").with_suffix("")
        result = subprocess.run([program], cwd=ROOT, text=True, errors="replace", timeout=600,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if result.returncode != 0:
            pytest.fail(f"{program} gave {result.returncode}:\n{result.stdout}", pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


class UnitSource(pytest.File):
    def collect(self):
        yield UnitProgram.from_parent(self, name=self.path.stem)


def pytest_collect_file(file_path, parent):
    if file_path.match("tests/unit/*/test_*.c"):
        return UnitSource.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    """The last line of a run, in one fixed form."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        passed, failed, errors = (len(reporter.stats.get(kind, ()))
                                  for kind in ("passed", "failed", "error"))
        reporter.write_line(f"{passed} passed, {failed + errors} failed")
