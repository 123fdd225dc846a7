import pixeltable as pxt
import sensors


@pxt.udf
def to_celsius(payload: str) -> float:
    return sensors.decode(payload)
