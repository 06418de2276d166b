# shellcheck shell=bash disable=SC2154 # The scripts sourced before this one name the folders.
# Wraps a bundle as a tarball, a .deb and an .rpm.

# Writes a compressed archive of a folder's entries, the same whoever makes it and when.
archive() {
  tar --create --directory="$1" --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" --format=gnu "${@:2}" | gzip --no-name
}

# Moves a finished file into dist/, so that a failed run leaves no half of one there.
publish() {
  mv "$1" dist/
  echo "dist/${1##*/}"
}

make_tarball() {
  archive "${1%/*}" "${1##*/}" >"$1.tar.gz"
  publish "$1.tar.gz"
}

# Lays a bundle out as both system packages install it. The programs keep their private lib/.
make_system_tree() {
  local bundle=$1 root=$2 program
  mkdir -p "$root"/{etc/hipvet,usr/bin,usr/lib/hipvet}
  cp -R "$bundle"/{bin,lib} "$root/usr/lib/hipvet"
  cp -R "$bundle/share" "$root/usr"
  gzip -9 --no-name "$root"/usr/share/man/*/*
  for program in hipvet hipvetd hipvet-slurm; do
    ln -s "../lib/hipvet/bin/$program" "$root/usr/bin/$program"
  done
  install -m 644 -t "$root/etc/hipvet" deploy/systemd/hipvetd.toml deploy/slurm/slurm.conf
  install -m 644 -D -t "$root/usr/lib/systemd/system" deploy/systemd/hipvetd.service
}

# A .deb is an ar archive of three members, as deb(5) describes.
make_deb() {
  local root=$1 parts=$work/deb documents=$work/deb/data/usr/share/doc/hipvet
  local maintainer="${DEBFULLNAME:-The hipvet authors} <${DEBEMAIL:-nobody@hipvet.invalid}>"
  mkdir -p "$parts/control"
  cp -R "$root" "$parts/data"
  mv "$documents"/{LICENSE,copyright}
  printf '\nThe licences of the bundled libraries are in licenses/.\n' >>"$documents/copyright"
  printf 'hipvet (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date --utc --rfc-email --date "@$SOURCE_DATE_EPOCH")" |
    gzip -9 --no-name >"$documents/changelog.gz"
  install -m 644 -D deploy/packages/lintian-overrides "$parts/data/usr/share/lintian/overrides/hipvet"
  printf '%s\n' "$(<deploy/packages/control)" "Version: $version" "Maintainer: $maintainer" \
    "Installed-Size: $(du -sk --apparent-size "$root" | cut -f1)" >"$parts/control/control"
  install deploy/packages/after-install.sh "$parts/control/postinst"
  install deploy/packages/before-removal.sh "$parts/control/prerm"
  install deploy/packages/after-removal.sh "$parts/control/postrm"
  (
    cd "$parts/data" || exit
    find etc -type f -printf '/%p\n' | sort >../control/conffiles
    find usr -type f -print0 | sort -z | xargs -0 md5sum >../control/md5sums
  )
  echo 2.0 >"$parts/debian-binary"
  archive "$parts/control" . >"$parts/control.tar.gz"
  archive "$parts/data" . >"$parts/data.tar.gz"
  "$binutils-ar" rcD "$work/hipvet_${version}_amd64.deb" \
    "$parts"/{debian-binary,control.tar.gz,data.tar.gz}
  publish "$work/hipvet_${version}_amd64.deb"
}

make_rpm() {
  local root=$1 packaging
  packaging=$(environment packaging)
  PATH=$packaging/bin:$PATH rpmbuild -bb --quiet --target x86_64-linux \
    --define "_topdir $work/rpm" --define "_tmppath $work" --define "_dbpath $work/rpm/db" \
    --define "hipvet_version $version" --define "hipvet_root $root" \
    --define "hipvet_scripts $repository/deploy/packages" deploy/packages/hipvet.spec
  publish "$work/rpm/RPMS/x86_64/hipvet-$version-1.x86_64.rpm"
}
