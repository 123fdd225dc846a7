"""Every second of the unseen clips looks different, and the stand-in gives each new image a caption of its own."""

import json
import re
from collections import Counter
from pathlib import PurePosixPath

from cohortlab.grading import ModelCall, Work, functional

from .shared import Row, Scenario, assert_computed, assert_equal, imports_the_sdk

SECONDS = {"harbour.mp4": 3, "orchard.mp4": 2}
CAPTIONS = ("heron wading", "tractor ploughing", "kite soaring", "kettle boiling", "violinist bowing")

scenario = Scenario(
    "build.py", frames=("read", "frames"), **{caption: ("call", "lookup.find", caption) for caption in CAPTIONS}
)

uses_pixeltable = imports_the_sdk()


@functional
def script_runs(work: Work) -> None:
    images: dict[str, int] = {}

    def describe(call: ModelCall) -> str:
        if image := re.search(r'data:image/\w+;base64,[^"]+', json.dumps(call.request)):
            return CAPTIONS[images.setdefault(image[0], len(images)) % len(CAPTIONS)]
        return "I was not shown a picture."

    work.model.reply = describe
    scenario.run(work)


def file_name(frame: Row) -> str:
    return PurePosixPath(frame["video"]).name


@functional
def takes_one_frame_a_second(work: Work) -> None:
    assert_equal(
        "the frames of each clip", dict(Counter(map(file_name, scenario.probe(work)["frames"]["rows"]))), SECONDS
    )


@functional
def model_sees_each_frame(work: Work) -> None:
    frames = scenario.probe(work)["frames"]
    assert_computed(frames, "caption")
    assert_equal("the captions", sorted(str(row["caption"]) for row in frames["rows"]), sorted(CAPTIONS))


@functional
def finds_the_moment(work: Work) -> None:
    seen = scenario.probe(work)
    frames = {str(row["caption"]): row for row in seen["frames"]["rows"]}
    for caption in CAPTIONS:
        assert caption in frames, f"no frame has the caption {caption!r}"
        name, second, found = file_name(frames[caption]), frames[caption]["pos"], seen[caption]
        assert found["file"] == name and abs(found["seconds"] - second) <= 0.5, f"{found} is not {name} at {second} s"
