"""Renders hands with known joints, and trains the readout of `umi_tools/hands` on them. See __main__.py."""
