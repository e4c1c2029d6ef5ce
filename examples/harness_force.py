"""How hard the reference rig's harness pushes as the platform moves towards its floor clamp."""

import numpy as np

from quake_description.loading import load_rig
from quake_sim.harness.specimen import Specimen

harness = Specimen(load_rig("reference").harness)
for y_m in (0.1, 0.0, -0.1):
    harness.settle(np.array([0.0, y_m, 0.0]))
    print(f"y = {y_m:+.1f} m: {harness.wrench()[1]:+.2f} N along y")
