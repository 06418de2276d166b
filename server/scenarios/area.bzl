"""The BUILD file of an area of scenarios."""

load("//tools:rules.bzl", "hipvet_library")

def area(name, deps = []):
    hipvet_library(
        name = name,
        srcs = native.glob(["*.cc", "*.h"]),
        visibility = ["//server/worker:__pkg__"],
        deps = deps + ["//server/harness"],
        alwayslink = True,
    )
