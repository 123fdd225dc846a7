import pixeltable as pxt


@pxt.udf
def risk(text: str) -> int:
    return sum(term in text.lower() for term in ("indemnify", "penalty", "unlimited"))
