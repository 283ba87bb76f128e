"""Adds the policy types umi_act and umi_diffusion to LeRobot. The networks and their training are LeRobot's own."""

from . import configuration_umi, processor_umi

__all__ = ["configuration_umi", "processor_umi"]
