/* With LIBRARY defined, a library that writes through MPI in small pieces. Else its caller. */
#include "tests/support/cases.h"

#include <mpi.h>

void write_all(MPI_File file);

#ifdef LIBRARY
static __attribute__((noinline)) void write_pieces(MPI_File file)
{
    for (int piece = 0; piece < 1000; piece++)
        MPI_File_write_at(file, piece, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
}

void write_all(MPI_File file)
{
    write_pieces(file);
    MPI_File_set_size(file, 1000);
}
#else
static __attribute__((noinline)) void save_fields(MPI_File file)
{
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;)
        write_all(file);
}

int main(void)
{
    MPI_File file;
    MPI_Init(NULL, NULL);
    MPI_File_open(MPI_COMM_SELF, "fields.out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    save_fields(file);
    MPI_File_close(&file);
    return MPI_Finalize();
}
#endif
