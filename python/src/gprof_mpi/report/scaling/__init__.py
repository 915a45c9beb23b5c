"""The report of `gprof-mpi scaling`."""
