/* Preloaded, this makes each sync take SYNC_US at least, and counts it by adding a byte to the file SYNC_COUNT. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long number, int descriptor) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += atol(getenv("SYNC_US")) * 1000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    int count = open(getenv("SYNC_COUNT"), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (write(count, "", 1) != 1) abort();
    close(count);
    int result = syscall(number, descriptor);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL)) continue;
    return result;
}

int fsync(int descriptor) { return slowly(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return slowly(SYS_fdatasync, descriptor); }

/* Jobs sync nothing, and must not pay for loading this. */
__attribute__((constructor)) static void spare_jobs(int count, char **arguments) {
    while (count--)
        if (!strcmp(arguments[count], "jobnet_agent.keeper")) unsetenv("LD_PRELOAD");
}
