from contextlib import ExitStack

import pytest

from dashboard.pages import checked_page


@pytest.fixture
def start(browser, site):
    """Starts a daemon with this configuration, and gives a page for it."""
    with ExitStack() as cleanup:

        def started(configuration=""):
            site.config.write_text(f"listen = 0\ninterval = 0\n{configuration}")
            site.start("--config", site.config)
            return cleanup.enter_context(checked_page(browser, site))

        yield started
