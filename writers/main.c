/* The writer process: reads the merge's stream from stdin into the file argv[1], and renames that
 * to argv[2]. HDF5 lives here so that it never meets the application's own. */
#include "src/base/clock.h"
#include "src/base/log.h"
#include "writers/digest.h"
#include "writers/fatal.h"
#include "writers/hdf5/atomic_rename.h"
#include "writers/hdf5/checksum_trailer.h"
#include "writers/progress.h"
#include "writers/stream_reader.h"
#include "writers/summary/caveats.h"
#include "writers/summary/nccl_hangs.h"
#include "writers/summary/print.h"
#include "writers/vtkhdf/grid.h"

#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_profile(struct gpm_stream_consumers *profile, const char *path)
{
    struct gpm_name_tables *names = &profile->names;
    struct gpm_hdf5_file *file = &profile->file;
    gpm_names_init(names, gpm_stream_read_header());
    gpm_totals_init(&profile->totals, names);
    gpm_waiting_init(&profile->waiting, names);
    gpm_job_figures_init(&profile->job_figures, names);
    gpm_blame_init(&profile->blame, names);
    gpm_gpu_idle_init(&profile->gpu_idle);
    gpm_sample_summary_init(&profile->sample_summary);
    gpm_last_seen_init(&profile->last_seen, names);
    gpm_nccl_hangs_init(&profile->nccl_hangs, names);
    gpm_hdf5_create(file, path, names->run.complete);

    gpm_stream_read_body(profile);

    gpm_hdf5_set_partial(file, names->missing_ranks > 0);
    gpm_totals_finish(&profile->totals);
    gpm_waiting_finish(&profile->waiting, &profile->blame, file);
    gpm_job_figures_write(&profile->job_figures, &profile->totals, file);
    gpm_blame_write(&profile->blame, file);
    gpm_sample_summary_write(&profile->sample_summary, &profile->totals.sampled.work.functions,
                             file);
    gpm_last_seen_finish(&profile->last_seen, file);
    gpm_nccl_hangs_finish(&profile->nccl_hangs, file);
    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++)
        gpm_hdf5_append_rows(file, table, names->held[table].items, names->held[table].count);
    gpm_hdf5_finish_tables(file);
    gpm_digest_write(names, file);
    gpm_hdf5_write_strings(file, &names->strings);
    gpm_vtkhdf_write(&profile->totals, file->id);
    if (names->run.merge_start_ns) {
        profile->totals.merge_ns = (int64_t)gpm_clock_ns() - names->run.merge_start_ns;
        gpm_hdf5_add_to_column(file, GPM_TABLE_ranks, "overhead_estimate_ns",
                               profile->totals.merge_ns);
    }
    gpm_hdf5_close(file);
    gpm_checksum_trailer_append(path);
}

/* The application's pipes, sockets and devices must close when the application closes them. If it
 * has no stderr, the profile must not get descriptor 2, or the summary would be written into it. */
static void close_inherited_files(void)
{
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        open("/dev/null", O_WRONLY);
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

/* Shows that the writer starts, is of the library's release, and can load HDF5. */
static int answer_preflight(void)
{
    gpm_stream_read_header();
    gpm_h5_check(H5check());
    gpm_h5_check(H5open());
    gpm_reply(GPM_REPLY_DONE);
    return 0;
}

int main(int argc, char **argv)
{
    static struct gpm_stream_consumers profile;
    static char stdin_buffer[1 << 18];
    H5dont_atexit(); /* the job waits for the exit, and the file is closed by then */
    if (argc == 2 && strcmp(argv[1], GPM_WRITER_PREFLIGHT) == 0)
        return answer_preflight();
    if (argc != 3) {
        gpm_log("gprof-mpi-writer is run by the library and by gprof-mpi-recover");
        return 2;
    }
    const char *temporary = argv[1], *wanted = argv[2];
    close_inherited_files();
    gpm_progress_start();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setlocale(LC_CTYPE, "C.UTF-8");
    setvbuf(stdin, stdin_buffer, _IOFBF, sizeof stdin_buffer);
    __fsetlocking(stdin, FSETLOCKING_BYCALLER); /* only the main thread reads stdin */
    setvbuf(stderr, NULL, _IOFBF, 1 << 16);

    gpm_atomic_rename_prepare(temporary, wanted);
    write_profile(&profile, temporary);
    const char *path = gpm_atomic_rename_commit(wanted, profile.names.run.is_private,
                                                profile.names.run.is_temporary);
    gpm_reply_done(basename(path));

    gpm_print_warnings(&profile.totals);
    if (!profile.names.run.quiet) {
        gpm_print_summary(&profile.totals, &profile.blame, &profile.last_seen);
        gpm_print_nccl_hangs(&profile.nccl_hangs, &profile.last_seen.places);
        fflush(stderr); /* gpm_log bypasses stdio */
    }
    if (strcmp(path, wanted) != 0)
        gpm_log("%s exists, so wrote %s", basename(wanted), path);
    else if (!profile.names.run.quiet)
        gpm_log("wrote %s", path);
    return 0;
}
