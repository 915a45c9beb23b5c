/* Faults in file I/O. Every step computes, and then saves or loads a field. */
#include "tests/planted/programs/planted.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

enum { STEPS = 50, VALUES = 40000 };
static double field[VALUES];

OWN_FRAME void advance(void)
{
    BURN(10);
    for (int i = 0; i < VALUES; i++)
        field[i] += 1.0 / (i + 3);
}

static FILE *own_file(const char *mode)
{
    char name[32];
    snprintf(name, sizeof name, "field%d.out", rank);
    return fopen(name, mode);
}

OWN_FRAME size_t to_text(char *text)
{
    char *end = text;
    for (int i = 0; i < VALUES; i++)
        end += sprintf(end, "%.15e %g\n", field[i], field[i]);
    return end - text;
}

/* The fix writes binary. */
static void text_output(void)
{
    static char text[VALUES * 48];
    FILE *file = own_file("w");
    for (int step = 0; step < STEPS; step++) {
        advance();
        if (is_fixed)
            fwrite(field, 1, sizeof field, file);
        else
            fwrite(text, 1, to_text(text), file);
        reduce();
    }
    fclose(file);
}

OWN_FRAME void load_table(void)
{
    FILE *file = own_file("r");
    size_t values = is_fixed ? fread(field, sizeof *field, VALUES, file) : 0;
    while (!is_fixed && values < VALUES && fscanf(file, "%lf %*f", &field[values]) == 1)
        values++;
    assert(values == VALUES);
    fclose(file);
}

/* The fix reads binary. */
static void text_input(void)
{
    static char text[VALUES * 48];
    FILE *file = own_file("w");
    advance();
    fwrite(text, 1, to_text(text), file);
    fclose(file);
    for (int step = 0; step < 2 * STEPS; step++) {
        load_table();
        BURN(5);
    }
}

OWN_FRAME void save_field(int file)
{
    const int piece = is_fixed ? VALUES : 1;
    for (int at = 0; at < VALUES; at += piece)
        if (write(file, field + at, piece * sizeof *field) < 0)
            abort();
}

/* Rank 0 writes one value at a time, while the others wait. */
static void small_writes(void)
{
    const int file = open("field.out", O_WRONLY | O_CREAT, 0600);
    for (int step = 0; step < STEPS; step++) {
        advance();
        if (rank == 0)
            save_field(file);
        reduce();
    }
    close(file);
}

OWN_FRAME void log_step(MPI_File file, int step)
{
    const MPI_Offset offset = (MPI_Offset)sizeof *field * (step * ranks + rank);
    MPI_File_write_at(file, offset, field, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
    if (!is_fixed)
        MPI_File_sync(file);
    NO_TAIL_CALL;
}

static void mpi_syncs(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "log.out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    for (int step = 0; step < STEPS; step++) {
        advance();
        for (int line = 0; line < 30; line++)
            log_step(file, 30 * step + line);
    }
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {
        CASE(text_output), CASE(text_input), CASE(small_writes), CASE(mpi_syncs), {0}};
    return run_fault(faults, argc, argv);
}
