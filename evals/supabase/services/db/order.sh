#!/bin/bash
# Gives supervisor.mjs the order $1, with any further arguments for curl, and prints the answer.
if answer=$(curl --silent --show-error --fail-with-body --unix-socket admin.sock "http://db/$1" "${@:2}"); then
  echo "$answer"
else
  echo "$answer" >&2
  exit 1
fi
