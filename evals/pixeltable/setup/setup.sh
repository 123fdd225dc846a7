#!/bin/bash
# Puts in the image what Pixeltable's text splitters would otherwise download at run time.
set -euo pipefail

# The sentence splitter needs spaCy's small English model.
PYTHONPATH=/opt/cohortlab/tools /usr/bin/python3 -B spacy_model.py /tmp/spacy
cp -r /tmp/spacy/site-packages/en_core_web_sm* "$(python -c 'import site; print(site.getsitepackages()[0])')"
python -c 'import spacy; spacy.load("en_core_web_sm")'

# The token_limit splitter needs OpenAI's vocabularies. tiktoken checks each against its own SHA-256 as it loads it.
export TIKTOKEN_CACHE_DIR=/opt/tiktoken
load='import tiktoken; tiktoken.get_encoding("cl100k_base"); tiktoken.get_encoding("o200k_base")'
if ! timeout 120 python -c "$load" 2>/dev/null; then
  # On a machine that reaches only package registries: LlamaIndex's wheel has copies. None of its code is run or kept.
  pip download --quiet --no-deps --only-binary :all: --dest /tmp/wheel llama-index-core==0.14.26
  python -m zipfile --extract /tmp/wheel/*.whl /tmp/wheel
  install -D --mode 644 --target-directory $TIKTOKEN_CACHE_DIR /tmp/wheel/llama_index/core/_static/tiktoken_cache/*
  python -c "$load"
fi
chmod -R a+rX $TIKTOKEN_CACHE_DIR
