/* Preloaded into redis-server. Adds to its wall clock the seconds in the file that SHIFT_FILE names. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

static volatile long long *shift;

__attribute__((constructor)) static void map_shift(void) {
    shift = mmap(NULL, sizeof *shift, PROT_READ, MAP_SHARED, open(getenv("SHIFT_FILE"), O_RDONLY), 0);
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    *now = (struct timeval){real.tv_sec + (shift ? *shift : 0), real.tv_nsec / 1000};
    return 0;
}
