"""Making a new lab."""

from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import File, bundled, read_tree, under, write_tree
from cohortlab.lab.reference import schema_files

TEMPLATE = Path(__file__).parent / "template"
COHORT = "2026w39"


def create_lab(folder: Path) -> None:
    """The starter suite and a pinned cohort. Nothing that is already in the folder is overwritten."""
    locks = read_tree(bundled(f"cohorts/{COHORT}/locks"))
    locks = {path: file for path, file in locks.items() if not path.startswith("suites/") or "/starter/" in path}
    files = {
        **{name.replace("dot-", "."): file for name, file in read_tree(TEMPLATE).items()},
        **{f"schemas/{name}": File(text.encode()) for name, text in schema_files().items()},
        **under("evals/starter", read_tree(bundled("evals/starter"))),
        **under(f"cohorts/{COHORT}/locks", locks),
        **{name: File(bundled(name).read_bytes()) for name in (".env.example", "evals/presets.toml")},
    }
    if (folder / ".gitattributes").exists():  # many a new repository starts with one
        del files[".gitattributes"]
    if taken := [name for name in files if (folder / name).exists()]:
        raise LabError(f"{folder / taken[0]} exists already. Choose an empty folder.")
    try:
        write_tree(folder, files)
    except OSError as error:
        raise LabError(f"{folder}: {error.strerror}.") from None
