/* Gives each instance of src/record/instances.h the main thread's samples from its period. For that
 * it keeps a bounded history of them, whose older part is ever coarser. For the sampler's thread.
 */
#ifndef GPM_SAMPLER_INSTANCE_SAMPLES_H
#define GPM_SAMPLER_INSTANCE_SAMPLES_H

#include <stdint.h>

/* `number` is the sample's entry in the journal. */
void gpm_instance_samples_add(uint64_t ticks, uint32_t number, int64_t time_ns);
/* To be called once all samples from before `ticks` have been added. */
void gpm_instance_samples_assign(uint64_t ticks);

#endif
