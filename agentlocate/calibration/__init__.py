"""Learns from labelled traces how far to trust each judge, and keeps that in a file."""

from agentlocate.calibration.calibration import Calibration
from agentlocate.calibration.fitting import calibrate

__all__ = ["Calibration", "calibrate"]
