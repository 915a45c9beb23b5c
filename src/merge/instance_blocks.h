/* A rank's instances of collectives, on their way to the writer, which matches them as they stream
 * by. Past the rank's share of GPM_MAX_JOB_INSTANCES, the threshold is raised as the recorder would
 * raise it, so that all ranks still send nearly the same ones. No state. */
#ifndef GPM_MERGE_INSTANCE_BLOCKS_H
#define GPM_MERGE_INSTANCE_BLOCKS_H

#include "src/format/writer_protocol.h"
#include "src/merge/journal_reader.h"

struct gpm_sample_sender {
    /* Sends the stack of the sample with that number, and fills in `sent`. False if there is none.
     */
    bool (*send)(void *context, uint32_t number, struct gpm_sent_sample *sent);
    void *context;
};

void gpm_write_instances(const struct gpm_journal_reader *reader,
                         const struct gpm_dictionary *dictionary, uint32_t ranks,
                         struct gpm_sample_sender samples, struct gpm_byte_sink *sink);

#endif
