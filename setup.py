"""Compiles the Cython kernels. Everything else about the package is in pyproject.toml.

FARPAM_OPENMP=0 builds without threads. FARPAM_CHECKED=1 builds with bounds checks, assertions and sanitizers.
"""

import os
import platform
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

IS_CHECKED = os.environ.get("FARPAM_CHECKED") == "1"
WANTS_OPENMP = os.environ.get("FARPAM_OPENMP") != "0"
IS_X86_64 = platform.machine().lower() in ("x86_64", "amd64")

#: Each compiler takes a few hundred megabytes, and there are few enough modules that more would not help.
N_JOBS = min(os.cpu_count() or 1, 8)

#: The folders that hold packages with kernels.
ROOTS = [".", "storage"]

#: Cython generates this module. It holds the support code for memoryviews, which would otherwise be compiled
#: into every kernel, and take longer than the kernels themselves.
SHARED_MODULE = "farpam_core._cython_shared"

SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
#: For the kernels that are built again for newer x86 CPUs, by the last word of their names.
CPU_FLAGS = {
    "avx2": AVX2_FLAGS,
    "avx512": [*AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vpopcntdq"],
}

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_CHECKED,
    "initializedcheck": IS_CHECKED,
    "wraparound": False,
    "cdivision": True,
    # Kernels are neither inspected nor pickled, and the code for both is slow to compile.
    "binding": False,
    "auto_pickle": False,
}


def kernel_extensions():
    for root in ROOTS:
        for source in sorted(Path(root).glob("farpam_*/**/*.pyx")):
            cpu_flags = CPU_FLAGS.get(source.stem.rpartition("_")[2], [])
            if cpu_flags and not IS_X86_64:
                continue

            compile_flags = ["-std=c++17", "-Wno-maybe-uninitialized", *cpu_flags]
            link_flags = []
            if IS_CHECKED:
                compile_flags += ["-O1", "-g", "-DFARPAM_CHECKED", *SANITIZER_FLAGS]
                link_flags += SANITIZER_FLAGS
            else:
                compile_flags += ["-O3", "-g0"]

            name = ".".join(source.relative_to(root).with_suffix("").parts)
            yield Extension(
                name,
                [str(source)],
                language="c++",
                include_dirs=["."],
                extra_compile_args=compile_flags,
                extra_link_args=link_flags,
            )


def shared_extension():
    """Its code runs once for each array that a kernel is given, so it needs little optimisation."""
    source = SHARED_MODULE.replace(".", "/") + ".c"
    return Extension(SHARED_MODULE, [source], extra_compile_args=["-O1", "-g0"])


def source_size(extension):
    return sum(Path(source).stat().st_size for source in extension.sources)


class BuildKernels(build_ext):
    """Compiles in parallel, and with OpenMP where the compiler has it."""

    def build_extensions(self):
        if WANTS_OPENMP and self.has_openmp():
            for extension in self.extensions:
                if extension.name != SHARED_MODULE:
                    extension.extra_compile_args.append("-fopenmp")
                    extension.extra_link_args.append("-fopenmp")
        # The largest start first, so that no core is left to finish one alone.
        self.extensions.sort(key=source_size, reverse=True)
        self.parallel = N_JOBS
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


# Cython's processes import this file again wherever they are not forked, as on macOS and from Python 3.14.
if __name__ == "__main__":
    setup(
        cmdclass={"build_ext": BuildKernels},
        ext_modules=cythonize(
            [*kernel_extensions(), shared_extension()],
            nthreads=N_JOBS,
            build_dir="build/checked" if IS_CHECKED else "build/cython",
            include_path=ROOTS,
            shared_utility_qualified_name=SHARED_MODULE,
            compiler_directives=DIRECTIVES,
        ),
    )
