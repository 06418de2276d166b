# deploy/package.sh supplies the macros that start with hipvet_, and the finished files.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _buildhost localhost
%global _binary_payload w6.gzdio
%global use_source_date_epoch_as_buildtime 1
%global source_date_epoch_from_changelog 0
%global build_mtime_policy clamp_to_source_date_epoch

Name: hipvet
Version: %{hipvet_version}
Release: 1
Summary: Conformance service for GPU runtimes
License: MIT
# The bundled libraries are private: the package neither provides nor requires them.
AutoReqProv: no
Requires: libc.so.6(GLIBC_2.28)(64bit), /bin/bash, coreutils, sed
Requires(post): coreutils, /usr/sbin/groupadd, /usr/sbin/useradd

%description
hipvet checks that the HIP or CUDA runtime on each host of a fleet still
behaves as documented. This package holds the client, the daemon and a
health check for Slurm. It tests whichever ROCm or NVIDIA driver is installed.

%install
mkdir -p "%{buildroot}"
cp -a "%{hipvet_root}/." "%{buildroot}"

%post -f %{hipvet_scripts}/after-install.sh

%preun -f %{hipvet_scripts}/before-removal.sh

%postun -f %{hipvet_scripts}/after-removal.sh

%files
%dir /etc/hipvet
%config(noreplace) /etc/hipvet/*
/usr/bin/*
/usr/lib/hipvet
/usr/lib/systemd/system/hipvetd.service
/usr/share/bash-completion/completions/hipvet
/usr/share/hipvet
%doc /usr/share/doc/hipvet
%doc /usr/share/man/*/*
