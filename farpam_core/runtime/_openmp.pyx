"""The smallest module that is linked to OpenMP. `openmp.py` imports it to load that library."""

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define farpam_has_threads() (omp_get_max_threads() > 0)
    #else
    #define farpam_has_threads() 0
    #endif
    """
    bint farpam_has_threads()


#: Whether the kernels were built with OpenMP. The call also keeps the linker from dropping the library.
HAS_THREADS = farpam_has_threads()
