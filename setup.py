"""The metadata is here, not in pyproject.toml, because Humble's setuptools does not read it there."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

# At least as Ubuntu 22.04 has them. `.ci/distributions` tests every lower limit.
FROM_ROSDEP = ["jinja2>=3.0.3", "numpy>=1.21.5", "opencv-python-headless>=4.5.4.60", "pyserial>=3.5", "scipy>=1.8"]
FROM_PYPI = Path(__file__).resolve().with_name("requirements-pypi.txt").read_text().splitlines()
TORCH = ["safetensors>=0.4.5", "timm>=1.0.11", "torch>=2.5", "torchvision>=0.20"]
ROS_WHEELS = [
    # Kilted, which the interface packages are built against.
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-diagnostic-msgs==5.5.1",
    "ros-nav-msgs==5.5.1",
    "ros-sensor-msgs==5.5.1",
    "ros-std-srvs==5.5.1",
    "ros-visualization-msgs==5.5.1",
    # Built from this repository. PyPI accepts no "+local" version, so no stranger's package can stand in for them.
    "weed-msgs==0.1.0+local",
    "weed-tf2-msgs==0.1.0+local",
    "weed-vision-msgs==4.1.1+local",
]

setup(
    name="weed_detector",
    version="0.1.0",
    description="Spot spraying for field robots, on ROS 2",
    license="Apache-2.0",
    packages=[*find_packages(include=["weed_*"]), "weed_config", "weed_models"],
    package_dir={"weed_config": "config", "weed_models": "models"},
    include_package_data=False,
    package_data={
        "": ["*.html", "*.j2", "*.xml", "*.yaml", "static/*", "templates/*"],
        "weed_config": ["*.rviz", "*.service"],
        "weed_models": ["*/*/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_detector"]),
        ("share/weed_detector", ["package.xml"]),
        ("share/weed_detector/config", glob("config/*.*")),
        ("share/weed_detector/hook", ["resource/weedctl_path.dsv"]),
        ("share/weed_detector/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[*FROM_ROSDEP, *(line for line in FROM_PYPI if not line.startswith("#"))],
    extras_require={
        "ros": ROS_WHEELS,
        "cuda": TORCH,
        "train": [*TORCH, "huggingface_hub", "nncf>=3.4", "onnx>=1.17", "onnxruntime>=1.21", "pycocotools>=2.0.8"],
        "test": ["hypothesis", "import-linter", "mypy", "playwright", "pytest", "pytest-xdist", "pyyaml", "ruff"],
    },
    entry_points={
        "console_scripts": [
            "weedctl = weed_tools.cli:main",
            "perception_node = weed_bringup.perception:main",
            "detector_node = weed_detector.node:main",
            "classifier_node = weed_classifier.node:main",
            "sprayer_node = weed_sprayer.sprayer_node:main",
            "valves_node = weed_sprayer.valves_node:main",
            "cab_node = weed_bringup.cab.node:main",
            "source_node = weed_bringup.source_node:main",
        ]
    },
    zip_safe=False,
)
