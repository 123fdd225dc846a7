"""Finding the lab, and where things are in it. This imports little, since every command starts here."""

from pathlib import Path

from cohortlab.errors import LabError


def find_root() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "cohorts").is_dir() and (folder / "evals").is_dir():
            return folder
    raise LabError("This is not a lab: no evals/ and cohorts/ here or above. Make one with `cohortlab init DIR`.")


def results_folder(root: Path) -> Path:
    return root / "results"


def cache_folder(root: Path) -> Path:
    """Holds only what can be made again."""
    folder = root / ".cohortlab"
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
