# shellcheck shell=bash disable=SC2154 # tools/environment.sh names the folders.
# Turns the built installation into a folder that runs from anywhere, on glibc 2.28 and later.

binutils=$libraries/bin/x86_64-conda-linux-gnu
sqlite=$(environment sqlite)

# lib/ holds what a worker loads, and so what ROCm may get in place of its own copies. Each of these
# either has its release in its name, or stays compatible and is newer than any distribution's. What
# only the client and the daemon need is in lib/service/, where ROCm does not look.
safe_beside_rocm='^lib(absl_.*|boost_context|protobuf|utf8_validity|stdc\+\+|gcc_s|z)\.so'

library_file() {
  if [[ $1 == libsqlite3.* ]]; then echo "$sqlite/lib/$1"; else echo "$libraries/lib/$1"; fi
}

# Prints the environment's libraries that the given files need, directly or not.
needed_libraries() {
  local -A seen=()
  local files=("$@") name
  while ((${#files[@]} > 0)); do
    mapfile -t names < <("$binutils-objdump" -p "${files[@]}" | sed -n 's/^ *NEEDED *//p')
    files=()
    for name in "${names[@]}"; do
      [[ -z ${seen[$name]:-} && -e $libraries/lib/$name ]] || continue
      seen[$name]=1
      files+=("$(library_file "$name")")
      echo "$name"
    done
  done
}

# Strips a file and cuts its ties to the environment.
relocate() {
  local file=$1 filler
  "$binutils-strip" --strip-unneeded "$file"
  "$tools/bin/patchelf" --remove-rpath "$file"
  # Headers' names, and the folder where OpenSSL looks for settings and plug-ins, are in the data.
  # They become a path of the same length at which nobody can put a file.
  filler=/dev/null${libraries//?//}
  sed -i "s|$(quote_for_sed "$libraries")|${filler:0:${#libraries}}|g" "$file"
}

# shellcheck disable=SC2001 # It is a regular expression.
quote_for_sed() { sed 's/[][\.*^$|]/\\&/g' <<<"$1"; }

# Prints a field of a package's record in the environment.
package_field() { sed -n "s/^    \"$2\": \"\(.*\)\",\?\$/\1/p" "$1"; }

# Copies the licences of the packages that own the given libraries, and of those compiled in.
copy_licences() {
  local folder=$1 records record name texts
  shift
  records=("$libraries"/conda-meta/*.json)
  mapfile -t records < <(printf '"lib/%s"\n' "$@" | grep -lFf - "${records[@]}")
  records+=("$libraries"/conda-meta/{cli11,cuda-cccl_linux-64,cuda-cudart-static_linux-64}-[0-9]*.json)
  records+=("$libraries"/conda-meta/{inja,libboost-headers,nlohmann_json,yaml}-[0-9]*.json)
  mkdir -p "$folder"
  for record in "${records[@]}"; do
    name=$(package_field "$record" name)
    echo "$name $(package_field "$record" version): $(package_field "$record" license)"
    texts=$(package_field "$record" extracted_package_dir)/info/licenses
    case $name in
      libsqlite) ;; # It is in the public domain, and has no text.
      libgcc | libstdcxx) copy_gcc_licence "$folder/$name" ;;
      *) cp -RL "$texts" "$folder/$name" ;;
    esac
  done >"$folder/INDEX"
}

# GCC's packages hold only their exception to the GPL, whose text comes with binutils.
copy_gcc_licence() {
  local record=("$libraries"/conda-meta/binutils_impl_linux-64-*.json)
  mkdir "$1"
  cp "$libraries/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$1"
  cp "$(package_field "${record[0]}" extracted_package_dir)/info/licenses/COPYING3" "$1"
}

copy_documents() {
  local bundle=$1 share=$1/share
  mkdir -p "$share"/{doc/hipvet,hipvet,man/man1,man/man8,bash-completion/completions}
  git ls-files -z LICENSE README.md CHANGELOG.md docs |
    xargs -0 cp --parents --target-directory="$share/doc/hipvet"
  git -C deploy ls-files -z ansible ci kubernetes prometheus systemd slurm/slurm.conf |
    (cd deploy && xargs -0 cp --parents --target-directory="$share/hipvet")
  "$bundle/bin/hipvet" --manual >"$share/man/man1/hipvet.1"
  "$bundle/bin/hipvetd" --manual >"$share/man/man8/hipvetd.8"
  cp deploy/slurm/hipvet-slurm.8 "$share/man/man8"
  "$bundle/bin/hipvet" completion bash >"$share/bash-completion/completions/hipvet"
}

refuse() {
  echo "The package is not fit to ship: $*" >&2
  exit 1
}

check_bundle() {
  local bundle=$1 found
  shift
  found=$(grep -rlF -e "$cache/" -e "$repository/bazel-" -e /execroot/ "$bundle" || true)
  [[ -z $found ]] || refuse "a path of the build machine is in $found"
  found=$("$binutils-objdump" -p "$@" | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -uV | tail -1)
  sort -CV <<<"$found"$'\n'GLIBC_2.28 || refuse "it needs $found"
}

# Takes folders and programs. Unlike a RUNPATH, an RPATH also serves the programs' libraries, and
# comes before LD_LIBRARY_PATH, which on clusters often names an older libstdc++.
search_first() { "$tools/bin/patchelf" --force-rpath --set-rpath "$@"; }

# shellcheck disable=SC2016 # The loader expands $ORIGIN.
make_bundle() {
  local bundle=$1 beside_runtime bundled name folder files file
  mkdir -p "$bundle"/{bin,lib/service}
  install -t "$bundle/bin" bazel-bin/install/bin/*
  install -t "$bundle/lib" bazel-bin/install/lib/*
  beside_runtime=$(needed_libraries "$bundle"/{bin/hipvet-*,lib/*.so})
  name=$(grep -Ev "$safe_beside_rocm" <<<"$beside_runtime") && refuse "it would shadow the host's $name"
  mapfile -t bundled < <(needed_libraries "$bundle"/{bin/*,lib/*.so})
  for name in "${bundled[@]}"; do
    folder=lib/service
    grep -qxF "$name" <<<"$beside_runtime" && folder=lib
    install "$(library_file "$name")" "$bundle/$folder"
  done
  mapfile -t files < <(find "$bundle" -type f)
  for file in "${files[@]}"; do relocate "$file"; done
  search_first '$ORIGIN/../lib' "$bundle"/bin/hipvet-*
  search_first '$ORIGIN/../lib:$ORIGIN/../lib/service' "$bundle"/bin/{hipvet,hipvetd}
  install -t "$bundle/bin" deploy/slurm/hipvet-slurm
  copy_documents "$bundle"
  copy_licences "$bundle/share/doc/hipvet/licenses" "${bundled[@]}"
  chmod -R u=rwX,go=rX "$bundle"
  find "$bundle"/{lib,share} -type f -exec chmod a-x {} +
  check_bundle "$bundle" "${files[@]}"
}
