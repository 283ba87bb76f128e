"""Reads a URDF or a xacro file, with Pinocchio."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import coal
import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError, cause_of
from umi_tools.core.geometry import pose, transform

from .description import BALL, CUBE, CYLINDER, Description, Shape

_FORMS = "Give a URDF, a xacro file or an MJCF file of the whole robot."
_XACRO = "Keep it within its ROS package, and give its arguments as in --set 'arm.xacro={ur_type: ur5e}'."
_FOLDERS_UP = 5
_NO_POINTS = np.zeros((0, 3))


def _numbers(element: Element | None, name: str, default: str) -> np.ndarray:
    return np.array((default if element is None else element.get(name, default)).split(), float)


def _mesh_vertices(name: str, urdf: Path | None) -> np.ndarray:
    """A package's folder is seldom where ROS had it, so each end of the path is looked for nearby."""
    parts = Path(name.rpartition("://")[2]).parts
    folders = urdf.absolute().parents[:_FOLDERS_UP] if urdf else ()
    candidates = (folder.joinpath(*parts[start:]) for start in range(len(parts)) for folder in folders)
    file = next(filter(Path.is_file, candidates), None)
    try:
        return np.array(coal.MeshLoader().load(str(file)).vertices()) if file else _NO_POINTS
    except (ValueError, RuntimeError):  # Its link's centre of mass stands in.
        return _NO_POINTS


def _points(geometry: Element | None, urdf: Path | None) -> np.ndarray:
    match None if geometry is None else geometry.tag:
        case "box":
            return CUBE * _numbers(geometry, "size", "0 0 0") / 2
        case "sphere":
            return BALL * _numbers(geometry, "radius", "0")
        case "cylinder" | "capsule":
            return CYLINDER * np.r_[_numbers(geometry, "radius", "0").repeat(2), _numbers(geometry, "length", "0") / 2]
        case "mesh" if geometry is not None:
            return _mesh_vertices(geometry.get("filename", ""), urdf) * _numbers(geometry, "scale", "1 1 1")
    return _NO_POINTS


def _shapes(xml: Element, model: pin.Model, urdf: Path | None) -> tuple[list[Shape], bool]:
    """Each link's shapes that can be read, and whether that is all of them and some are meshes."""
    shapes = []
    has_meshes = False
    for link in xml.findall("link"):
        frame = model.frames[model.getFrameId(link.attrib["name"], pin.FrameType.BODY)]
        for shape in link.findall("collision") or link.findall("visual"):
            origin = shape.find("origin")
            T = pose(pin.rpy.rpyToMatrix(_numbers(origin, "rpy", "0 0 0")), _numbers(origin, "xyz", "0 0 0"))
            points = _points(shape.find("geometry/*"), urdf)
            shapes.append((frame.parentJoint, transform(frame.placement.homogeneous @ T, points)))
            has_meshes |= shape.find("geometry/mesh") is not None
    read = [(joint, points) for joint, points in shapes if len(points)]
    return read, has_meshes and len(read) == len(shapes)


def _expand(path: Path, arguments: Mapping[str, object]) -> str:
    if not find_spec("xacrodoc"):
        raise UmiError(
            "bad_robot", "It is a xacro file.", "Install umi with its extra `xacro`, or expand it to a URDF."
        )
    import xacrodoc

    texts = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()}
    try:
        return str(xacrodoc.XacroDoc.from_file(str(path.absolute()), subargs=texts).to_urdf_string())
    except Exception as error:  # Its expressions may raise anything.
        cause = cause_of(error)[:200]
        raise UmiError("bad_robot", f"Its xacro does not expand: {cause}.", _XACRO) from error


def read_urdf(text: str, path: Path | None = None, xacro: Mapping[str, object] | None = None) -> Description:
    """`xacro` has the arguments of a xacro file."""
    try:
        xml = fromstring(text.strip())
        if path and any("xacro" in element.tag for element in xml.iter()):
            text = _expand(path, xacro or {})
            xml = fromstring(text)
        model = pin.buildModelFromXML(text.strip())
        mimics = {
            joint.attrib["name"]: (it.get("joint", ""), float(it.get("multiplier", 1)), float(it.get("offset", 0)))
            for joint in xml.findall("joint")
            if (it := joint.find("mimic")) is not None
        }
        return Description(model, mimics, *_shapes(xml, model, path))
    except (ValueError, RuntimeError, IndexError, ParseError) as error:
        raise UmiError("bad_robot", "It is not a valid description of a robot.", _FORMS) from error
