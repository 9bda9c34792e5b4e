"""The depth-first engine once more, compiled for AVX2 and BMI2. Import it only through `dispatch`."""

include "_engine.pyx"
