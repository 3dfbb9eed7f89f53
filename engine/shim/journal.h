/*
 * What the shim and the recorder share. Each GIL has one journal: a ring in a sealed memfd.
 *
 * The shim sends the memfd to the recorder's socket, with the password, and keeps no descriptor.
 * Its mapping keeps a shared flock() alive, so the recorder sees the lock go when the GIL is
 * destroyed, or the process exits or calls exec.
 *
 * CPython makes every call that writes here under the GIL's own mutex, so there is one writer at a
 * time. That writer is the recorded program: the recorder believes nothing that it reads.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/prctl.h>

#define SHIM_FILE "perfscript-shim.so"

/* Its value is the name of an abstract socket, the password, and the recorder's confinement(). */
#define SHIM_VARIABLE "PERFSCRIPT_SHIM"

enum {
    SHIM_SOCKET_NAME_LENGTH = 32,
    SHIM_PASSWORD_LENGTH = 32,
    SHIM_VALUE_LENGTH = SHIM_SOCKET_NAME_LENGTH + SHIM_PASSWORD_LENGTH + 1,
    NOT_CONFINED = '0',
    JOURNAL_CAPACITY = 1 << 16,
    BRIEF_HOLD_NS = 50000,
};

/* As much as a process can tell cheaply of its seccomp filters. */
static inline char confinement(void)
{
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) <= 0)
        return NOT_CONFINED;
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0 ? '2' : '1';
}

enum edge {
    EDGE_WAIT,
    EDGE_TAKE,
    EDGE_DROP,
};

struct journal_entry {
    uint64_t time;     /* CLOCK_MONOTONIC */
    uint64_t brief_ns; /* the totals as of this entry */
    uint32_t brief_holds;
    int32_t tid;
    uint32_t handover_ns; /* how long the thread stood back after its last drop */
    uint8_t edge;
    uint8_t yielded;      /* it was made to drop, and has done nothing but stand back since */
    uint8_t follows_loss; /* entries before this one did not fit */
};

/*
 * A thread that drops the GIL and takes it straight back, again and again, writes no entries for
 * holds under BRIEF_HOLD_NS. They add to two totals, and belong to the thread of the last drop.
 */
struct journal {
    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t lost;
    _Atomic uint64_t unwritten_take; /* the start of a hold that may yet be brief; or 0 */
    _Atomic uint64_t brief_ns;
    _Atomic uint32_t brief_holds;

    _Alignas(64) _Atomic uint64_t tail; /* the one member that the recorder writes */
    uint64_t cond;                      /* the address of the GIL's condition variable */
    char comm[16];

    _Alignas(64) struct journal_entry entries[JOURNAL_CAPACITY];
};
