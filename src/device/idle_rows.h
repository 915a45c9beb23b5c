/* Keeps the rows of /gpu_idle. A charge is provisional until it is known whether it was part of
 * starting up. The caller holds tracing.c's records lock. What finds no memory is left out. */
#ifndef GPM_DEVICE_IDLE_ROWS_H
#define GPM_DEVICE_IDLE_ROWS_H

#include "src/format/journal_layout.h"

void gpm_idle_charge(enum gpm_delay cause, gpm_ref node, uint64_t ticks, bool is_estimate);

/* Charges a time in which the thread with that root ran the program's code, before it launched
 * `node`. Stack samples of that time will say what it did. Such times must come in order. */
void gpm_idle_charge_host(gpm_ref root, gpm_ref node, struct gpm_tick_window time,
                          bool is_estimate);

/* Makes the provisional charges final: as they are, or all as start-up. */
void gpm_idle_commit(bool as_startup);

/* Adds the stack samples to the rows, up to a moment before which all charges are final. */
void gpm_idle_join_samples(uint64_t before_ticks);

#endif
