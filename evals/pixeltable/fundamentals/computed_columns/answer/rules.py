import pixeltable as pxt


@pxt.udf
def priority(text: str, rating: int | None) -> str:
    return "urgent" if rating in (1, 2) and "refund" in text.lower() else "normal"
