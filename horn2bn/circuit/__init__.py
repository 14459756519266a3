"""Circuit and evidence -> posteriors, expected counts or worlds: the tape and its kernels."""
