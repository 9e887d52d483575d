/* Starts a job's process and, unlike posix_spawn, does not wait for its exec. See spawn_calls.py.
 *
 * The child shares the keeper's memory until that exec, while the keeper runs on. So it has a stack and strings of
 * its own, and makes its system calls itself: the C library's would write the keeper's errno.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { REPORTS = 3, NOT_STARTED = 127 }; /* As in launcher.py. */
enum { MOST_UNDER_WAY = 16 };
enum { CLOSE_RANGE = 436 }; /* Since Linux 5.9. Older headers have no name for it. */

static struct child {
    _Alignas(16) char stack[8192];
    int is_under_way; /* The kernel clears this at the exec or the exit. */
    char **arguments, **environment;
    int output, request, reports, keeps_reports;
    long limit_mark, slack_mark;
} children[MOST_UNDER_WAY];

/* Returns the result, or the error as a negative number. */
static long call(long number, long a, long b, long c, long d) {
#if defined(__aarch64__) && defined(__LP64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#elif defined(__x86_64__) && defined(__LP64__)
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
    return number;
#else
#error "On other processors the keeper uses posix_spawn."
#endif
}

static char *digits_before(char *end, long number) {
    do *--end = '0' + number % 10;
    while (number /= 10);
    return end;
}

static int become_job(void *given) {
    static const long zeros[4]; /* To the kernel, both the default action and the empty set of signals. */
    struct child *child = given;
    long limit[] = {child->limit_mark, -1}, result;
    if (child->limit_mark) call(SYS_prlimit64, 0, RLIMIT_LOCKS, (long)limit, 0);
    call(SYS_prctl, PR_SET_TIMERSLACK, child->slack_mark, 0, 0);
    for (int number = 1; number <= 64; number++) call(SYS_rt_sigaction, number, (long)zeros, 0, 8);
    if ((result = call(SYS_setsid, 0, 0, 0, 0)) >= 0 && (result = call(SYS_dup3, child->output, 1, 0, 0)) >= 0 &&
        (result = call(SYS_dup3, child->output, 2, 0, 0)) >= 0 &&
        (child->request < 0 || (result = call(SYS_dup3, child->request, 0, 0, 0)) >= 0) &&
        (result = call(SYS_dup3, child->reports, REPORTS, child->keeps_reports ? 0 : O_CLOEXEC, 0)) >= 0) {
        child->reports = REPORTS;
        call(CLOSE_RANGE, REPORTS + 1, ~0u, 0, 0); /* So that an exec that hangs does not hold the keeper's lock. */
        call(SYS_rt_sigprocmask, SIG_SETMASK, (long)zeros, 0, 8);
        result = call(SYS_execve, (long)child->arguments[0], (long)child->arguments, (long)child->environment, 0);
    }
    char report[32] = "", *end = report + sizeof report, *start = digits_before(end - 1, -result);
    *--start = ' ';
    start = digits_before(start, call(SYS_getpid, 0, 0, 0, 0));
    call(SYS_write, child->reports, (long)start, end - start, 0);
    return NOT_STARTED;
}

/* `strings` has the arguments and then the variables, each ended by a NUL. Returns the pid, or a negative error. */
int quick_spawn(const char *strings, long bytes, long arguments, long variables, int output, int request, int reports,
                int keeps_reports, long limit_mark, long slack_mark) {
    static unsigned spawned;
    struct child *child = &children[spawned++ % MOST_UNDER_WAY];
    while (__atomic_load_n(&child->is_under_way, __ATOMIC_ACQUIRE))
        call(SYS_futex, (long)&child->is_under_way, FUTEX_WAIT, 1, 0);

    long count = arguments + 1 + variables + 1;
    free(child->arguments);
    char **list = child->arguments = malloc(count * sizeof *list + bytes);
    if (!list) return -ENOMEM;
    char *next = memcpy(list + count, strings, bytes);
    for (long i = 0; i < count; i++) {
        list[i] = i == arguments || i == count - 1 ? NULL : next;
        if (list[i]) next += strlen(next) + 1;
    }
    child->environment = list + arguments + 1;
    child->output = output, child->request = request, child->reports = reports, child->keeps_reports = keeps_reports;
    child->limit_mark = limit_mark, child->slack_mark = slack_mark;

    long all = -1, before; /* The keeper's signal handlers must never run in the child. */
    call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&before, 8);
    child->is_under_way = 1;
    int pid = clone(become_job, child->stack + sizeof child->stack, CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD, child,
                    NULL, NULL, &child->is_under_way);
    if (pid < 0) pid = -errno, child->is_under_way = 0;
    call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, 8);
    return pid;
}
