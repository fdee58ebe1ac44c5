"""What a node's process and whoever starts it agree on. Importing this loads no ROS."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

START_UP_FAILED = 2  # the exit code after which a restart would not help
SUPERVISOR_VARIABLE = "WEED_SUPERVISOR_PID"

FAST_PROFILE = Path(__file__).with_name("fast_transport.xml")
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
SHARED_MEMORY_NEEDED = 256 * 2**20  # bytes: a few processes' segments. Docker's default of 64 MB holds none.

TRANSPORT_ADVICE = 'start the camera\'s driver in a shell that has run: eval "$(weedctl transport)"'

# By default glibc hands each frame's buffers back to the kernel, and faults them in again for the next.
# Each variable, with its number for mallopt and its value.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": (-3, 32 * 2**20), "MALLOC_TRIM_THRESHOLD_": (-1, 256 * 2**20)}


def use_fast_transport() -> None:
    """Call before rclpy.init in a process that sends or takes large images."""
    if not why_no_fast_profile():
        os.environ[profile_variable()] = str(FAST_PROFILE)

    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt and not MALLOC_SETTINGS.keys() & os.environ:
        for setting in MALLOC_SETTINGS.values():
            mallopt(*setting)


def fast_transport_variables() -> dict[str, str]:
    """What does the same for a process that is not ours."""
    return {profile_variable(): str(FAST_PROFILE)} | {name: str(size) for name, (_, size) in MALLOC_SETTINGS.items()}


def profile_variable() -> str:
    """Kilted renamed it, and warns about the old name. The wheels name no distribution, but their library tells."""
    old = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") or any(Path(sys.prefix).glob("lib/libfastrtps.*"))
    return PROFILE_VARIABLES[old]


def why_no_fast_profile() -> str:
    """Empty when our Fast DDS profile may be used."""
    for variable in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"):
        if os.environ.get(variable, "") not in ("", str(FAST_PROFILE)):
            return f"{variable} is set"
    if own := next(Path().glob("DEFAULT_FAST*_PROFILES.xml"), None):
        return f"{own} is in the working folder"
    if os.environ.get("ROS_LOCALHOST_ONLY") == "1":  # our UDP transport would reach past localhost
        return "ROS_LOCALHOST_ONLY is set"
    if not os.path.isdir("/dev/shm") or shutil.disk_usage("/dev/shm").free < SHARED_MEMORY_NEEDED:
        return f"/dev/shm has less than {SHARED_MEMORY_NEEDED >> 20} MB free"
    return ""
