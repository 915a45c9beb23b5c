"""Many jobs at once: `gprof-mpi fleet`."""
