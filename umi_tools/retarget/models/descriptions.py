"""A robot's description as its maker publishes it: URDF, xacro or MJCF."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import pose, transform
from umi_tools.retarget.collision.hulls import ball

_FORMS = "Give a URDF, a xacro file or an MJCF file of the whole robot."
_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))
_BALL = ball(60)
_TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CYLINDER = np.array([(np.cos(turn), np.sin(turn), end) for turn in _TURNS for end in (-0.5, 0.5)])
_FOLDERS_UP = 5


@dataclass(frozen=True)
class Description:
    model: pin.Model
    mimics: dict[str, tuple[str, float, float]] = field(default_factory=dict)  # A joint's leader, factor and offset.
    xml: ElementTree.Element | None = None  # Where it is a URDF.
    path: Path | None = None

    def link(self, name: str, option: str) -> pin.Frame:
        links = {frame.name: frame for frame in self.model.frames if frame.type != pin.FrameType.JOINT}
        if name not in links:
            bodies = (each for each, frame in links.items() if frame.type == pin.FrameType.BODY)
            raise UmiError(
                "bad_setting", f"The robot has no link `{name}`.", f"Use one of: {', '.join(bodies)}.", option
            )
        return links[name]

    @cached_property
    def shapes(self) -> list[tuple[int, np.ndarray]]:
        """Points around each collision shape that can be read, with the joint that carries it and in its frame."""
        return list(self._urdf_shapes(self.xml) if self.xml is not None else self._mjcf_shapes())

    @property
    def has_its_meshes(self) -> bool:
        """Whether it names any, and every one is there."""
        if self.xml is None:
            return bool(self.shapes)
        shapes = [shape for link in self.xml.findall("link") for shape in _shapes_of(link)]
        meshes = [mesh for shape in shapes for mesh in shape.findall("geometry/mesh")]
        return bool(meshes) and len(self.shapes) == len(shapes)

    def _urdf_shapes(self, xml: ElementTree.Element) -> Iterator[tuple[int, np.ndarray]]:
        for link in xml.findall("link"):
            frame = self.model.frames[self.model.getFrameId(link.attrib["name"], pin.FrameType.BODY)]
            for shape in _shapes_of(link):
                if len(points := self._points(shape.find("geometry/*"))):
                    origin = shape.find("origin")
                    T = pose(pin.rpy.rpyToMatrix(_numbers(origin, "rpy", "0 0 0")), _numbers(origin, "xyz", "0 0 0"))
                    yield frame.parentJoint, transform(frame.placement.homogeneous @ T, points)

    def _points(self, geometry: ElementTree.Element | None) -> np.ndarray:
        match None if geometry is None else geometry.tag:
            case "box":
                return _CUBE * _numbers(geometry, "size", "0 0 0")
            case "sphere":
                return _BALL * _numbers(geometry, "radius", "0")
            case "cylinder" | "capsule":
                return _CYLINDER * np.r_[_numbers(geometry, "radius", "0").repeat(2), _numbers(geometry, "length", "0")]
            case "mesh" if geometry is not None and (file := self._mesh_file(geometry.get("filename", ""))):
                return _vertices(file) * _numbers(geometry, "scale", "1 1 1")
        return np.zeros((0, 3))

    def _mesh_file(self, name: str) -> Path | None:
        """A package's folder is seldom where ROS had it, so each end of the path is looked for nearby."""
        parts = Path(name.rpartition("://")[2]).parts
        folders = self.path.absolute().parents[:_FOLDERS_UP] if self.path else ()
        candidates = (folder.joinpath(*parts[start:]) for start in range(len(parts)) for folder in folders)
        return next((file for file in candidates if file.is_file()), None)

    def _mjcf_shapes(self) -> Iterator[tuple[int, np.ndarray]]:
        try:
            objects = pin.buildGeomFromMJCF(self.model, str(self.path), pin.GeometryType.COLLISION).geometryObjects
        except (ValueError, RuntimeError):
            return
        for each in objects:
            if len(points := _outline(each.geometry)):
                yield each.parentJoint, transform(each.placement.homogeneous, points)


def _outline(shape: coal.CollisionGeometry) -> np.ndarray:
    """Points around one of coal's shapes. A floor has none."""
    if hasattr(shape, "vertices"):
        return np.reshape(shape.vertices(), (-1, 3))
    match shape:
        case coal.Box():
            return _CUBE * 2 * shape.halfSide
        case coal.Sphere():
            return _BALL * shape.radius
        case coal.Ellipsoid():
            return _BALL * shape.radii
        case coal.Cylinder():
            return _CYLINDER * [shape.radius, shape.radius, 2 * shape.halfLength]
        case coal.Capsule():
            return _BALL * shape.radius + np.outer(np.sign(_BALL[:, 2]), [0, 0, shape.halfLength])
    return np.zeros((0, 3))


def _shapes_of(link: ElementTree.Element) -> list[ElementTree.Element]:
    return link.findall("collision") or link.findall("visual")


def _numbers(element: ElementTree.Element | None, name: str, default: str) -> np.ndarray:
    return np.array((default if element is None else element.get(name, default)).split(), float)


def _vertices(mesh: Path) -> np.ndarray:
    try:
        return np.array(coal.MeshLoader().load(str(mesh)).vertices())
    except (ValueError, RuntimeError):  # Its link's centre of mass stands in.
        return np.zeros((0, 3))


def _expanded(path: Path) -> str:
    if not find_spec("xacrodoc"):
        raise UmiError(
            "bad_robot", "It is a xacro file.", "Install umi with its extra `xacro`, or expand it to a URDF."
        )
    import xacrodoc

    try:
        return str(xacrodoc.XacroDoc.from_file(str(path.absolute())).to_urdf_string())
    except Exception as error:  # Its expressions may raise anything.
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise UmiError(
            "bad_robot", f"Its xacro does not expand: {cause}.", "Keep it within its ROS package."
        ) from error


def described(text: str, path: Path | None = None) -> Description:
    try:
        xml = ElementTree.fromstring(text.strip())
        if xml.tag == "mujoco" and path:
            return Description(pin.buildModelFromMJCF(str(path)), path=path)
        if path and any("xacro" in element.tag for element in xml.iter()):
            text = _expanded(path)
            xml = ElementTree.fromstring(text)
        model = pin.buildModelFromXML(text.strip())
    except (ValueError, RuntimeError, IndexError, ElementTree.ParseError) as error:
        raise UmiError("bad_robot", "It is not a valid description of a robot.", _FORMS) from error
    mimics = {
        joint.attrib["name"]: (mimic.get("joint", ""), float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0)))
        for joint in xml.findall("joint")
        if (mimic := joint.find("mimic")) is not None
    }
    return Description(model, mimics, xml, path)
