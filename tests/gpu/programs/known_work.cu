// Kernels whose bytes and operations are known. It prints those, and a sum of what they computed.
#include "examples/check_cuda.h"

#include <cstdio>
#include <mpi.h>

static const int ELEMENTS = 1 << 27, BLOCK = 256, FMA_BLOCKS = 4096, FMAS = 4096, LAUNCHES = 8;

extern "C" __global__ void triad(double *a, const double *b, const double *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] = b[i] + 3 * c[i];
}

// Each launch builds on the last, so a launch that ran twice would show.
extern "C" __global__ void fmas(double *b, double factor)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double value = b[i];
    for (int step = 0; step < FMAS; step++)
        value = fma(value, factor, 1.0);
    b[i] = value;
}

// Some 10 us, which is far less than the range in which it is measured.
extern "C" __global__ void short_triad(double *a, const double *b, const double *c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double *arrays[3], last;
    for (double *&array : arrays) {
        check(cudaMalloc(&array, ELEMENTS * sizeof(double)));
        check(cudaMemset(array, 0, ELEMENTS * sizeof(double)));
    }
    for (int launch = 0; launch < LAUNCHES; launch++) {
        fmas<<<FMA_BLOCKS, BLOCK>>>(arrays[1], 1.0);
        triad<<<ELEMENTS / BLOCK, BLOCK>>>(arrays[0], arrays[1], arrays[2]);
        short_triad<<<ELEMENTS / 64 / BLOCK, BLOCK>>>(arrays[0], arrays[1], arrays[2]);
    }
    check(cudaMemcpy(&last, arrays[0], sizeof last, cudaMemcpyDeviceToHost));
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%zu %lld %.0f\n", 3 * sizeof(double) * ELEMENTS, 1LL * FMA_BLOCKS * BLOCK * FMAS, last);
    MPI_Finalize();
}
