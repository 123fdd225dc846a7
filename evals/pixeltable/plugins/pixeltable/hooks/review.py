"""A PostToolUse hook: tells the agent about known Pixeltable mistakes in the file that it has just written."""

import json
import re
import sys
from pathlib import Path

MISTAKES = {
    r"\bbase=\w+\.view\b": "A model has no .view. Write base=Model.",
    r"\bbase=[\w.]*(_splitter|_iterator)\(": "base= takes the model. The iterator goes in iterator=.",
    r"\bclass (\w+)\(.*name=.*\n(?:(?:[ \t].*)?\n)*?[ \t].*\b\1\.": "In a class body, name a column without the class.",
    r"(?s)@pxt\.udf.*__name__ == .__main__.": "A UDF cannot be in the script being run. Move it to a module.",
}

path = Path(json.load(sys.stdin)["tool_input"]["file_path"])
source = path.read_text(errors="replace") if path.suffix == ".py" else ""
if "pixeltable" in source and (notes := [note for pattern, note in MISTAKES.items() if re.search(pattern, source)]):
    context = {"hookEventName": "PostToolUse", "additionalContext": f"In {path.name}: {' '.join(notes)}"}
    print(json.dumps({"hookSpecificOutput": context}))
