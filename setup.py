"""Compiles the Cython kernels. Everything else about the package is in pyproject.toml.

FARPAM_OPENMP=0 builds without threads. FARPAM_CHECKED=1 builds with bounds checks and sanitizers.
"""

import os
import platform
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

CHECKED = os.environ.get("FARPAM_CHECKED") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]


def extensions():
    for root in (Path(), Path("storage")):
        for source in sorted(root.glob("farpam_*/**/*.pyx")):
            is_avx2 = source.stem.endswith("_avx2")
            if is_avx2 and platform.machine().lower() not in ("x86_64", "amd64"):
                continue
            optimisation = ["-O1", "-g", "-DFARPAM_CHECKED"] if CHECKED else ["-O3", "-g0"]
            yield Extension(
                ".".join(source.relative_to(root).with_suffix("").parts),
                [str(source)],
                language="c++",
                extra_compile_args=[
                    "-std=c++17",
                    "-Wno-maybe-uninitialized",
                    *optimisation,
                    *SANITIZERS,
                    *AVX2_FLAGS * is_avx2,
                ],
                extra_link_args=[*SANITIZERS],
            )


class BuildKernels(build_ext):
    """Adds OpenMP where the compiler has it."""

    def build_extensions(self):
        if os.environ.get("FARPAM_OPENMP") != "0" and self.has_openmp():
            for extension in self.extensions:
                extension.extra_compile_args.append("-fopenmp")
                extension.extra_link_args.append("-fopenmp")
        self.parallel = min(os.cpu_count() or 1, 8)
        super().build_extensions()

    def has_openmp(self):
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                return False
        return True


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        list(extensions()),
        nthreads=min(os.cpu_count() or 1, 8),
        build_dir="build/checked" if CHECKED else "build/cython",
        include_path=[".", "storage"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
