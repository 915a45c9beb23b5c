#include "src/config/scheduler.h"

#include "src/config/environment.h"

#include <string.h>

/* Under Flux, a batch job is an instance of Flux, and its steps are jobs of that instance. */
static struct gpm_batch_job flux_job(void)
{
    const char *own = gpm_getenv_nonempty("FLUX_JOB_ID"),
               *batch = gpm_getenv_nonempty("FLUX_ENCLOSING_ID");
    return (struct gpm_batch_job){
        .scheduler = "flux", .id = gpm_or_default(batch, own), .step = batch ? own : NULL};
}

static struct gpm_batch_job slurm_job(void)
{
    return (struct gpm_batch_job){.scheduler = "slurm",
                                  .id = gpm_getenv_nonempty("SLURM_JOB_ID"),
                                  .step = gpm_getenv_nonempty("SLURM_STEP_ID"),
                                  .name = gpm_getenv_nonempty("SLURM_JOB_NAME"),
                                  .array_id = gpm_getenv_nonempty("SLURM_ARRAY_JOB_ID"),
                                  .array_index = gpm_getenv_nonempty("SLURM_ARRAY_TASK_ID")};
}

/* PBS has no steps of its own, but HPE's launcher has. PBS_ARRAYID is Torque's. */
static struct gpm_batch_job pbs_job(void)
{
    return (struct gpm_batch_job){.scheduler = "pbs",
                                  .id = gpm_getenv_nonempty("PBS_JOBID"),
                                  .step = gpm_getenv_nonempty("PALS_APID"),
                                  .name = gpm_getenv_nonempty("PBS_JOBNAME"),
                                  .array_id = gpm_getenv_nonempty("PBS_ARRAY_ID"),
                                  .array_index =
                                      gpm_or_default(gpm_getenv_nonempty("PBS_ARRAY_INDEX"),
                                                     gpm_getenv_nonempty("PBS_ARRAYID"))};
}

static struct gpm_batch_job lsf_job(void)
{
    const char *index = gpm_getenv_nonempty("LSB_JOBINDEX");
    return (struct gpm_batch_job){.scheduler = "lsf",
                                  .id = gpm_getenv_nonempty("LSB_JOBID"),
                                  .name = gpm_getenv_nonempty("LSB_JOBNAME"),
                                  .array_index = index && strcmp(index, "0") != 0 ? index : NULL};
}

/* Other software sets JOB_ID and JOB_NAME too, so only PE_HOSTFILE shows that they are Grid
 * Engine's. */
static struct gpm_batch_job grid_engine_job(void)
{
    return (struct gpm_batch_job){
        .scheduler = "gridengine",
        .id = gpm_getenv_nonempty("PE_HOSTFILE") ? gpm_getenv_nonempty("JOB_ID") : NULL,
        .name = gpm_getenv_nonempty("JOB_NAME")};
}

/* Flux is often run inside another scheduler's job, and some sites have Slurm set PBS's variables
 * too. */
struct gpm_batch_job gpm_batch_job(void)
{
    const struct gpm_batch_job jobs[] = {flux_job(), slurm_job(), pbs_job(), lsf_job(),
                                         grid_engine_job()};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (jobs[i].id)
            return jobs[i];
    return (struct gpm_batch_job){0};
}

const char *gpm_user_name(void)
{
    const char *user = gpm_getenv_nonempty("USER");
    return user ? user : gpm_getenv_nonempty("LOGNAME");
}
