"""Adds the policy types umi_act, umi_diffusion, umi_smolvla and umi_pi0 to LeRobot. The networks are LeRobot's own."""

from . import configuration_umi, processor_umi

__all__ = ["configuration_umi", "processor_umi"]
