"""Finds footage and reads its frames and telemetry."""
