#!/usr/bin/env bash
# Installs the engine in an environment of its own. Gradescope needs python3 left as it is.
set -euo pipefail
umask 022
root=${AUTOGRADER:-/autograder}

make_environment() {
  for python in /usr/local/bin/python3.1[1-9] /usr/bin/python3.1[1-9]; do
    if [ -x "$python" ] && "$python" -m venv --clear "$root/venv" > /dev/null; then return; fi
  done
  return 1
}

if ! make_environment; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3.11 python3.11-venv ||
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
  make_environment
fi
cd "$root/source"
"$root/venv/bin/pip" install --quiet --no-cache-dir -r requirements.txt
chmod 700 "$root/source"
