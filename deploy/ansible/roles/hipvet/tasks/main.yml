- name: Make a folder for the package
  ansible.builtin.file:
    path: /var/cache/hipvet-package
    state: directory
    owner: root
    mode: "0755"

- name: Copy the package
  ansible.builtin.copy:
    src: "{{ hipvet_packages }}/{{ hipvet_package }}"
    dest: /var/cache/hipvet-package/
    mode: "0644"

- name: Install the .deb
  ansible.builtin.apt:
    deb: /var/cache/hipvet-package/{{ hipvet_package }}
    allow_downgrade: true
  when: hipvet_uses_deb

- name: Install the .rpm
  ansible.builtin.dnf:
    name: /var/cache/hipvet-package/{{ hipvet_package }}
    allow_downgrade: true
    # It is your own build, and unsigned.
    disable_gpg_check: true
  when: not hipvet_uses_deb

# The daemon reloads these by itself.
- name: Install the certificates
  ansible.builtin.copy:
    src: "{{ hipvet_pki }}/hosts/{{ hipvet_certificate_name }}/{{ item }}"
    dest: /etc/hipvet/tls/{{ item }}
    owner: hipvet
    group: hipvet
    mode: "0600"
  loop: [ca.crt, tls.key, tls.crt]
  diff: false

- name: Write the settings
  ansible.builtin.template:
    src: hipvetd.toml.j2
    dest: /etc/hipvet/hipvetd.toml
    mode: "0644"
  notify: Restart hipvetd

- name: Start hipvetd, now and at boot
  ansible.builtin.systemd:
    name: hipvetd
    enabled: true
    state: started
