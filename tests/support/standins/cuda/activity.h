/* Between the stand-in's activity.c and callbacks.c. Each copy of the library has its own. */
#ifndef STANDIN_ACTIVITY_H
#define STANDIN_ACTIVITY_H

#include "tests/support/standins/cuda/standin.h"

/* The driver serves the first copy that uses it, for the life of the process. */
bool is_served(void);

void activity_start_driver(void);
/* The thread's call gets records of the kinds that are on now. Returns whether kernels are. */
bool activity_begin_call(void);
void activity_shut_down(void);

#endif
