"""A ROS 2 Jazzy apart from the project's environment, sourced as the official one is."""

import os
import sys

import workspace


class WheelPrefix(workspace.Workspace):
    def __init__(self) -> None:
        super().__init__(None)
        self.folder = workspace.STATE / "prefix"
        self.venv, self.install = self.folder / "jazzy", self.folder / "install"
        self.locks = [workspace.ROOT / "requirements" / "ros.txt"]

    def environment(self, *, built: bool = True) -> dict[str, str]:
        """Once it is `built`, what Jazzy's `setup.bash` exports."""
        if not built:
            return super().environment(built=False)
        modules = self.venv / "lib" / workspace.PYTHON / "site-packages"
        # The wheels carry the system libraries that Ubuntu would have.
        libraries = [self.venv / "lib", *sorted(modules.glob("ros_*.libs"))]
        return os.environ | {
            "ROS_DISTRO": "jazzy",
            "ROS_VERSION": "2",
            "ROS_PYTHON_VERSION": "3",
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
            "AMENT_PREFIX_PATH": str(self.venv),
            "CMAKE_PREFIX_PATH": str(self.venv),
            "PYTHONPATH": str(modules),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        }

    def _build(self) -> None:
        """A distribution holds nothing of this project."""


if __name__ == "__main__":
    sys.exit(workspace.main(sys.argv[1:], WheelPrefix))
