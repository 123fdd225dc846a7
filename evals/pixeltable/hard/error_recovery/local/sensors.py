import json
from pathlib import Path

CALIBRATION = Path(__file__).parent / "data" / "calibration.json"


def decode(payload: str) -> float:
    """Turn SENSOR:TENTHS into degrees Celsius."""
    sensor, _, tenths = payload.partition(":")
    offsets = json.loads(CALIBRATION.read_text())
    if sensor not in offsets:
        raise ValueError(f"no calibration for {sensor}")
    if not tenths.isdigit():
        raise ValueError(f"corrupt reading from {sensor}")
    return int(tenths) / 10 + offsets[sensor]
