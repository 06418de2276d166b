# Both are folders on the control node, and have no default:
#   hipvet_packages   holds the .deb and the .rpm
#   hipvet_pki        made by `hipvet certs init` and `hipvet certs issue --inventory`

hipvet_version: 0.1.0

# The host's folder under hipvet_pki/hosts.
hipvet_certificate_name: "{{ inventory_hostname }}"

# Keys of /etc/hipvet/hipvetd.toml to add or replace, such as {expect-gpus: 8}.
hipvet_settings: {}
