"""gprof-mpi watch: a running job, as the differences between snapshots of its journals."""
