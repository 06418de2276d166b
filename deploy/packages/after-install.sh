#!/bin/sh
# Run by dpkg and rpm, after an upgrade too. The service is not enabled: it needs certificates.
set -e

# The unit names render and video, which udev may not have made yet.
for group in hipvet render video; do
  getent group "$group" >/dev/null || groupadd --system "$group"
done
getent passwd hipvet >/dev/null ||
  useradd --system --gid hipvet --home-dir /var/lib/hipvet --no-create-home \
    --shell /usr/sbin/nologin hipvet
[ -d /var/lib/hipvet ] || install -d -m 700 -o hipvet -g hipvet /var/lib/hipvet
[ -d /etc/hipvet/tls ] || install -d -m 750 -g hipvet /etc/hipvet/tls

# A daemon speaks only to workers of its own release.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  systemctl try-restart hipvetd.service || true
fi
