import os
from itertools import count
from pathlib import Path

import pytest

# Domains above 101 reach into the ephemeral ports; 0 is where a real rig would be.
_DOMAINS = (1 + index % 101 for index in count(os.getpid() * 7))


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
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return domain
