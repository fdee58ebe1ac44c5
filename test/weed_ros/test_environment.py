import os
import subprocess

import pytest

from weed_core.errors import WeedError
from weed_ros import environment
from weed_ros.environment import FAST_PROFILE, PROFILE_VARIABLES, use_fast_transport
from weed_tools.commands import transport


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(environment, "SHARED_MEMORY_NEEDED", 0)


def test_our_profile_is_used_under_the_name_that_the_distribution_reads():
    os.environ["ROS_DISTRO"] = "humble"
    use_fast_transport()
    assert os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(FAST_PROFILE)


@pytest.mark.parametrize("variable", [*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_LOCALHOST_ONLY"])
def test_a_users_own_transport_is_left_alone(variable):
    os.environ[variable] = "1"
    use_fast_transport()
    assert os.environ[variable] == "1" and str(FAST_PROFILE) not in os.environ.values()


def test_no_large_segment_is_asked_of_a_small_dev_shm(monkeypatch):
    monkeypatch.setattr(environment, "SHARED_MEMORY_NEEDED", 2**60)
    use_fast_transport()
    assert str(FAST_PROFILE) not in os.environ.values()


def test_the_transport_command_prints_what_a_shell_takes(capsys):
    os.environ["ROS_DISTRO"] = "humble"
    transport.command()
    script = capsys.readouterr().out + "printenv FASTRTPS_DEFAULT_PROFILES_FILE MALLOC_MMAP_THRESHOLD_"
    assert subprocess.check_output(["sh", "-c", script], env={}, text=True).split() == [str(FAST_PROFILE), "33554432"]
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
    with pytest.raises(WeedError, match="ROS_LOCALHOST_ONLY"):
        transport.command()
