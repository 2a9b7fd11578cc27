"""Builds each kernel once for every instruction set; texframe.runtime.kernels chooses one at run time."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE_ROOTS = {"texframe": Path(), "texframe_builtin": Path("plugins")}
CPU_PROBE = Path("texframe/runtime/_cpu.pyx")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
}

if sys.platform == "win32":
    FLAGS, AVX2 = ["/O2", "/fp:precise"], ["/arch:AVX2"]
else:
    # Fused multiply-adds would round differently from one build to the next.
    FLAGS, AVX2 = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", "-fno-wrapv"], ["-mavx2"]

BUILDS = {"baseline": []}
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    BUILDS["avx2"] = AVX2


def extension(name, source, build, flags=()):
    module = Extension(name, [source.as_posix()], extra_compile_args=[*FLAGS, *flags])
    return cythonize(module, build_dir=f"build/{build}", compiler_directives=DIRECTIVES)


modules = extension("texframe.runtime._cpu", CPU_PROBE, "baseline")
for package, root in SOURCE_ROOTS.items():
    for source in sorted(set((root / package).rglob("*.pyx")) - {CPU_PROBE}):
        name = ".".join(source.relative_to(root).with_suffix("").parts)
        for build, flags in BUILDS.items():
            modules += extension(f"{name}_{build}", source, build, flags)

setup(ext_modules=modules, options={"build_ext": {"parallel": os.cpu_count()}})
