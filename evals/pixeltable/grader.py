"""The defaults for an eval that has a TASK.txt and no grader.py, or whose pattern lists leave a variable out."""

import shlex

from cohortlab.grading import Work

from .deployment import pxt
from .imports import import_of

POSITIVE_PATTERNS = [(import_of("pixeltable"), "imports Pixeltable")]

NEGATIVE_PATTERNS = [
    (import_of(rf"{module}\w*"), f"imports {module}")
    for module in ("langchain", "llama_index", "haystack", "chromadb", "pinecone", "faiss", "pandas")
]

EXECUTE_CODE = False


def run_script(work: Work, script: str) -> None:
    """A file that only declares models is for `pxt` to apply. Python would make no table, or refuse its UDFs."""
    source, path = work.read(script), shlex.quote(f"./{script}")
    if "model_base(" in source and not any(f".{verb}_all(" in source for verb in ("create", "update")):
        pxt(work, "init")
        pxt(work, f"schema update {path} app --force")
    else:
        work.run(f"python {path}", timeout=300).check()
