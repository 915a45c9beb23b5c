from fault import Fault, Launch

TWO = Launch(ranks=2)
BOUND = Launch(ranks=2, mpirun=("--bind-to", "core"))
ONE_CORE = Launch(ranks=2, mpirun=("--cpu-set", "0", "--bind-to", "core:overload-allowed"))


def of_cores(name, rule, names, *launches):
    return Fault(name, rule, "cores.c", names, *launches, flags=("-fopenmp",))


FAULTS = [
    Fault("text_output", "io", "files.c", ("Formatting text", "to_text at files.c"), TWO),
    Fault("text_input", "io", "files.c", ("Reading files in load_table", "field0.out")),
    Fault("small_writes", "io", "files.c", ("Rank 0", "save_field", "field.out", "larger"), TWO),
    Fault("mpi_syncs", "io", "files.c", ("MPI_File_sync in log_step", "log.out"), TWO),
    of_cores("ranks_on_one_core", "shared-cores", ("CPU 0", "--bind-to"), ONE_CORE, BOUND),
    of_cores("other_load", "busy-host", ("Rank 1", "Other processes"), BOUND),
    of_cores(
        "threads_on_one_core",
        "threads-share-cores",
        ("2 threads take turns on 1 core", "PE=2"),
        Launch(mpirun=("--bind-to", "core")),
        Launch(mpirun=("--map-by", "slot:PE=2", "--bind-to", "core")),
    ),
    of_cores("serial_part", "serial-openmp", ("assemble at cores.c",)),
    of_cores("uneven_loop", "uneven-openmp", ("Uneven work among threads in push_particles",)),
    Fault(
        "needless_pow",
        "hot-function",
        "hot_function.c",
        ("computing in equation_of_state", "mostly in pow"),
        flags=("-lm",),
    ),
    Fault("outside_command", "sleeping", "sleeping.c", ("asleep in convert_output", "system"), TWO),
    Fault("python_loop", "hot-python", "interpreted.py", ("total_energy at interpreted.py",)),
    Fault("pickled_list", "pickling", "pickled.py", ("exchange at pickled.py",), TWO),
]
