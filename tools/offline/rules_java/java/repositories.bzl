"""Keeps Bazel from fetching Java toolchains, which hipvet does not use."""

def rules_java_dependencies():
    pass

def rules_java_toolchains(name = None):  # buildifier: disable=unused-variable
    pass
