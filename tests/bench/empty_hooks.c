/* The least that a tool can do and still see each Kokkos event and each GPU launch. */
#include "collectors/kokkos/abi.h"

#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

int InitializeInjection(void);

#define EMPTY_HOOKS(what)                                                                          \
    void kokkosp_begin_##what(const char *label, uint32_t device, uint64_t *event)                 \
    {                                                                                              \
        (void)label, (void)device, *event = 0;                                                     \
    }                                                                                              \
    void kokkosp_end_##what(uint64_t event)                                                        \
    {                                                                                              \
        (void)event;                                                                               \
    }

EMPTY_HOOKS(parallel_for)
EMPTY_HOOKS(parallel_reduce)
EMPTY_HOOKS(parallel_scan)
EMPTY_HOOKS(fence)

void kokkosp_begin_deep_copy(struct gpm_kokkos_space to_space, const char *to_label, const void *to,
                             struct gpm_kokkos_space from_space, const char *from_label,
                             const void *from, uint64_t bytes)
{
    (void)to_space, (void)to_label, (void)to, (void)from_space, (void)from_label, (void)from;
    (void)bytes;
}

void kokkosp_end_deep_copy(void)
{
}

void kokkosp_request_tool_settings(uint32_t count, struct gpm_kokkos_settings *settings)
{
    if (count)
        settings->wants_fences = false;
}

static long callbacks;

static void count(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)unused, (void)domain, (void)id, (void)call;
    callbacks++;
}

static void report(void)
{
    if (callbacks)
        fprintf(stderr, "callbacks %ld\n", callbacks);
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    cuptiSubscribe(&subscriber, count, NULL);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    atexit(report);
    return 1;
}
