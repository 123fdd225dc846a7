#!/bin/bash
# Clears the way for a grader's files, whose absolute paths are on stdin, each ending in NUL. Runs as the agent's user.
PATH=/usr/bin
while IFS= read -r -d '' path; do
  folder= rest=${path#/}
  while [[ $rest == */* ]]; do
    folder+=/${rest%%/*} rest=${rest#*/}
    [[ -d $folder && -w $folder && -x $folder ]] && continue
    # What is no folder, or is a link to one that is closed to this user, makes room for a new folder.
    { [[ -d $folder ]] && chmod u+rwx -- "$folder"; } || rm -f -- "$folder"
  done
  if [[ -d $path && ! -L $path ]]; then chmod -R u+rwX -- "$path" && rm -rf -- "$path"; fi
done 2>/dev/null
