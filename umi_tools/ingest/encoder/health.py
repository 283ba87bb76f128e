"""Whether an encoder's log is sound."""

from typing import Any

import numpy as np

from umi_tools.core.encoder import EncoderLog
from umi_tools.core.findings import Finding

_GAP_S = 0.06
_MOST_MISSING = 0.02
_MAGNET = "Centre a diametrically magnetised magnet 0.5 to 2.5 mm over the chip."


def _steps(log: EncoderLog) -> np.ndarray:
    return np.concatenate([np.zeros(0), *(np.diff(run.times) for run in log.runs)])


def figures(log: EncoderLog) -> dict[str, Any]:
    steps = _steps(log)
    return {
        "runs": len(log.runs),
        "samples": len(steps) + len(log.runs),
        "seconds": round(float(steps.sum()), 3),
        "rate_hz": round(1 / float(np.median(steps)), 1),
        "longest_gap_s": round(float(steps.max()), 3),
        "travel_degrees": round(360 * max(float(np.ptp(run.turns)) for run in log.runs), 1),
        "marks": sum(len(run.marks_s) for run in log.runs),
        "bus_errors": log.bus_errors,
        "unreadable_lines": log.unreadable_lines,
    }


def health(log: EncoderLog) -> list[Finding]:
    steps = _steps(log)
    findings = [
        Finding("encoder_magnet", f"The sensor found its magnet {fault}.", _MAGNET) for fault in log.magnet_faults
    ]
    if log.bus_errors > _MOST_MISSING * len(steps):
        message = f"{log.bus_errors} readings failed."
        findings.append(Finding("encoder_bus", message, "Shorten and secure the sensor's wires."))
    if (missing := steps[steps > _GAP_S].sum()) > _MOST_MISSING * steps.sum():
        message = f"{missing:.1f} of its {steps.sum():.1f} s have no samples."
        findings.append(Finding("encoder_gap", message, "Check the sensor's wires, and log to an SD card or over USB."))
    if max(np.ptp(run.turns) for run in log.runs) < 0.005:
        remedy = "Check that the magnet turns with the trigger."
        findings.append(Finding("encoder_still", "The angle never changes.", remedy))
    return findings
