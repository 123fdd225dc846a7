#!/bin/bash
# Installs an MCP server's packages under $1. The folder stays closed until a trial's context opens it.
set -euo pipefail
mkdir -p "$1"
chmod 700 "$1"
if [ -d python ]; then (cd python && bash install.sh "$1/venv"); fi
if [ -d node ]; then (cd node && bash install.sh "$1"); fi
