/* The batch job that this process belongs to, as its scheduler's variables tell. These read the
 * environment, so they are for the thread that starts the profiler. */
#ifndef GPM_CONFIG_SCHEDULER_H
#define GPM_CONFIG_SCHEDULER_H

/* Each is NULL where there is none. */
struct gpm_batch_job {
    const char *scheduler, *id, *step, *name, *array_id, *array_index;
};

struct gpm_batch_job gpm_batch_job(void);
/* NULL if no variable names the user. */
const char *gpm_user_name(void);

#endif
