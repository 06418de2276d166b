#!/usr/bin/env bash
# Writes the C++ for embedded_file in rules.bzl. Usage: embed.sh NAME FILE HEADER SOURCE
set -euo pipefail
name=$1 file=$2 header=$3 source=$4
declaration="extern const std::string_view $name"

cat >"$header" <<EOF
#pragma once
#include <string_view>
namespace hipvet::embedded { $declaration; }
EOF

cat >"$source" <<EOF
#include <string_view>
asm(".pushsection .rodata; .balign 64; hipvet_$name: .incbin \"$file\"; .byte 0; .popsection");
extern "C" __attribute__((visibility("hidden"))) const char hipvet_${name}[];
namespace hipvet::embedded { $declaration{hipvet_$name, $(wc -c <"$file")}; }
EOF
