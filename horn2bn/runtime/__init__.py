"""What every stage runs on: errors, limits, files, caches, kernels, threads and clusters."""
