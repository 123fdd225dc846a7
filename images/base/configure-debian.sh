#!/bin/sh
# Turns Debian's unpacked essential packages into an installed system, where no registry offers one.
set -eu
export DEBIAN_FRONTEND=noninteractive PATH=/usr/sbin:/usr/bin
ln -s mawk /usr/bin/awk
mkdir -p /var/lib/dpkg
: >/var/lib/dpkg/status
dpkg --force-depends --force-unsafe-io --install /debs/base-passwd.deb
dpkg --force-depends --force-unsafe-io --force-confold --install /debs/*.deb
dpkg --configure --pending
rm -rf /debs /configure-debian.sh
