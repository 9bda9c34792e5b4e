"""What work runs within: limits on time and memory, threads, and worker processes."""
