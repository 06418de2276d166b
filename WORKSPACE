workspace(name = "hipvet")

load("//tools:environments.bzl", "libraries_repository", "prefix_repository")

# Bazel downloads these two unless they are declared; hipvet uses only its native rules.
local_repository(
    name = "rules_cc",
    path = "tools/offline/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "tools/offline/rules_python",
)

libraries_repository(name = "libraries")

prefix_repository(
    name = "tools",
    variable = "HIPVET_TOOLS",
)

prefix_repository(
    name = "rocm",
    variable = "HIPVET_ROCM",
)

register_toolchains("@libraries//:toolchain")
