"""Shows Bazel the environments that ./dev sets up."""

def _prefix(ctx, variable):
    prefix = ctx.getenv(variable)
    if not prefix:
        fail("{} is not set: run Bazel as `./dev bazel`".format(variable))
    ctx.file("prefix.bzl", "PREFIX = \"{}\"\n".format(prefix))
    return prefix

def _prefix_repository(ctx):
    _prefix(ctx, ctx.attr.variable)
    ctx.file("BUILD.bazel")

prefix_repository = repository_rule(
    implementation = _prefix_repository,
    attrs = {"variable": attr.string(mandatory = True)},
    doc = "Exports the folder named by an environment variable as PREFIX in prefix.bzl.",
)

def _libraries_repository(ctx):
    prefix = _prefix(ctx, "HIPVET_LIBRARIES")
    names = [file.basename for file in ctx.path(prefix + "/lib").readdir()]

    # Abseil is some ninety libraries; the linker keeps only those that a program uses.
    abseil = [
        "-l" + name[len("lib"):-len(".so")]
        for name in sorted(names)
        if name.startswith("libabsl_") and name.endswith(".so") and "test" not in name and
           "matchers" not in name and "mock" not in name
    ]
    ctx.template("BUILD.bazel", Label("//tools:libraries.BUILD.bazel"), {"[\"ABSEIL\"]": repr(abseil)})

libraries_repository = repository_rule(
    implementation = _libraries_repository,
    doc = "The C++ toolchain and third-party libraries.",
)
