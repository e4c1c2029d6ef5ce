from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "quake_bringup"
MOVED_NODES = ["harness_sweep", "markers", "recorder", "replayer"]

setup(
    name=PACKAGE,
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
    ],
    entry_points={
        "console_scripts": [
            "quake = quake_bringup.cli:main",
            *(f"{node} = quake_runs.nodes.{node}:main" for node in MOVED_NODES),
        ]
    },
)
