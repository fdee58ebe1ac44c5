import itertools
import os
from pathlib import Path

import pytest

# Nodes under test talk only to this machine, and on a domain apart from a robot's usual one.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
os.environ.pop("ROS_STATIC_PEERS", None)
# Since Iron, rclpy checks the types and ranges of a message's fields only on request. Humble always does.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
# PyTorch's threads spin while they wait, which makes small tests crawl on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"
# Fetched weights stay where they are when the tests' cache folder moves.
os.environ.setdefault("HF_HOME", os.path.expanduser(f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"))

_namespaces = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    """Keeps the tests' spray logs and caches apart from those of real jobs."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real images in ../shared/data are absent")
    return folder


@pytest.fixture(scope="module")
def ros():
    """Not for the whole session: after a node is killed, Fast DDS may go on sending to its dead shared memory."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from weed_ros.environment import use_fast_transport

    use_fast_transport()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.try_shutdown()


@pytest.fixture
def graph(ros, tmp_path):
    """A node of the test's own in a fresh namespace, which can start node processes beside it."""
    from ros_graph import Graph

    with Graph(f"/test_{os.getpid()}_{next(_namespaces)}", tmp_path) as graph:
        yield graph


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread, which bars `asyncio.run`."""
    from browser import chromium, chromium_path

    pytest.importorskip("playwright")
    if not chromium_path():
        pytest.skip("there is no chromium on PATH")
    with chromium() as browser:
        yield browser
