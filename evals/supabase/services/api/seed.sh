#!/bin/bash
set -euo pipefail
mkdir -p state
for part in functions functions.json secrets.json logs.jsonl; do
  if [ -e /srv/remote/$part ]; then cp -r /srv/remote/$part state; fi
done
date +%s >state/seeded_at
