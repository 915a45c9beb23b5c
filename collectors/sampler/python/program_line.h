/* Finds the innermost line of a thread's Python frames that is the program's own: not that of an
 * installed package or of the standard library. */
#ifndef GPM_SAMPLER_PYTHON_PROGRAM_LINE_H
#define GPM_SAMPLER_PYTHON_PROGRAM_LINE_H

/* Offers that through src/journal/python_sites.h. gpm_python must have an interpreter. */
void gpm_python_offer_program_lines(void);

#endif
