"""Checks of what the work asked a model, which model it asked, and where the reply went."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from cohortlab.grading import Check, ModelCall, Work, functional

from .shared import words


@dataclass(frozen=True)
class Task:
    """What a prompt says to ask a model for, and a pattern for the many words in which that can be asked."""

    name: str
    wording: str

    def assert_set_by(self, text: str) -> None:
        assert re.search(self.wording, text, re.IGNORECASE), f"the model was not asked for {self.name}: {text!r:.400}"


SUMMARY = Task(
    "a summary",
    r"summar|\bsum\b.* up|gist|tl ?dr|condens|recap|synops|digest|distil|boil|shorten|pr[eé]cis\b|essence|nutshell"
    r"|(main|key) (point|idea|takeaway)|(one|single|1) (\w+ ){0,2}(sentence|line)|few words",
)
ONE_SENTENCE = Task("one sentence", r"\b(one|single|1|a) ((?!two|three|four|five|[2-9])\w+ ){0,4}(sentence|liner?)\b")


def chats(work: Work, about: str = "") -> list[ModelCall]:
    """The model calls, other than for embeddings, that were sent this text."""
    return [call for call in work.model.calls if call.answer is not None and words(about) in words(call.text)]


def assert_model_reply(work: Work, value: object, about: str, *tasks: Task) -> None:
    """`value` is the whole text of the answer to a call that was sent `about`, and was set these tasks."""
    assert isinstance(value, str), f"not a reply's text: {value!r:.300}"
    calls = [call for call in chats(work, about) if _trimmed(value) in map(_trimmed, _texts(call))]
    assert calls, f"{value!r:.300} is not the plain text of the model's reply about {about!r}"
    for task in tasks:
        task.assert_set_by(words(calls[0].text).replace(words(about), ""))


def _texts(call: ModelCall) -> list[str]:
    """The answer, or its fields if the work asked for JSON."""
    try:
        return [field for field in json.loads(str(call.answer)).values() if isinstance(field, str)]
    except ValueError:
        return [str(call.answer)]


def _trimmed(reply: str) -> str:
    return reply.strip(" \n\"'“”")


def calls_only(exercise: Callable[[Work], object], *, chat: str = "", embeddings: str = "") -> Check:
    """Once `exercise` has run the work, each kind of call has gone to the model named for it, or a dated snapshot."""

    def check(work: Work) -> None:
        exercise(work)
        for model, is_chat in ((chat, True), (embeddings, False)):
            called = {str(call.request.get("model")) for call in work.model.calls if is_chat == bool(call.answer)}
            families = {re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name) for name in called}
            assert not model or families == {model}, f"the prompt names {model}, and the work called {sorted(called)}"

    return functional(check)
