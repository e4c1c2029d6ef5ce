"""A nominal person's apparent mass, as masses on damped springs. The rest of the body is rigid.

The values are recalled from the literature on whole-body vibration, and are assumed here.
"""

from typing import NamedTuple

NOMINAL_RIDER_KG = 80.0
RIDER_RANGE_KG = (45.0, 125.0)


class Sway(NamedTuple):
    mass_kg: float
    frequency_hz: float
    damping: float


class BodyMode(NamedTuple):
    share: float  # of the person's mass
    frequency_hz: float
    damping: float

    def of(self, rider_kg: float, hz: float | None = None, damping: float | None = None) -> Sway:
        return Sway(
            self.share * rider_kg,
            self.frequency_hz if hz is None else hz,
            self.damping if damping is None else damping,
        )


SEATED = (BodyMode(0.31, 0.7, 0.375), BodyMode(0.44, 2.3, 0.375))  # with no backrest
STANDING = (BodyMode(0.95, 0.5, 0.5),)
VERTICAL = BodyMode(0.88, 5.0, 0.475)
