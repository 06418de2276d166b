"""Forwards to Bazel's native Python rules, so that nothing is downloaded."""

py_binary = native.py_binary
py_test = native.py_test
