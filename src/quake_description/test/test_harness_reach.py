import math
import re

import pytest

from quake_description.errors import InputError
from quake_description.loading import load_rig

ATTACHED = {"harness.attached": True}


@pytest.mark.parametrize("name", ["reference", "crossed"])
def test_the_built_in_harness_allows_the_whole_travel(name):
    assert not load_rig(name).harness.attached
    assert load_rig(name).changed(ATTACHED).harness.attached


def test_a_short_harness_is_refused_with_a_travel_and_a_length_that_would_do(rig_file):
    short = ATTACHED | {"harness.length_m": 1.9}
    with pytest.raises(InputError, match="allows only") as refusal:
        load_rig(rig_file(short))
    found = re.search(r"only (\S+) m .* to (\S+) m", str(refusal.value))
    most_m, needed_m = map(float, found.groups())
    corner_m = math.hypot(1.1 + most_m + 0.02, most_m + 0.02, 1.15)
    assert corner_m == pytest.approx(0.97 * 1.9, abs=2e-3)
    load_rig(rig_file(short | {"travel_m": [most_m, most_m, 0.1]}))
    load_rig(rig_file(ATTACHED | {"harness.length_m": needed_m}))
    with pytest.raises(InputError, match="allows only"):
        load_rig(rig_file(ATTACHED | {"harness.length_m": needed_m - 0.01}))


def test_no_length_helps_where_the_ends_would_meet(rig_file):
    long = {"harness.length_m": 5.0, "harness.fixed_end.position_m": [1.0, 0.0, 0.25]}
    assert load_rig(rig_file(long)).harness.reach_m == pytest.approx(0.6 - 10 * 0.025)
    with pytest.raises(InputError, match=r"only 0\.3[23].* move 'harness\.fixed_end'"):
        load_rig(rig_file(long | ATTACHED))
