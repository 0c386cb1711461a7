"""Arm files to one frozen description, and the bundled arms."""

from armwright.description import transforms as transforms
from armwright.description.converting import write_description as write_description
from armwright.description.loading import bundled_arms
from armwright.description.loading import bundled_name as bundled_name
from armwright.description.loading import locate as locate
from armwright.description.loading import read_description as read_description
from armwright.description.mjcf_writer import MjcfOutput as MjcfOutput
from armwright.description.model import MAX_JOINTS as MAX_JOINTS
from armwright.description.model import RANGE_SLACK as RANGE_SLACK
from armwright.description.model import Description as Description
from armwright.description.model import Inertia as Inertia
from armwright.description.model import Joint as Joint
from armwright.description.model import Link as Link
from armwright.description.model import tensor_of as tensor_of
from armwright.description.named_meshes import NamedMesh as NamedMesh
from armwright.description.named_meshes import named_meshes as named_meshes
from armwright.description.shapes import Shape as Shape

__all__ = ["bundled_arms"]
