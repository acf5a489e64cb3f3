import os
import shutil

import pytest


@pytest.fixture
def folder(cluster, request):
    """An empty folder that every user and node of the shared cluster can write."""
    path = cluster.work / f"{os.getpid()}-{request.node.name}"
    path.mkdir()
    path.chmod(0o777)
    yield path
    shutil.rmtree(path)
