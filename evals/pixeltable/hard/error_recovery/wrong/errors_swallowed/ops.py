import pixeltable as pxt


def failures() -> dict[int, str]:
    readings = pxt.get_table("readings")
    rows = readings.select(readings.id, error=readings.celsius.errormsg).collect()
    return {row["id"]: row["error"] for row in rows if row["error"]}


def retry() -> None:
    pxt.get_table("readings").recompute_columns("celsius", errors_only=True)


def undo() -> None:
    pxt.get_table("readings").revert()
