# The compilers, and everything that hipvet links.
channels: [conda-forge]
dependencies:
  - cli11=2.7.2
  - cuda-nvcc=12.9
  - cuda-nvml-dev=12.9
  - gmock=1.17.0
  - gtest=1.17.0
  - gxx_linux-64=14
  - inja=3.5.0
  - libboost-devel=1.91.0
  - libgrpc=1.83.1
  - libsqlite=3.54.1
  - prometheus-cpp=1.3.0
  - pugixml=1.15
  - sysroot_linux-64=2.28
  - yaml=0.2.5
