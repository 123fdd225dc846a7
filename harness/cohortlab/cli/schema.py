"""The schema command."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.lab.reference import reference, schema_files, schema_of
from cohortlab.notices import say


def schema(args: Namespace) -> int:
    if bool(args.name) == bool(args.out):
        raise LabError("Name one to print, as in `cohortlab schema suite`, or write them all with --out DIR.")
    if args.name:
        sys.stdout.write(reference() if args.name == "reference" else json.dumps(schema_of(args.name), indent=2) + "\n")
        return 0
    try:
        for name, text in schema_files().items():
            write_atomically(Path(args.out, name), text)
    except OSError as error:
        raise LabError(f"{args.out}: {error.strerror}.") from None
    say(f"Wrote the schemas to {args.out}.")
    return 0
