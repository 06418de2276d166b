"""Keeps Bazel from fetching Java toolchains, which hipvet does not use."""

JDK_BUILD_TEMPLATE = ""
