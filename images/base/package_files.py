"""Writes a folder of an installed package to stdout, as a tar archive. Runs inside an image.

package_files.py PACKAGE PATH     PATH is relative to an npm package's folder, or to site-packages
"""

import importlib.metadata
import sys
import tarfile
from pathlib import Path

package, path = sys.argv[1:]
root = Path("/node_modules", package)
if not root.is_dir():
    try:
        root = Path(str(importlib.metadata.distribution(package).locate_file("")))
    except importlib.metadata.PackageNotFoundError:
        sys.exit(f"{package} is not installed. Add it to the suite's packages.")
if not (root / path).is_dir():
    sys.exit(f"{root / path} is not a folder.")
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
    archive.add(root / path, ".")
