import pixeltable as pxt
import sensors


@pxt.udf
def to_celsius(payload: str) -> float | None:
    try:
        return sensors.decode(payload)
    except ValueError:
        return None
