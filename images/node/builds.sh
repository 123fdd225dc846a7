#!/bin/bash
# install.sh, for a lock that names tarballs in sources/. They move with it to the folder where npm runs.
set -euo pipefail
mkdir /tmp/install
cp -r sources /tmp/install
sed -i "s#file:$PWD/#file:/tmp/install/#" package.json package-lock.json
bash install.sh /
