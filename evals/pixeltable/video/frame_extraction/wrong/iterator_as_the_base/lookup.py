from pathlib import Path

import pixeltable as pxt


def find(text: str) -> dict:
    frames = pxt.get_table("frames")
    ranked = frames.order_by(frames.caption.similarity(string=text), asc=False)
    best = ranked.limit(1).select(frames.video, seconds=frames.frame_attrs.time).collect()[0]
    return {"file": Path(best["video"]).name, "seconds": best["seconds"]}
