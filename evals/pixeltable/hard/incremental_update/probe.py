"""Report the `tickets` table as it stands, then what it makes of one more row, given as JSON in the first argument."""

import json
import os
import sys

import pixeltable as pxt

sys.path.append(os.getcwd())  # A column stores only the import path of its UDF, which may be in the workspace.

tickets = pxt.get_table("tickets")
report = {
    "columns": tickets.get_metadata()["columns"],
    "versions": sorted(tickets.get_versions(), key=lambda version: version["version"]),
    "rows": list(tickets.collect()),
}

new_row = json.loads(sys.argv[1])
try:
    tickets.insert([new_row])
    report["inserted"] = tickets.where(tickets.ticket == new_row["ticket"]).collect()[0]
except pxt.Error as error:
    report["inserted"] = {"error": str(error)}

print(json.dumps(report, default=str))
