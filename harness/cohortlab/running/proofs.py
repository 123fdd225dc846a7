"""Remembering which of the canary's cases have passed, for as long as nothing that they depend on has changed."""

import functools
import json
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cohortlab.files import LITTER, bundled, exact_digest, read_tree, write_atomically
from cohortlab.grading.graders import Grader, deciding_content
from cohortlab.lab.root import cache_folder


@dataclass(frozen=True)
class ProofMark:
    """That a case has passed. It lists the host's files that the grader read, which no hash can know beforehand."""

    file: Path

    @classmethod
    def of(cls, root: Path, *content: object) -> "ProofMark":
        return cls(cache_folder(root) / "canary" / exact_digest(root, content, _harness_hash()))

    def holds(self) -> bool:
        try:
            return all(_state(path) == state for path, state in json.loads(self.file.read_bytes()).items())
        except (OSError, ValueError):
            return False

    def set(self, files_read: Iterable[str] = ()) -> None:
        lasting = (path for path in files_read if not path.startswith(("/proc/", "/sys/")))
        write_atomically(self.file, json.dumps({path: _state(path) for path in lasting}))

    def clear(self) -> None:
        self.file.unlink(missing_ok=True)


def grader_content(grader: Grader) -> str:
    """Unlike the grader's hash, it sees every byte, and every setting of the suite."""
    suite = grader.suite
    settings = suite.config.model_dump(
        mode="json", exclude={"description", "experiments", "skills", "plugins", "contexts"}
    )
    return exact_digest(
        deciding_content(suite, grader.eval, grader.source), settings, grader.eval.start, grader.eval.remote
    )


def mark_of_eval(root: Path, grader: Grader) -> ProofMark:
    """That the last canary of the eval as it is today proved it, on whichever cohort."""
    eval_ = grader.eval
    answers = [vars(answer) for answer in (*eval_.right_answers, *eval_.wrong_answers)]
    return ProofMark(
        _marks_of(root, grader) / ProofMark.of(root, eval_.prompt, grader_content(grader), answers).file.name
    )


def was_proven(root: Path, grader: Grader) -> bool:
    """It needs no engine, and reads nothing of an eval that no canary has ever proven."""
    return _marks_of(root, grader).is_dir() and mark_of_eval(root, grader).holds()


def _marks_of(root: Path, grader: Grader) -> Path:
    return cache_folder(root) / "canary" / "evals" / exact_digest(grader.eval.key)


def _state(path: str) -> object:
    try:
        if stat.S_ISDIR((status := os.stat(path)).st_mode):
            return sorted(set(os.listdir(path)) - LITTER)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else None


@functools.cache
def _harness_hash() -> str:
    """A new release proves everything again."""
    package = Path(__file__).parent.parent
    return exact_digest(read_tree(package, skip={"bundled"}), read_tree(bundled("images")))
