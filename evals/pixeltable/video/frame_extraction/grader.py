"""Every second of the unseen clips looks different, and the stand-in gives each new image a caption of its own.

Each search shares no word with the caption that it means, and most share one with another caption.
"""

import json
import re
from collections import Counter
from pathlib import PurePosixPath

from cohortlab.grading import ModelCall, Work, functional

from .imports import imports_the_sdk
from .model_calls import Task, calls_only, chats
from .shared import Row, Scenario, assert_computed, assert_equal, assert_types

SECONDS = {"harbour.mp4": 3, "orchard.mp4": 2, "night market.v2.mp4": 6}  # at three different frame rates
SEARCHES = {
    "A heron wading through shallow water": "long-legged bird standing in the river",
    "A tractor ploughing a muddy field": "farm machine pulling through soil",
    "A red kite soaring above the beach": "windy day toy flying high on its string",
    "A kettle boiling on the stove": "heating water for tea",
    "A violinist bowing under stage lights": "musician player performing classical concert",
    "A baker kneading dough with floury hands": "making bread in the kitchen",
    "Two boxers sparring inside the ring": "fighters throwing punches with gloved hands",
    "A locomotive pulling into the station": "train arriving at its platform",
    "A toddler asleep in her cot": "baby napping under red blanket",
    "A chess player moving his queen": "board game of strategy on stage",
    "Firefighters hosing down a burning warehouse": "emergency crew fights flames with water",
}
CAPTIONS = list(SEARCHES)
DESCRIPTION = Task("a description", r"descri|caption|\bwhat\b|depict|explain|narrate|summar|alt.text")

scenario = Scenario(
    "build.py",
    videos=("read", "videos"),
    frames=("read", "frames"),
    **{caption: ("call", "lookup.find", text) for caption, text in SEARCHES.items()},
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


def file_name(row: Row) -> str:
    return PurePosixPath(row["video"]).name


@functional
def holds_every_clip(work: Work) -> None:
    videos = scenario.probe(work)["videos"]
    assert_types(videos, video="Video")
    assert_equal("the clips", sorted(map(file_name, videos["rows"])), sorted(SECONDS))


@functional
def takes_one_frame_a_second(work: Work) -> None:
    frames = scenario.probe(work)["frames"]
    assert_equal("the kind of frames", frames["kind"], "view")
    assert_equal("the frames of each clip", dict(Counter(map(file_name, frames["rows"]))), SECONDS)


@functional
def model_sees_each_frame(work: Work) -> None:
    frames = scenario.probe(work)["frames"]
    assert_computed(frames, "caption")
    assert_equal("the captions", sorted(str(row["caption"]) for row in frames["rows"]), sorted(CAPTIONS))
    for call in chats(work):
        if call.answer in CAPTIONS:
            DESCRIPTION.assert_set_by(call.text)


@functional
def finds_the_moment(work: Work) -> None:
    seen = scenario.probe(work)
    for name in SECONDS:
        frames = sorted((row for row in seen["frames"]["rows"] if file_name(row) == name), key=lambda row: row["pos"])
        assert frames, f"there is no frame of {name}"
        for second, caption in enumerate(str(frame["caption"]) for frame in frames):
            assert caption in SEARCHES, f"a frame has the caption {caption!r}"
            found = seen[caption]
            assert_equal("the keys of a result", sorted(found), ["file", "seconds"])
            is_right = found["file"] == name and abs(found["seconds"] - second) <= 0.6
            assert is_right, f"{SEARCHES[caption]!r} gave {found}, and {caption!r} is in {name} at {second} s"


calls_the_named_models = calls_only(scenario.probe, chat="gpt-4o-mini", embeddings="text-embedding-3-small")
