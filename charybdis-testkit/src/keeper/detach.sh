# Usage: detach FOLDER COMMAND..
# Runs the command in the background and, however it ends, leaves nothing of the folder or of this process group.

folder=$1
shift

# A pipe or a lock that the test run inherited would otherwise stay open for as long as the server lives.
for descriptor in /dev/fd/*; do
  descriptor=${descriptor##*/}
  case $descriptor in
    [012] | *[!0-9]*) ;;
    *) eval "exec $descriptor>&-" ;;
  esac
done

{
  # The shell reports a killed command to a pipe that nobody reads by then.
  trap : HUP PIPE TERM
  "$@"
  command -p rm -rf "$folder"
  kill -s KILL 0
} &
