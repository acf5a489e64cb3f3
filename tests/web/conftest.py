import pytest

from browser import Browser
from local_server import make_server, server  # noqa: F401


@pytest.fixture(scope="session")
def chromium():
    with Browser() as running:
        yield running


@pytest.fixture
def browser(chromium):
    """A browser with no cookies. A test that expects errors takes them with errors()."""
    chromium.get("about:blank")
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    chromium.use_scheme("light")
    chromium.errors()
    yield chromium
    assert chromium.errors() == []
    chromium.get("about:blank")
