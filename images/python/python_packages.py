"""Prints the Python packages that are installed in this image, as JSON. Runs inside it."""

import glob
import importlib.metadata
import json
import re

installed = importlib.metadata.distributions(path=glob.glob("/opt/venv/lib/*/site-packages"))
print(json.dumps([("python", re.sub(r"[-_.]+", "-", each.name).lower(), each.version) for each in installed]))
