#include "src/base/isolation.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/base/io_counts.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

/* MPI, the dynamic linker and the program's signal handlers run on this stack too. */
enum { GUARD_BYTES = 64 << 10, STACK_BYTES = 1 << 20 };

struct mapping {
    char guard[GUARD_BYTES], stack[STACK_BYTES];
    ucontext_t caller, callee;
};

static int64_t total_ns;
static unsigned calls_under_way;

/* Not swapcontext, at which AddressSanitizer prints a warning. */
static void call_on(struct mapping *mapping, void (*work)(void))
{
    getcontext(&mapping->callee);
    mapping->callee.uc_stack = (stack_t){.ss_sp = mapping->stack, .ss_size = STACK_BYTES};
    mapping->callee.uc_link = &mapping->caller;
    makecontext(&mapping->callee, work, 0);
    volatile bool has_called = false;
    getcontext(&mapping->caller);
    if (!has_called) {
        has_called = true;
        setcontext(&mapping->callee);
    }
}

void gpm_call_isolated(void (*work)(void))
{
    GPM_PRESERVE_ERRNO;
    GPM_PRESERVE_FLOAT_ENV;
    const uint64_t start_ns = gpm_clock_ns();
    const bool is_outermost = GPM_ADD(calls_under_way, 1) == 1;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* glibc's C locale is a constant, which needs neither memory nor freelocale. */
    locale_t locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    struct gpm_own_io *own_io = gpm_own_io_begin(false);
    struct mapping *mapping = mmap(NULL, sizeof *mapping, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) {
        work();
    } else {
        mprotect(mapping->guard, GUARD_BYTES, PROT_NONE);
        call_on(mapping, work);
        munmap(mapping, sizeof *mapping);
    }
    gpm_own_io_end(own_io);
    uselocale(locale);
    if (is_outermost)
        GPM_ADD(total_ns, (int64_t)(gpm_clock_ns() - start_ns));
    __atomic_sub_fetch(&calls_under_way, 1, __ATOMIC_RELAXED);
    pthread_setcancelstate(cancel_state, NULL);
}

int64_t gpm_isolated_ns(void)
{
    return GPM_LOAD(total_ns);
}
