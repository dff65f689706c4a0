"""OpenVINO, imported with its telemetry out of reach."""

import sys

# Importing OpenVINO starts its telemetry, unless that package is missing: make it look so.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["ops", "ov"]
