// Preloaded into a process, sets its wall clock CLOCK_SHIFT_MICROS ahead. With CLOCK_FLIP_SECONDS, the clock steps
// between ahead and behind that often. libfaketime also changes timers, which ScyllaDB does not survive.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static long long shift_micros, flip_seconds;

static long long setting(const char *name) {
    const char *text = getenv(name);
    return text ? atoll(text) : 0;
}

[[gnu::constructor]] static void read_settings(void) {
    shift_micros = setting("CLOCK_SHIFT_MICROS");
    flip_seconds = setting("CLOCK_FLIP_SECONDS");
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static typeof(clock_gettime) *_Atomic real;
    if (!real) {
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int failed = real(clock, time);
    if (!failed && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        int sign = flip_seconds && time->tv_sec / flip_seconds % 2 ? -1 : 1;
        long long nanos = time->tv_sec * 1'000'000'000LL + time->tv_nsec + sign * shift_micros * 1000;
        *time = (struct timespec){.tv_sec = nanos / 1'000'000'000, .tv_nsec = nanos % 1'000'000'000};
    }
    return failed;
}
