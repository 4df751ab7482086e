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

install_python() {
  export DEBIAN_FRONTEND=noninteractive
  apt-get update &&
    { apt-get install -y python3.11 python3.11-venv || apt-get install -y python3-venv; }
}

if ! make_environment && ! { install_python && make_environment; }; then
  echo "This image has no Python 3.11 or later, and apt gave none. Choose Ubuntu 22.04." >&2
  exit 1
fi
cd "$root/source"
"$root/venv/bin/pip" install --quiet --no-cache-dir -r requirements.txt
chmod 700 "$root/source"
