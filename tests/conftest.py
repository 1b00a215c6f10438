"""Fixtures for real Postgres and Redis in a temporary home, and a tiny model. Concurrent runs are isolated."""

import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest
import redis

from kelma.db.engine import get_engine
from kelma.gc_tuning import defer_collection
from kelma.runtime.system import open_system
from kelma.settings import read_settings
from tests.support.database_reset import DATABASE_NAME, DatabaseResetter
from tests.support.processes import find_free_port

pytest_plugins = [
    "tests.support.fixtures.alerts",
    "tests.support.fixtures.api",
    "tests.support.fixtures.dashboard",
    "tests.support.fixtures.detector",
    "tests.support.fixtures.exports",
    "tests.support.fixtures.reviews",
    "tests.support.fixtures.runtime",
    "tests.support.fixtures.sources",
    "tests.support.fixtures.taggers",
    "tests.support.fixtures.templates",
    "tests.support.fixtures.workers",
]

E2E_DIRECTORY = Path(__file__).parent / "e2e"
# By the name of a file or directory in E2E_DIRECTORY. Any other test there gets the marker `system`.
E2E_MARKERS = {
    "browser": "browser",
    "test_chaos.py": "chaos",
    "test_packaging.py": "packaging",
    "test_run_script.py": "packaging",
    "test_real_model.py": "real_model",
}

# Set before torch or numpy is imported. With tiny models, extra threads only spin on the other test process's core.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

hypothesis.settings.register_profile(
    "kelma", derandomize=True, deadline=None, database=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("kelma")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Exclude the imported modules from garbage collection, which would otherwise traverse them in every test."""
    with defer_collection():
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the end-to-end tests, so that `-m "not e2e"` selects the quick ones."""
    for item in items:
        if item.path.is_relative_to(E2E_DIRECTORY):
            item.add_marker("e2e")
            item.add_marker(E2E_MARKERS.get(item.path.relative_to(E2E_DIRECTORY).parts[0], "system"))
        elif "home" in item.fixturenames:  # It starts its own servers, and often kelma's processes.
            item.add_marker("e2e")
            item.add_marker("system")
        elif item.get_closest_marker("slow"):
            item.add_marker("e2e")


@pytest.fixture(scope="session")
def temp_root():
    """A world-readable temporary directory. Under root, the Postgres user cannot access pytest's own."""
    directory = Path(tempfile.mkdtemp(prefix="kelma-test-", dir="/tmp"))
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def session_environment(temp_root):
    """An environment that isolates the tests from the user's data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("KELMA_") or name in ("DATABASE_URL", "REDIS_URL"):
                patch.delenv(name)
        patch.setenv("KELMA_HOME", str(temp_root / "home"))
        # Isolate them from live services too: by default, a listener's URL is an unused loopback port.
        patch.setenv("KELMA_BLUESKY_URL", f"ws://127.0.0.1:{find_free_port()}")
        patch.setenv("KELMA_X_URL", f"http://127.0.0.1:{find_free_port()}")
        patch.setenv("KELMA_YOUTUBE_URL", f"http://127.0.0.1:{find_free_port()}")
        yield patch


@pytest.fixture(scope="session")
def tiny_model(temp_root):
    """The directory of a masked language model with random weights."""
    from tests.support.tiny_model import make_tiny_model

    return make_tiny_model(temp_root / "tiny-model")


@pytest.fixture(scope="session")
def reset_services(session_environment, tiny_model):
    """A function that resets the session's Postgres database and Redis, for fixtures of any scope."""
    with open_system():
        resetter = DatabaseResetter(get_engine().url)
        get_engine().dispose()

        def reset_storage():
            resetter.reset()
            with redis.from_url(read_settings().redis_url) as broker:
                broker.flushall()

        session_environment.setenv(
            "DATABASE_URL", os.environ["DATABASE_URL"].replace("/postgres?", f"/{DATABASE_NAME}?")
        )
        session_environment.setenv("KELMA_MODEL", tiny_model)
        yield reset_storage
        resetter.admin.dispose()


@pytest.fixture
def database(reset_services):
    """A migrated, empty database and an empty Redis, named by DATABASE_URL and REDIS_URL."""
    reset_services()
