#!/bin/sh
# Run by dpkg and rpm. The history goes only with dpkg's purge; certificates and the user stay.
set -e
if [ "$1" = purge ]; then
  rm -rf /var/lib/hipvet /var/lib/hipvet-slurm /var/cache/hipvet
fi
if [ -d /run/systemd/system ]; then systemctl daemon-reload || true; fi
