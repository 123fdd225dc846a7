# For the shell of a grader's command: a folder that the agent made read-only does not stop its `rm -rf`.
rm() {
  if [[ $1 == -*[rRf]* ]]; then
    command rm "$@" 2>/dev/null && return
    local path
    for path; do
      [[ -e $path || -L $path ]] && /usr/bin/chmod u+w -- "$(/usr/bin/dirname -- "$path")"
      [[ -d $path && ! -L $path ]] && /usr/bin/chmod -R u+rwX -- "$path"
    done 2>/dev/null
  fi
  command rm "$@"
}
