"""Keeps Bazel from fetching Java toolchains, which hipvet does not use."""

def local_java_repository(**_kwargs):
    pass
