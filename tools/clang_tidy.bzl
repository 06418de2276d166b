"""Runs clang-tidy as build actions, so that Bazel caches and schedules them."""

load("@libraries//:prefix.bzl", LIBRARIES = "PREFIX")
load("@tools//:prefix.bzl", TOOLS = "PREFIX")

_FLAGS = [
    "-std=c++20",
    "-DNDEBUG",
    "--target=x86_64-conda-linux-gnu",
    "--gcc-toolchain=" + LIBRARIES,
    "--sysroot={}/x86_64-conda-linux-gnu/sysroot".format(LIBRARIES),
    "-isystem{}/include".format(LIBRARIES),
    "-isystem{}/targets/x86_64-linux/include".format(LIBRARIES),
    "-Wno-unknown-warning-option",
]

def _clang_tidy(target, ctx):
    if CcInfo not in target:  # buildifier: disable=native-cc-info
        return []
    context = target[CcInfo].compilation_context  # buildifier: disable=native-cc-info
    stamps = []
    for source in getattr(ctx.rule.files, "srcs", []):
        if not source.is_source or source.extension != "cc":
            continue
        stamp = ctx.actions.declare_file("{}.{}.tidy".format(ctx.label.name, source.basename))
        arguments = ctx.actions.args()
        arguments.add_all([stamp, "--quiet", "--config-file", ctx.file._config, source, "--"])
        arguments.add_all(_FLAGS + ctx.rule.attr.copts)
        arguments.add_all(depset(transitive = [context.defines, context.local_defines]), format_each = "-D%s")
        arguments.add_all(context.quote_includes, format_each = "-iquote%s")
        arguments.add_all(context.system_includes, format_each = "-isystem%s")
        ctx.actions.run_shell(
            inputs = depset([source, ctx.file._config], transitive = [context.headers]),
            outputs = [stamp],
            arguments = [arguments],
            command = "{}/bin/clang-tidy \"${{@:2}}\" >\"$1\" 2>&1 || {{ cat \"$1\"; exit 1; }}".format(TOOLS),
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(tidy = stamps)]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
