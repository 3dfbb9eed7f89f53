#include "shim/edges.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PROMPT_NS = 100000,           /* bytecode answers a request to yield within this */
    YIELDING_CPU_NS = 250000,     /* more than it takes to drop the GIL and ask for it again */
    LONGEST_STUMBLE_NS = 50000000 /* see has_only_stood_back() */
};

struct effort {
    uint64_t cpu_ns;
    long sleeps;
};

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    int32_t tid;
    bool is_waiting;

    /* Of the last drop, if it answered a request. */
    uint64_t dropped_at, stood_back_until;
    bool was_prompt;
    struct effort effort;
} self;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static int32_t own_tid(void)
{
    return self.tid ?: (self.tid = syscall(SYS_gettid));
}

static struct effort effort_so_far(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return (struct effort){read_clock(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw};
}

/*
 * A drop looks the same whether it was forced, or C code went on to block or to compute. A thread
 * that was forced has since neither computed nor slept, unless it stumbled over the GIL's mutex.
 */
static bool has_only_stood_back(uint64_t now)
{
    struct effort effort = effort_so_far();

    if (effort.cpu_ns - self.effort.cpu_ns > YIELDING_CPU_NS)
        return false;
    return effort.sleeps == self.effort.sleeps ||
           (self.was_prompt && now - self.stood_back_until < LONGEST_STUMBLE_NS);
}

static bool append(struct shim_gil *gil, struct journal_entry entry)
{
    struct journal *journal = gil->journal;
    uint64_t head = atomic_load_explicit(&journal->head, memory_order_relaxed);

    if (head - atomic_load_explicit(&journal->tail, memory_order_acquire) >= JOURNAL_CAPACITY) {
        journal->lost++;
        gil->has_lost = true;
        return false;
    }
    entry.brief_ns = atomic_load_explicit(&journal->brief_ns, memory_order_relaxed);
    entry.brief_holds = atomic_load_explicit(&journal->brief_holds, memory_order_relaxed);
    entry.follows_loss = gil->has_lost;
    gil->has_lost = false;
    journal->entries[head % JOURNAL_CAPACITY] = entry;
    atomic_store_explicit(&journal->head, head + 1, memory_order_release);
    return true;
}

/* The first edge after a drop tells what became of the hand-over. */
static void append_request(struct shim_gil *gil, enum edge edge, uint64_t now)
{
    struct journal_entry entry = {.time = now, .tid = own_tid(), .edge = edge};

    if (self.dropped_at) {
        entry.yielded = has_only_stood_back(now);

        uint64_t handover = (entry.yielded ? now : self.stood_back_until) - self.dropped_at;

        entry.handover_ns = handover < UINT32_MAX ? handover : UINT32_MAX;
        self.dropped_at = 0;
    }
    append(gil, entry);
}

static uint64_t unwritten_take(const struct shim_gil *gil)
{
    return atomic_load_explicit(&gil->journal->unwritten_take, memory_order_relaxed);
}

static void set_unwritten_take(struct shim_gil *gil, uint64_t time)
{
    atomic_store_explicit(&gil->journal->unwritten_take, time, memory_order_release);
}

static void write_take(struct shim_gil *gil)
{
    uint64_t time = unwritten_take(gil);

    if (!time)
        return;
    append(gil, (struct journal_entry){.time = time, .tid = gil->holder, .edge = EDGE_TAKE});
    set_unwritten_take(gil, 0);
}

static void add_brief_hold(struct shim_gil *gil, uint64_t ns)
{
    struct journal *journal = gil->journal;

    /* With one writer, a load and a store do, and cost less than a locked addition. */
    set_unwritten_take(gil, 0);
    atomic_store_explicit(&journal->brief_ns, journal->brief_ns + ns, memory_order_release);
    atomic_store_explicit(&journal->brief_holds, journal->brief_holds + 1, memory_order_release);
}

void note_wait(struct shim_gil *gil)
{
    if (self.is_waiting)
        return;
    self.is_waiting = true;
    write_take(gil);
    append_request(gil, EDGE_WAIT, read_clock(CLOCK_MONOTONIC));
}

void note_timeout(struct shim_gil *gil, uint64_t switches_before)
{
    if (gil->holder && gil->switches == switches_before && !gil->requested_at)
        gil->requested_at = read_clock(CLOCK_MONOTONIC);
}

void note_take(struct shim_gil *gil)
{
    uint64_t now = read_clock(CLOCK_MONOTONIC);
    bool is_retake = gil->last_holder == own_tid();

    gil->switches += !is_retake;
    gil->holder = gil->last_holder = self.tid;
    if (is_retake && gil->may_sum && !self.is_waiting && !self.dropped_at)
        set_unwritten_take(gil, now);
    else
        append_request(gil, EDGE_TAKE, now);
    self.is_waiting = false;
}

void note_drop(struct shim_gil *gil)
{
    uint64_t now = read_clock(CLOCK_MONOTONIC), taken_at = unwritten_take(gil);

    if (taken_at && now - taken_at < BRIEF_HOLD_NS && !gil->requested_at) {
        add_brief_hold(gil, now - taken_at);
    } else {
        write_take(gil);
        gil->may_sum =
            append(gil, (struct journal_entry){.time = now, .tid = own_tid(), .edge = EDGE_DROP});
    }
    if (gil->requested_at) {
        self.dropped_at = self.stood_back_until = now;
        self.was_prompt = now - gil->requested_at < PROMPT_NS;
        self.effort = effort_so_far();
    }
    gil->holder = 0;
    gil->requested_at = 0;
}

void note_handover(void)
{
    if (!self.dropped_at)
        return;
    self.stood_back_until = read_clock(CLOCK_MONOTONIC);
    self.effort = effort_so_far();
}

void forget_thread(void)
{
    self = (__typeof__(self)){0};
}
