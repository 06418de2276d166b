# ansible-playbook -i INVENTORY install.yml -e hipvet_packages=$PWD/dist -e hipvet_pki=$PWD/pki
- name: Install hipvetd
  hosts: all
  become: true
  roles:
    - hipvet
