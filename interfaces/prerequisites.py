"""Names what this machine lacks to install the ROS 2 wheels and compile the message packages."""

import importlib.util
import platform
import shutil
import sys
import sysconfig
from pathlib import Path

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    sys.exit("error: the ROS 2 wheels exist only for x86-64 Linux. Here, install ROS 2 and follow docs/install.md.")
if not (3, 10) <= sys.version_info[:2] <= (3, 14):
    remedy = "Install Python 3.14, or name one: make PYTHON=/path/to/python3.14"
    sys.exit(f"error: the ROS 2 wheels exist for Python 3.10 to 3.14, not {platform.python_version()}. {remedy}")

needs = [
    ("a C and C++ compiler", "build-essential", shutil.which("cc") and shutil.which("c++")),
    ("Python's headers", "python3-dev", (Path(sysconfig.get_path("include")) / "Python.h").exists()),
    ("Python's venv module", "python3-venv", importlib.util.find_spec("ensurepip")),
]
missing = {package: name for name, package, found in needs if not found}
if missing:
    sys.exit(f"error: this machine lacks {', '.join(missing.values())}. Run: sudo apt install {' '.join(missing)}")
