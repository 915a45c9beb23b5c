/* Kokkos's regions. */
#include "collectors/kokkos/chained_tool.h"
#include "collectors/kokkos/optional_hooks.h"
#include "src/record/call_tree.h"
#include "src/record/event_cost.h"

GPM_HOT void push(const char *label)
{
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    if (GPM_LIKELY(thread))
        gpm_push(thread, GPM_REGION, gpm_or_empty(label));
}

GPM_HOT void pop(void)
{
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    if (GPM_LIKELY(thread))
        gpm_pop(thread, GPM_REGION);
}

GPM_COLD void push_with_optional_hooks(const char *label)
{
    bool should_record = !gpm_must_only_forward();
    if (should_record) {
        gpm_kokkos_fence();
        gpm_kokkos_log("push region \"%s\"", gpm_or_empty(label));
    }
    GPM_FORWARD(push_profile_region, label);
    if (should_record)
        push(label);
}

GPM_COLD void pop_with_optional_hooks(void)
{
    bool should_record = !gpm_must_only_forward();
    if (should_record) {
        gpm_kokkos_fence();
        pop();
    }
    GPM_FORWARD(pop_profile_region, );
    if (should_record) {
        gpm_kokkos_log("pop region");
    }
}

GPM_EXPORT void kokkosp_push_profile_region(const char *label)
{
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks))
        push_with_optional_hooks(label);
    else
        push(label);
}

GPM_EXPORT void kokkosp_pop_profile_region(void)
{
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks))
        pop_with_optional_hooks();
    else
        pop();
}
