/* Fibonacci hashing: a multiplication by 2^64 over the golden ratio. */
#ifndef GPM_BASE_SCRAMBLE_H
#define GPM_BASE_SCRAMBLE_H

#include <stdint.h>

/* The high bits of a word times this depend on all of the word's bits; the low bits do not. */
#define GPM_SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)

#endif
