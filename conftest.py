import gc
import os
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)  # or much of the time goes in walking numba's and matplotlib's objects
settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Domains above 101 reach into the ephemeral ports; 0 is where a real rig would be.
# Two workers keep to odd and even ones.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2
_DOMAINS = (1 + _WORKER + 2 * (index % 50) for index in count(os.getpid() * 7))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is not part of the repository")
    return folder


@pytest.fixture
def ros_domain(monkeypatch):
    domain = next(_DOMAINS)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    for name in ("QUAKE_DISCOVERY_RANGE", "ROS_STATIC_PEERS"):
        monkeypatch.delenv(name, raising=False)
    return domain


@pytest.fixture
def quake(capfd):
    """Runs a command in this process, and returns its status, output and error text."""

    def run(*words):
        from quake_bringup.cli import main

        capfd.readouterr()
        status = main(list(map(str, words)))
        return SimpleNamespace(status=status, **capfd.readouterr()._asdict())

    return run


@pytest.fixture
def rig_file(tmp_path):
    """Writes a built-in rig with some dotted keys changed, and returns the file's name."""

    def write(changes, base="reference"):
        from quake_description.loading import load_rig

        path = tmp_path / f"rig-{len(list(tmp_path.glob('rig-*')))}.yaml"
        path.write_text(yaml.safe_dump(load_rig(base).changed(changes).model_dump(mode="json")))
        return str(path)

    return write


@pytest.fixture(scope="session")
def short_record(tmp_path_factory):
    """Three seconds on three axes, with the options that keep its padding short too."""
    times_s = np.arange(300) * 0.01
    waves = np.sin(np.outer(times_s, 2 * np.pi * np.array([1, 1.33, 2])))
    path = tmp_path_factory.mktemp("record") / "short.csv"
    table = np.column_stack([times_s, waves * [0.8, 0.6, 0.3]])
    np.savetxt(path, table, delimiter=",", header="t,x [m/s2],y [m/s2],z [m/s2]", comments="")
    return [str(path), "--band", "0.3", "5"]
