"""The stand-in's embeddings: word counts, or those of a small real model that the suite names."""

import base64
import functools
import importlib.util
import math
import struct
import threading
import zlib
from typing import Any

from cohortlab.errors import CohortlabError, LabError
from cohortlab.gateway.stand_in.answers import words
from cohortlab.gateway.wires.base import Json
from cohortlab.lab.models import EmbeddingModel

MAX_NUMBERS = 4_000_000  # in one response
MAX_TOKENS = 512  # of a text that a small model reads
LIBRARIES = ("huggingface_hub", "onnxruntime", "tokenizers")
_loading = threading.Lock()


def dimensions_of(request: Json) -> int:
    return int(request.get("dimensions") or (3072 if "large" in str(request.get("model")) else 1536))


def embeddings(request: Json, texts: list[str], model: EmbeddingModel | None) -> Json:
    """The response. A real model takes milliseconds for each text, so use a thread."""
    dimensions, data = dimensions_of(request), []
    for index, text in enumerate(texts):
        values = _meaning(model, text)[:dimensions] if model else _word_counts(text, dimensions)
        length = math.hypot(*values)
        vector: list[float] | str = [value / length for value in values] + [0.0] * (dimensions - len(values))
        if request.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{dimensions}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    tokens = sum(map(len, texts)) // 4
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": request.get("model"), "data": data, "usage": usage}


def _word_counts(text: str, dimensions: int) -> list[float]:
    vector = [0.0] * dimensions
    for word in words(text) or [""]:
        vector[zlib.crc32(word.encode(errors="replace")) % dimensions] += 1
    return vector


def _meaning(model: EmbeddingModel, text: str) -> list[float]:
    """The mean of its tokens' vectors. Texts go one at a time, so that a vector never depends on its batch."""
    import numpy

    with _loading:
        session, encode = _loaded(model)
    ids = numpy.array([encode(text.encode(errors="replace").decode()).ids], dtype=numpy.int64)
    given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    tokens = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
    return list(tokens[0].mean(axis=0).tolist())


@functools.cache
def _loaded(model: EmbeddingModel) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    weights, vocabulary = fetch(model)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # trials run side by side
    encode = Tokenizer.from_file(vocabulary).compile().encode
    session = onnxruntime.InferenceSession(weights, settings, providers=["CPUExecutionProvider"])
    return session, functools.partial(encode, padding=None, truncation=Truncation(MAX_TOKENS))


@functools.cache
def fetch(model: EmbeddingModel) -> tuple[str, str]:
    """The paths of its weights and its tokenizer. Once they are on this machine, it needs no network."""
    if not all(map(importlib.util.find_spec, LIBRARIES)):
        extra = "an extra, on Python 3.14: pip install 'cohortlab[embeddings]'"
        raise LabError(f"The stand-in's model {model.model} needs {extra}")
    from huggingface_hub import hf_hub_download

    download = functools.partial(hf_hub_download, model.model, revision=model.revision)
    try:
        return str(download(model.file)), str(download("tokenizer.json"))
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        raise CohortlabError(f"Could not download the stand-in's model {model.model}: {error}") from None
