"""The depth-first engine once more, compiled for AVX-512. Import it only through `dispatch`."""

include "_engine.pyx"
