import os

import pytest

_OF_A_SOURCED_SHELL = ("PYTHON", "AMENT", "LD_LIBRARY", "_ROS", "CMAKE", "COLCON", "VIRTUAL_ENV")


@pytest.fixture(scope="session")
def plain_shell():
    """The variables of a shell with no ROS, and none of this project."""
    dropped = (*_OF_A_SOURCED_SHELL, "ROS_", "FAST", "SKIP_DEFAULT_XML", "QUAKE_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    folders = [folder for folder in variables["PATH"].split(os.pathsep) if ".quake" not in folder]
    return variables | {"PATH": os.pathsep.join(folders)}
