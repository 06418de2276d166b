---
all:
  hosts:
    login:
      ansible_host: 10.0.0.9
  vars:
    ansible_user: vet
  children:
    gpus:
      children:
        mi300:
          hosts:
            gpu[01:04]:
            gpu[10:16:3]:2222:
            first: &shared
              ansible_host: 10.0.1.5
              ansible_port: 2200
        h100:
          hosts:
            nv-[a:c]: {}
            gpu01:
              ansible_host: 10.0.1.1
            second:
              <<: *shared
              ansible_host: 10.0.1.6
            third:
              <<: {ansible_host: 10.0.1.7}
outer:
  vars:
    ansible_host: 10.0.2.1
  hosts:
    shallow:
  children:
    inner:
      vars:
        ansible_host: 10.0.2.2
      hosts:
        deep:
single:
  hosts: alone
