"""The rules that hipvet's BUILD files use, with the project's shared compiler options."""

load("@libraries//:prefix.bzl", "PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-Wall",
    "-Wextra",
    "-Werror",
    "-Wshadow=local",
    "-Wnon-virtual-dtor",
    # Designated initialisers leave fields at their defaults on purpose.
    "-Wno-missing-field-initializers",
]

def hipvet_library(name, copts = [], deps = [], **kwargs):
    """A library of NAME.h and NAME.cc, unless `hdrs` or `srcs` say otherwise."""
    kwargs.setdefault("srcs", native.glob([name + ".cc"], allow_empty = True))
    kwargs.setdefault("hdrs", native.glob([name + ".h"], allow_empty = True))
    cc_library(name = name, copts = _COPTS + copts, deps = deps + ["@libraries//:abseil"], **kwargs)

def hipvet_binary(name, copts = [], deps = [], **kwargs):
    cc_binary(name = name, copts = _COPTS + copts, deps = deps + ["@libraries//:abseil"], **kwargs)

def hipvet_test(name, copts = [], deps = [], **kwargs):
    """A GoogleTest program of NAME.cc, unless `srcs` says otherwise."""
    kwargs.setdefault("srcs", [name + ".cc"])
    cc_test(name = name, copts = _COPTS + copts, deps = deps + ["@libraries//:gtest"], **kwargs)

def hipvet_proto(name, imports = [], grpc = False, **kwargs):
    """The C++ library of proto/hipvet/v1/NAME.proto, included as "hipvet/v1/NAME.pb.h".

    Args:
      name: the file, without folder or suffix.
      imports: the names of the files that it imports.
      grpc: whether it declares a service.
      **kwargs: passed to cc_library.
    """
    stem = "hipvet/v1/" + name
    kinds = [".pb", ".grpc.pb"] if grpc else [".pb"]
    plugin = " --grpc_out=$(RULEDIR) --plugin=protoc-gen-grpc={}/bin/grpc_cpp_plugin".format(PREFIX)
    native.filegroup(
        name = name + "_sources",
        srcs = [stem + ".proto"] + [other + "_sources" for other in imports],
    )
    native.genrule(
        name = name + "_generate",
        srcs = [name + "_sources"],
        outs = [stem + kind + suffix for kind in kinds for suffix in [".h", ".cc"]],
        cmd = "{0}/bin/protoc -Iproto -I{0}/include --cpp_out=$(RULEDIR){1} proto/{2}.proto".format(
            PREFIX,
            plugin if grpc else "",
            stem,
        ),
    )
    cc_library(
        name = name,
        srcs = [stem + kind + ".cc" for kind in kinds],
        hdrs = [stem + kind + ".h" for kind in kinds],
        copts = ["-w"],
        includes = ["."],
        deps = imports + ["@libraries//:protobuf"] + (["@libraries//:grpc"] if grpc else []),
        **kwargs
    )

def embedded_file(name, src, **kwargs):
    """A library whose header NAME.h declares `hipvet::embedded::NAME`, a view of the file `src`.

    Args:
      name: the target, the header and the variable.
      src: the file. Its bytes are 64-byte aligned and followed by a NUL.
      **kwargs: passed to cc_library.
    """
    native.genrule(
        name = name + "_generate",
        srcs = [src],
        outs = [name + ".h", name + "_bytes.cc"],
        cmd = "$(location //tools:embed.sh) {} $< $(OUTS)".format(name),
        tools = ["//tools:embed.sh"],
    )
    cc_library(
        name = name,
        srcs = [name + "_bytes.cc"],
        hdrs = [name + ".h"],
        additional_compiler_inputs = [src],
        **kwargs
    )

def generated_by(name, program, out, args = "", **kwargs):
    """Writes the standard output of one of our own programs to `out`."""

    # As a source rather than a tool, or Bazel would compile all of it a second time.
    native.genrule(
        name = name,
        srcs = [program],
        outs = [out],
        cmd = "$(location {}) {} >$@".format(program, args),
        **kwargs
    )

def installed(name, src, path, **kwargs):
    """Copies `src` to install/PATH, where the programs find each other as they do in a package."""
    native.genrule(name = name, srcs = [src], outs = ["install/" + path], cmd = "cp $< $@", **kwargs)
