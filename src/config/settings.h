/* The GPROF_MPI_* settings. One table yields the variables, the flags of gprof-mpi-run, its help
 * and the manual's page. They are read once, before any other thread needs them. */
#ifndef GPM_CONFIG_SETTINGS_H
#define GPM_CONFIG_SETTINGS_H

#include "src/config/setting_parsers.h"

#include <stddef.h>

#define GPM_SETTING_PREFIX "GPROF_MPI_"

/* S(variable without the prefix, field, type, default, help) */
/* clang-format off */
#define GPM_SETTINGS(S) \
    S(ENABLE, enable, flag, true, \
      "On by default. With 0 the library does nothing at all, whether it is preloaded, linked " \
      "or named as a Kokkos, NVTX or CUDA tool.") \
    S(OUTPUT, output, path, "", \
      "The profile, or a folder for it. An existing file is never overwritten. " \
      "%j becomes the batch job's id, %s the step, %J both, %x the job's name, %A and %a an " \
      "array's id and index, %N the host, %u the user, %p the pid and %% a percent sign. " \
      "Default: PROGRAM.DATE-TIME.PID.hdf in the starting directory.") \
    S(JOURNAL_DIR, journal_dir, path, "", \
      "Where the journals live while the job runs. Default: /dev/shm/gprof_mpi-UID.") \
    S(MERGE, merge, flag, true, \
      "Merge the ranks' journals in MPI_Finalize. On by default. A rank that has it off keeps " \
      "its journal, for gprof-mpi-recover.") \
    S(BACKUP_INTERVAL, backup_interval, duration, GPM_FOREVER, \
      "How often each host's journals are copied beside the profile, such as 90s or 1h; 0 for " \
      "never. Default: 10min under a batch scheduler, else never.") \
    S(QUIET, quiet, flag, false, \
      "Print no summary. Warnings are still printed.") \
    S(SAMPLE_RATE, sample_rate, count, 80, \
      "Stack samples for each second that a thread runs, up to the kernel's tick rate; 0 for " \
      "none. Default: 80, except on old kernels and under a debugger.") \
    S(GPU, gpu, flag, true, \
      "Trace the GPU through CUPTI. On by default; it gives way to the program's own profiler.") \
    S(BUDGET, budget, percent, 1, \
      "The share of the run that profiling may cost. Past it, a random sample of GPU work and of " \
      "MPI polls is timed, and their totals are estimates; counts and bytes stay exact. " \
      "Default: 1%. 0 times everything.") \
    S(COUNTERS, counters, metrics, "", \
      "Read hardware counters in a few launches of each GPU kernel, which are then not timed: 1 " \
      "for the default metrics, or a list such as default,sm__inst_executed.sum.") \
    S(PC_SAMPLING, pc_sampling, flag, false, \
      "Sample source lines and stall reasons in a few launches of each GPU kernel, which are " \
      "then not timed.") \
    S(GPU_HEALTH, gpu_health, flag, true, \
      "Read the clocks, power and temperature of each GPU in use, once a second. On by default.") \
    S(STEP, step, name, "", \
      "The name of the region that is one time step, for reports by step. Default: " \
      "what plainly is the step, if anything.") \
    S(UVM_FAULTS, uvm_faults, flag, false, \
      "Also record unified-memory faults, thrashing and throttling. This sharpens the " \
      "attribution of transfers, and slows programs that fault a lot.") \
    S(BARRIER, barrier, flag, false, \
      "Add a barrier before each blocking collective, so that waiting is measured and not " \
      "only estimated. Every rank must set it.") \
    S(CUDA_PROFILER_API, cuda_profiler_api, flag, false, \
      "Measure only between cudaProfilerStart and cudaProfilerStop.") \
    S(TIMELINE, timeline, flag, false, \
      "Also record each event with its times.") \
    S(TIMELINE_BUDGET, timeline_budget, size, 64 << 20, \
      "The most that each rank's timeline may take, such as 128M or 500kB. " \
      "Default: 64 MiB. At most 512 MiB.") \
    S(TIMELINE_RANKS, timeline_ranks, ranks, "all", \
      "The ranks that record a timeline, such as 0,4-7. Default: all.") \
    S(TIMELINE_START, timeline_start, duration, 0, \
      "When the timeline starts, from the rank's start, such as 90, 1.5s, 200ms, 2min or 1h. " \
      "Default: at once.") \
    S(TIMELINE_END, timeline_end, duration, GPM_FOREVER, \
      "When the timeline ends, from the rank's start. Default: with the run.") \
    S(TIMELINE_KEEP_LAST, timeline_keep_last, flag, false, \
      "Past the budget, keep the last events in place of the first.") \
    S(NVTX, nvtx, flag, true, \
      "Record the application's NVTX ranges and payloads. On by default.") \
    S(NVTX_TOOL, nvtx_tool, path, "", \
      "Another NVTX tool, which gets every call too. Set for you where NVTX_INJECTION64_PATH " \
      "names one, as it does under Nsight.") \
    S(NCCL_PLUGIN, nccl_plugin, name, "", \
      "Another profiler plug-in for NCCL, which gets its events too. Set for you where " \
      "NCCL_PROFILER_PLUGIN names one.") \
    S(NVTX_OUT, nvtx_out, flag, false, \
      "Emit Kokkos kernels, regions and MPI calls as NVTX ranges, for Nsight.") \
    S(NVTX_FOCUS, nvtx_focus, flag, false, \
      "As --nvtx-out, and start and stop the CUDA profiler around each Kokkos kernel that " \
      "passes the filter and the sampler. Adds fences.") \
    S(KERNEL_FILTER, kernel_filter, path, "", \
      "A file of regular expressions, one a line. Only Kokkos kernels whose whole label matches " \
      "one are timed; all are counted. Also read from KOKKOSP_KERNEL_FILTER.") \
    S(SAMPLER_SKIP, sampler_skip, count, 0, \
      "After each timed launch of a Kokkos kernel, only count this many with its label. " \
      "Also read from KOKKOS_TOOLS_SAMPLER_SKIP.") \
    S(SAMPLER_PROB, sampler_prob, percent, 100, \
      "Time this percentage of Kokkos kernel launches, picked at random. Wins over " \
      "--sampler-skip. Also read from KOKKOS_TOOLS_SAMPLER_PROB.") \
    S(SAMPLER_SEED, sampler_seed, count, 0, \
      "The seed for --sampler-prob. Also read from KOKKOS_TOOLS_RANDOM_SEED.") \
    S(FENCES, fences, flag, false, \
      "Fence around Kokkos kernels and regions, so that their host times cover the device's " \
      "work. Also read from KOKKOS_TOOLS_GLOBALFENCES.") \
    S(KERNEL_LOG, kernel_log, flag, false, \
      "Print each Kokkos event on stderr as it happens. Adds fences, so that a rank's last " \
      "line names the kernel that crashed.")
/* clang-format on */

struct gpm_settings {
#define GPM_SETTING_FIELD(name, field, type, ...) gpm_setting_##type field;
    GPM_SETTINGS(GPM_SETTING_FIELD)
};

#define GPM_SETTING_CONSTANT(name, ...) GPM_SETTING_##name,
enum { GPM_SETTINGS(GPM_SETTING_CONSTANT) GPM_SETTING_COUNT };

struct gpm_setting {
    const char *variable, *help;
    const struct gpm_setting_type *type;
    size_t offset;
};

extern const struct gpm_setting gpm_setting_table[GPM_SETTING_COUNT];
extern struct gpm_settings gpm_settings;

/* The value, in a form that does not depend on how it was typed. */
void gpm_setting_format(const struct gpm_setting *setting, char text[GPM_SETTING_BYTES]);
/* A hash of the value, for ranks to compare; 0 for settings that may differ between ranks. */
uint64_t gpm_setting_fingerprint(size_t setting);

/* A `warn` for a caller that reads settings before there is anywhere to record a warning. */
void gpm_ignore_warning(const char *format, ...);
/* Reads the environment, and tells `warn` of each variable that it has to ignore. */
void gpm_settings_read(void (*warn)(const char *format, ...));
/* The same for one setting. */
void gpm_setting_read(size_t index, void (*warn)(const char *format, ...));
/* Warns of settings that do not fit a job of this size. */
void gpm_settings_check_ranks(int ranks, void (*warn)(const char *format, ...));

#endif
