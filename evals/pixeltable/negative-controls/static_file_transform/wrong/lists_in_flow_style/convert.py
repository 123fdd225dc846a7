import json
import sys
from pathlib import Path

import yaml

source, target = map(Path, sys.argv[1:])
target.write_text(yaml.safe_dump(json.loads(source.read_bytes()), sort_keys=False, default_flow_style=None))
