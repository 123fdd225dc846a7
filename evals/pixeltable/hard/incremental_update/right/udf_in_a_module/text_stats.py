import pixeltable as pxt


@pxt.udf
def count_words(text: str) -> int:
    return len(text.split())
