# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# `hipvet hosts` on each inventory format.

# Each file names the hosts of list.txt, in its order.
write_inventories() {
  sed 's/$/ slots=8/' list.txt >hostfile
  sed '1i [gpu]
       s/$/ ansible_user=ops/' list.txt >ansible.ini
  sed '1i gpu:\n  hosts:
       s/.*/    &:\n      ansible_user: ops/' list.txt >ansible.yml
  # A group for each rack, with variables, an anchor that its hosts merge, and their addresses.
  awk -F- 'BEGIN { print "all:\n  children:" }
    $1 != rack {
      rack = $1
      printf "    %s:\n      vars: &%s {hipvet_port: 7000}\n      hosts:\n", rack, rack
    }
    { printf "        %s: {<<: *%s, ansible_host: %s.lan}\n", $0, rack, $0 }' list.txt >racks.yml
  awk -F- '$1 != rack { rack = $1; printf "[%s:vars]\nhipvet_port=7000\n[%s]\n", rack, rack }
    { print $0, "ansible_host=" $0 ".lan" }' list.txt >racks.ini
  {
    echo '{"_meta": {"hostvars": {'
    sed 's/.*/"&": {"ansible_host": "&.lan"},/; $s/,$/}}, "gpu": {"hosts": [/' list.txt
    sed 's/.*/"&",/; $s/,$/]}}/' list.txt
  } >ansible-list.json
  sed '1i {"kind": "List", "items": [
       s/.*/{"kind": "Node", "metadata": {"name": "&", "labels": {"gpu": "yes", "host": "&"}}},/
       $s/,$/]}/' list.txt >kubectl.json
  awk '{ printf "%s Ready gpu 5d v1.31.0 10.%d.%d.%d <none> Ubuntu 24.04 6.8.0 containerd://2.0\n",
         $0, NR / 65536, NR / 256 % 256, NR % 256 }' list.txt >kubectl-wide.txt
}

bench_inventories() {
  local count file expression
  for count in 10000 100000; do
    heading "hosts, $count names"
    expression="rack[1-$((count / 100))]-gpu[001-100]"
    row "an expression" 0 "$hipvet" hosts --hosts "$expression"
    cp out.txt list.txt
    if command -v nodeset >/dev/null; then
      row "  baseline: nodeset -e" 0 nodeset -e "$expression"
    fi
    row "the same, less half by !" 0 "$hipvet" hosts --hosts "$expression!${expression/-100]/-100/2]}"
    row "the same, less half by --exclude-hosts" 0 \
      "$hipvet" hosts --hosts "$expression" --exclude-hosts "${expression/-100]/-100/2]}"
    row "folded into an expression" 0 "$hipvet" hosts --inventory list.txt --fold
    awk 'NR * NR % 101 < 50' list.txt >scattered.txt
    row "folded, a scattered half" 0 "$hipvet" hosts --inventory scattered.txt --fold
    write_inventories
    for file in list.txt hostfile {ansible,racks}.{ini,yml} ansible-list.json kubectl{.json,-wide.txt}; do
      row "$file" 0 "$hipvet" hosts --inventory "$file"
      cmp out.txt list.txt
    done
    row "kubectl.json, by label" 0 "$hipvet" hosts --inventory kubectl.json --group gpu=yes
    cmp out.txt list.txt
  done
}
