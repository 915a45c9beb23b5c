/* What the benchmark's programs share. Each takes a case and a number of events, and prints one
 * line that starts with "measured". */
#ifndef MEASURE_H
#define MEASURE_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The number of events is a multiple of a batch. */
enum { BATCH = 10000 };

static long warm_up = 1000; /* events before the timed ones */

static long long started_ns, timed_ns, finishing_ns, fastest_batch_ns = LLONG_MAX;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A preloaded Caliper records nothing until this is called. */
static void start_caliper(void)
{
    void (*start)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "cali_init");
    if (start)
        start();
}

/* Callgrind counts the instructions inside the function of this name. */
__attribute__((noipa)) static void timed_events(void (*play)(long), long events)
{
    for (long done = 0; done < events; done += BATCH) {
        long long start = now_ns();
        play(BATCH);
        long long ns = now_ns() - start;
        timed_ns += ns;
        fastest_batch_ns = ns < fastest_batch_ns ? ns : fastest_batch_ns;
    }
}

static void measure(void (*play)(long), long events)
{
    started_ns = now_ns();
    play(warm_up);
    timed_events(play, events);
    finishing_ns = now_ns();
}

/* After the tool has finished, so that the peak covers that too. */
static void report(long events)
{
    char line[256];
    long peak_kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak_kib); /* NOLINT(cert-err34-c) */
    fclose(status);
    printf("\nmeasured %lld %lld %ld %lld %lld %ld\n", timed_ns, fastest_batch_ns, events + warm_up,
           started_ns, finishing_ns, peak_kib);
}

#endif
