#!/bin/sh
# Run by dpkg and rpm. The first says "remove" and the second 0, unless this is an upgrade.
set -e
case $1 in
  remove | 0)
    if [ -d /run/systemd/system ]; then systemctl disable --now hipvetd.service || true; fi
    ;;
esac
