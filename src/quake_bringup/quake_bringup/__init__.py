"""The command line, the launch files and the list of nodes: wiring, and nothing else."""

from quake_bringup import _moved

_moved.install()
