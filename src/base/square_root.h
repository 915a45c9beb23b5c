/* By Newton's method, since the C library's sqrt would bring libm into the application. */
#ifndef GPM_BASE_SQUARE_ROOT_H
#define GPM_BASE_SQUARE_ROOT_H

#include "src/base/compiler.h"

/* 0 for what is not a positive number below 2^124. */
static inline double gpm_square_root(double square)
{
    if (!(square > 0 && square < 0x1p124))
        return 0;
    double root = GPM_MAX(square, 1), next;
    while ((next = (root + square / root) / 2) < root)
        root = next;
    return root;
}

#endif
