"""How hard the reference rig's harness pushes as the platform moves towards its post."""

import numpy as np

from quake_description.loading import load_rig
from quake_sim.harness.specimen import Specimen

harness = Specimen(load_rig("reference").harness)
for x_m in (-0.5, 0.0, 0.5):
    harness.settle(np.array([x_m, 0.0, 0.0]))
    print(f"x = {x_m:+.1f} m: {harness.wrench()[0]:+.2f} N along x")
