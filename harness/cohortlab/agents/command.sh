# Read by the shell of the agent `command`. A pipe, or a later command, would hide that a program could not be run.
# So the shell ends with 127 if one could not, and with the code of any stage of its last pipeline that failed.
unset BASH_ENV
_cohortlab_mark=${BASH_SOURCE[0]}.missing

command_not_found_handle() {
  : >"$_cohortlab_mark"
  echo "bash: $1: command not found" >&2
  return 127
}

# Its last argument is $_, which the next command must find as it was.
_cohortlab_note() {
  case " $1 " in *" 126 "* | *" 127 "*) : >"$_cohortlab_mark" ;; esac
}

_cohortlab_end() {
  local code
  _cohortlab_note "$2"
  [[ -e $_cohortlab_mark ]] && exit 127
  for code in "$1" $2; do
    ((code == 0 || code == 141)) || exit "$code" # 141 is a closed pipe
  done
}

set -o functrace
trap '_cohortlab_note "${PIPESTATUS[*]}" "$_"' DEBUG
trap '_cohortlab_end $? "${PIPESTATUS[*]}"' EXIT
