#!/bin/bash
# Installs package-lock.json into $1/node_modules.
set -euo pipefail
mkdir -p "$1" /tmp/install
cp package.json package-lock.json /tmp/install
cd /tmp/install
npm ci --no-audit --no-fund --loglevel error
mv node_modules "$1"
