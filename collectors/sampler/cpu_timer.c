#include "collectors/sampler/cpu_timer.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/scramble.h"
#include "src/base/timeout.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIGSETXID = 33, SA_HAS_RESTORER = 0x04000000 };

typedef void handler_function(int, siginfo_t *, void *);

/* glibc's sigaction refuses this signal, so we pass the kernel's own struct. */
struct kernel_sigaction {
    handler_function *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static void (*on_expiry)(int64_t periods, const ucontext_t *context);
static handler_function *glibc_handler;

#if defined(__x86_64__)
/* Debuggers and unwinders know a signal's frame by this name and by these very instructions. */
GPM_HIDDEN_IN_PLUGIN void return_from_signal(void) __asm__("__restore_rt");
__asm__(".pushsection .text\n"
        "nop\n"
        ".type __restore_rt, @function\n"
        "__restore_rt: movq $15, %rax\n"
        "syscall\n"
        ".size __restore_rt, . - __restore_rt\n"
        ".popsection");
#define RESTORER return_from_signal
#else
#define RESTORER NULL /* the kernel has its own */
#endif

static void on_signal(int number, siginfo_t *info, void *context)
{
    GPM_PRESERVE_ERRNO;
    handler_function *next = GPM_LOAD(glibc_handler);
    if (info->si_code == SI_TIMER)
        on_expiry(1 + (int64_t)info->si_overrun, context);
    else if (next)
        next(number, info, context);
}

/* The program's signals stay unblocked during a sample, or the kernel would hand them to another
 * thread. Three must wait. SIGPROF and SIGVTALRM come at the same ticks as ours, so the program's
 * own profiler would see only our handler. With SIGPWR, the Boehm garbage collector stops a thread
 * to scan its stack from the stack pointer on, which must not be in our stack for signals. */
void gpm_cpu_timer_keep_signal(void)
{
    GPM_PRESERVE_ERRNO;
    struct kernel_sigaction action;
    if (!GPM_LOAD(on_expiry) ||
        syscall(SYS_rt_sigaction, SIGSETXID, NULL, &action, sizeof action.mask) != 0 ||
        action.handler == on_signal)
        return;
    if (action.flags & SA_SIGINFO && !GPM_LOAD(glibc_handler))
        GPM_STORE(glibc_handler, action.handler);
    action = (struct kernel_sigaction){.handler = on_signal,
                                       .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER,
                                       .restorer = RESTORER,
                                       .mask = 1U << (SIGPROF - 1) | 1U << (SIGVTALRM - 1) |
                                               1U << (SIGPWR - 1)};
    action.flags |= action.restorer ? SA_HAS_RESTORER : 0;
    syscall(SYS_rt_sigaction, SIGSETXID, &action, NULL, sizeof action.mask);
}

void gpm_cpu_timer_take_signal(void (*expired)(int64_t periods, const ucontext_t *context))
{
    GPM_STORE(on_expiry, expired);
    gpm_cpu_timer_keep_signal();
}

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / GPM_SECOND, .tv_nsec = ns % GPM_SECOND};
}

int gpm_cpu_timer_start(pid_t thread, int64_t period_ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGSETXID};
    event._sigev_un._tid = thread;
    int timer;
    if (syscall(SYS_timer_create, gpm_cpu_clock_of(thread), &event, &timer) != 0)
        return -1;
    const uint64_t random = gpm_clock_ns() * GPM_SCRAMBLE >> 24;
    const struct itimerspec times = {.it_interval = to_timespec(period_ns),
                                     .it_value =
                                         to_timespec(1 + (int64_t)(random % (uint64_t)period_ns))};
    syscall(SYS_timer_settime, timer, 0, &times, NULL);
    return timer;
}

void gpm_cpu_timer_delete(int timer)
{
    if (timer >= 0)
        syscall(SYS_timer_delete, timer);
}
