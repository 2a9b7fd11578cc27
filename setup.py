"""Builds each kernel once for every instruction set; texframe.runtime.kernels chooses one at run time."""

import os
import runpy
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE_ROOTS = {"texframe": Path(), "texframe_builtin": Path("plugins")}
CPU_PROBE = Path("texframe/runtime/_cpu.pyx")
VECTORS = Path("texframe/runtime/vectors.h")
NETWORK_WRITER = Path("plugins/texframe_builtin/operators/median_networks.py")
NETWORKS = Path("build/include/median_networks.h")
AVX512_PARTS = ("bw", "dq", "vl", "vbmi", "bitalg", "vnni")  # the probe asks for the same
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "binding": False,
}

if sys.platform == "win32":
    FLAGS, CPP = ["/O2", "/fp:precise"], ["/std:c++17", "/utf-8"]
    X86_BUILDS = {"avx2": ["/arch:AVX2"]}
    VECTOR_TUNING = {}
else:
    # Fused multiply-adds would round differently from one build to the next.
    FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", "-fno-wrapv"]
    CPP = ["-std=c++17", "-Wno-psabi"]
    X86_BUILDS = {"avx2": ["-mavx2"], "avx512": [f"-mavx512{part}" for part in AVX512_PARTS]}
    # Tuned for no processor in particular, GCC loads a vector again each time that it is used.
    VECTOR_TUNING = {"avx2": ["-mtune=skylake"], "avx512": ["-mtune=icelake-server", "-mprefer-vector-width=512"]}

# A cross-compiler names its target in _PYTHON_HOST_PLATFORM, which this reads.
BUILDS = {"baseline": []} | (X86_BUILDS if sysconfig.get_platform().endswith(("x86_64", "amd64")) else {})


def uses_vectors(source):
    return "texframe.runtime.vectors" in source.read_text(encoding="utf-8")


def extension(name, source, build):
    module = Extension(name, [source.as_posix()], extra_compile_args=[*FLAGS, *BUILDS[build]])
    if uses_vectors(source):
        module.language, module.include_dirs = "c++", [".", NETWORKS.parent.as_posix()]
        module.extra_compile_args += CPP + VECTOR_TUNING.get(build, [])
        module.depends = [VECTORS.as_posix(), NETWORK_WRITER.as_posix()]
    return cythonize(module, build_dir=f"build/{build}", compiler_directives=DIRECTIVES)


networks = runpy.run_path(NETWORK_WRITER.as_posix())["header"]()
if not NETWORKS.exists() or NETWORKS.read_text() != networks:
    NETWORKS.parent.mkdir(parents=True, exist_ok=True)
    NETWORKS.write_text(networks)

modules = extension("texframe.runtime._cpu", CPU_PROBE, "baseline")
for package, root in SOURCE_ROOTS.items():
    for source in sorted(set((root / package).rglob("*.pyx")) - {CPU_PROBE}):
        name = ".".join(source.relative_to(root).with_suffix("").parts)
        for build in BUILDS:
            if build != "avx512" or uses_vectors(source):  # loops that are left to the compiler may get slower
                modules += extension(f"{name}_{build}", source, build)

setup(ext_modules=modules, options={"build_ext": {"parallel": os.cpu_count()}})
