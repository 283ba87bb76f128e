"""Square pinhole views cut from any lens's image. The networks expect a hand straight ahead, with its fingers up."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from umi_tools.core.geometry import cross, exp, norm, transform, unit
from umi_tools.core.hand import WRIST
from umi_tools.core.vision.lens import Lens

_CELL_PX = 8  # The lens is followed exactly at this spacing, and linearly between.
_STEADY_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
# MediaPipe's margin is 2. With less the network draws a half-hidden hand too small; with more it strays to the other.
_HAND_MARGIN = 2.15
_HAND_SHIFT = 0.1


@dataclass(frozen=True)
class Crop:
    R_cam_crop: np.ndarray
    reach: float  # The tangent of half its field of view.

    @classmethod
    def facing(cls, ahead: np.ndarray, up: np.ndarray, reach: float) -> "Crop":
        right = unit(cross(ahead, up))
        return cls(np.stack([right, cross(unit(ahead), right), unit(ahead)], -1), reach)

    @classmethod
    def around(cls, rays: np.ndarray) -> "Crop":
        """For the hand whose joints lie along these rays."""
        R = cls.facing(rays[_STEADY_JOINTS].mean(0), rays[[5, 9, 9, 13]].mean(0) - rays[WRIST], 0).R_cam_crop
        local = rays[_STEADY_JOINTS] @ R
        flat = local[:, :2] / np.maximum(local[:, 2:], 0.1)
        centre = (flat.min(0) + flat.max(0)) / 2
        extent = np.ptp(flat, axis=0)
        ahead = R @ [centre[0], centre[1] - _HAND_SHIFT * extent[1], 1]
        return cls.facing(ahead, -R[:, 1], _HAND_MARGIN * extent.max() / 2)

    @property
    def ahead(self) -> np.ndarray:
        return self.R_cam_crop[:, 2]

    def turned(self, roll: float, zoom: float = 1.0, mirrored: bool = False) -> "Crop":
        R = self.R_cam_crop @ exp(np.array([0, 0, roll])) * [-1 if mirrored else 1, 1, 1]
        return replace(self, R_cam_crop=R, reach=self.reach / zoom)

    def apart(self, other: "Crop") -> float:
        """Between their middles, in half sides of the larger."""
        return float(norm(self.ahead - other.ahead) / max(self.reach, other.reach))

    def rays(self, shares: np.ndarray) -> np.ndarray:
        """Through points that are given as shares of its side, from its corner."""
        flat = (2 * shares - 1) * self.reach
        return unit(np.concatenate([flat, np.ones_like(flat[..., :1])], -1) @ self.R_cam_crop.T)

    def shares(self, points: np.ndarray) -> np.ndarray:
        """Where it shows these points, as shares of its side."""
        local = points @ self.R_cam_crop
        return (local[..., :2] / np.maximum(local[..., 2:], 1e-3) / self.reach + 1) / 2

    def image(self, rgb: np.ndarray, lens: Lens, side: int, T_other_cam: np.ndarray | None = None) -> np.ndarray:
        """This view of a frame. For another camera's frame, the transform is applied to the unit rays."""
        shares = (np.arange(side // _CELL_PX + 2) - 0.5) * _CELL_PX / side
        rays = self.rays(np.stack(np.meshgrid(shares, shares), -1))
        coarse = lens.project(rays if T_other_cam is None else transform(T_other_cam, rays)).astype(np.float32)
        where = cv2.resize(coarse, None, fx=_CELL_PX, fy=_CELL_PX)[_CELL_PX:-_CELL_PX, _CELL_PX:-_CELL_PX]
        return cv2.remap(rgb, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def tiles(lens: Lens, reach: float) -> list[Crop]:
    """Overlapping views that cover the image, the lower ones first: that is where hands come in."""
    step = np.arctan(reach) * 1.1
    turns = [(yaw, pitch) for pitch in np.arange(2, -3, -1) * step for yaw in np.array([0, 1, -1, 2, -2]) * step]
    views = [exp(np.array([-pitch - step / 3, 0, 0])) @ exp(np.array([0, yaw, 0])) for yaw, pitch in turns]
    inner = np.stack(np.meshgrid(*[np.linspace(0.2, 0.8, 5)] * 2), -1)
    return [crop for R in views if lens.sees((crop := Crop(R, reach)).rays(inner)).mean() > 0.45] or [
        Crop(np.eye(3), reach / 2)
    ]
