"""Unpack conda-forge's package of spaCy's en_core_web_sm into the folder that the first argument names."""

import hashlib
import sys
from pathlib import Path
from urllib.request import urlopen

import rattler
from rattler.package_streaming import extract

PACKAGE = "spacy-model-en_core_web_sm-3.8.0-pyhd8ed1ab_0.conda"
SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"

with urlopen(f"{rattler.Channel('conda-forge').base_url}noarch/{PACKAGE}", timeout=120) as response:
    content = response.read()
if hashlib.sha256(content).hexdigest() != SHA256:
    sys.exit(f"{PACKAGE} does not have the expected checksum.")
archive = Path("/tmp", PACKAGE)
archive.write_bytes(content)
extract(archive, sys.argv[1])
