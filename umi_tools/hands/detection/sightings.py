"""What was seen of hands, frame by frame, before anything is known of whose they are."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import cross, exp, norm, rotate, unit
from umi_tools.core.maths.table import Table
from umi_tools.core.vision.lens import Lens

# Of a reading's size. On real footage, a hand in plain view is surer than the first, and an arm or a thing that was
# taken for a hand is less sure than the second.
SOUND_SIGMA, MISREAD_SIGMA = 0.1, 0.135
_NEARBY_RAD = 0.05


@dataclass(frozen=True)
class Sightings(Table):
    """A row for each hand in each frame that was read, in the frames' order and in the camera's frame."""

    row: np.ndarray
    trail: np.ndarray  # The same for as long as one hand is followed.
    rays: np.ndarray  # (21, 3)
    distances: np.ndarray  # (21,): to each joint, in lengths of the palm.
    sigma: np.ndarray  # Of the distances together, as a share.
    forearm: np.ndarray  # The direction from the wrist to the elbow.
    presence: np.ndarray  # This and the next two are probabilities.
    rightness: np.ndarray
    holding: np.ndarray

    @classmethod
    def none(cls) -> "Sightings":
        shapes = [(21, 3), (21,), (), (3,), (), (), ()]
        return cls(*np.zeros((2, 0), int), *(np.zeros((0, *shape)) for shape in shapes))

    @classmethod
    def one(cls, row: int = 0, trail: int = 0, **values: object) -> "Sightings":
        return cls(np.array([row]), np.array([trail]), **{name: np.array([value]) for name, value in values.items()})

    @property
    def joints(self) -> np.ndarray:
        """In lengths of the palm."""
        return self.rays * self.distances[..., None]

    def through(self, assumed: Lens, true: Lens) -> "Sightings":
        """The same pixels, as a better lens explains them. A hand that spans a wider angle is nearer."""
        middle = unit(self.rays.mean(1))
        aside = unit(cross(middle, np.array([0, 1, 0])))
        probes = np.stack([middle, middle + _NEARBY_RAD * aside, middle + _NEARBY_RAD * cross(middle, aside)])
        moved, right, below = true.rays(assumed.project(probes))
        zoom = np.sqrt(norm(cross(right - moved, below - moved)))[:, None] / _NEARBY_RAD
        mean = self.distances.mean(1, keepdims=True)
        return replace(
            self,
            rays=true.rays(assumed.project(self.rays)),
            distances=mean / zoom + self.distances - mean,
            forearm=rotate(exp(cross(middle, moved)), self.forearm) if len(self) else self.forearm,
        )
