#!/usr/bin/env bash
# Asks the real nodeset, scontrol and ansible-inventory what the files in inventories/ mean, and
# compares that with the answers that inventory_test expects. With --update, records theirs.
# It needs Debian's clustershell, slurm-client, ansible-core and jq.
set -euo pipefail
cd "$(dirname "$0")/inventories"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf 'ClusterName=check\nSlurmctldHost=localhost\n' >"$scratch/slurm.conf"

while IFS=$'\t' read -r tool expression _; do
  if [[ $tool == nodeset ]]; then
    names=$(nodeset --expand --separator='\n' "$expression")
  else
    names=$(SLURM_CONF=$scratch/slurm.conf scontrol show hostnames "$expression")
  fi
  printf '%s\t%s\t%s\n' "$tool" "$expression" "$(LC_ALL=C sort <<<"$names" | paste -sd' ')"
done <expressions.tsv >"$scratch/expressions.tsv"

# A line for each group and each of its hosts: GROUP NAME ADDRESS.
for file in fleet.ini fleet.yml; do
  LC_ALL=C.UTF-8 ansible-inventory --inventory "$file" --list </dev/null | jq . >"$scratch/$file.json"
  jq -r '. as $all
    | def members: ($all[.].hosts // [])[], (($all[.].children // [])[] | members);
    keys[] | select(. != "_meta") | . as $group | members
    | "\($group) \(.) \($all._meta.hostvars[.].ansible_host // .)"' "$scratch/$file.json" |
    LC_ALL=C sort -u >"$scratch/$file.expected"
done

for answer in expressions.tsv fleet.ini.expected fleet.yml.expected fleet.yml.json; do
  if [[ ${1:-} == --update ]]; then cp "$scratch/$answer" .; fi
  diff -u "$answer" "$scratch/$answer"
done
echo "The real tools agree."
