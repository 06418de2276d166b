hipvet_uses_deb: "{{ ansible_facts['pkg_mgr'] == 'apt' }}"
hipvet_package: >-
  {{ ('hipvet_%s_amd64.deb' if hipvet_uses_deb else 'hipvet-%s-1.x86_64.rpm') | format(hipvet_version) }}
hipvet_base_settings:
  # The client takes the same variable from the inventory.
  listen: ["[::]:{{ hipvet_port | default(7461) }}", "unix:/run/hipvet/socket"]
  tls-dir: /etc/hipvet/tls
  state-dir: /var/lib/hipvet
  cache-dir: /var/cache/hipvet
