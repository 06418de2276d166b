- name: Restart hipvetd
  ansible.builtin.systemd:
    name: hipvetd
    state: restarted
