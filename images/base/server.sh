#!/bin/bash
# Installs an MCP server's packages under $1. The folder stays closed until a trial's context opens it.
# Each further argument is RUNTIME:SUBFOLDER.
set -euo pipefail
mkdir -p "$1"
chmod 700 "$1"
for each in "${@:2}"; do (cd "${each%%:*}" && bash install.sh "$1${each#*:}"); done
