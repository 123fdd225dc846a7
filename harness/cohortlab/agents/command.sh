# Read by the shell of the agent `command`, where a pipe or a later command would hide that a program failed.
# It leaves a mark if one could not be run, and the shell ends with the code of any failed stage of its last pipeline.
unset BASH_ENV
export COHORTLAB_MISSING=${BASH_SOURCE[0]}.missing
_cohortlab_shell=$BASHPID

command_not_found_handle() {
  : >"$COHORTLAB_MISSING"
  echo "bash: $1: command not found" >&2
  return 127
}
export -f command_not_found_handle # for a script that wraps the program

# Its last argument is $_, which the next command must find as it was.
_cohortlab_note() {
  case " $1 " in *" 126 "* | *" 127 "*) : >"$COHORTLAB_MISSING" ;; esac
  if [[ $BASHPID != "$_cohortlab_shell" ]]; then # a subshell has no trap for its end
    _cohortlab_shell=$BASHPID
    trap '_cohortlab_note "${PIPESTATUS[*]}"' EXIT
  fi
}

_cohortlab_end() {
  local code
  _cohortlab_note "$2"
  for code in "$1" $2; do
    ((code == 0 || code == 141)) || exit "$code" # 141 is a closed pipe
  done
}

set -o functrace
trap '_cohortlab_note "${PIPESTATUS[*]}" "$_"' DEBUG
trap '_cohortlab_end $? "${PIPESTATUS[*]}"' EXIT
