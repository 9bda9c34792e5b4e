"""What work runs within: limits on time and memory, threads, and worker processes.

limits       runs a kernel within limits, with progress and Ctrl-C
_control     the kernels' side of those limits, and the memory that counts against them
machine      how many cores and how much memory this process may use
openmp       loads OpenMP, through `_openmp`, so that waiting threads sleep
intrinsics   bit instructions, atomic access and assertions, for kernels
vectors      several numbers at once, as wide as the CPU allows
threads      shares calls of a library among threads
worker       a child process that runs tasks
"""
