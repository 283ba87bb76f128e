"""From a dataset to a moving robot: live observations, joint commands, and the calibrations that they need."""
