/*
 * The library that is preloaded into a recorded command. CPython's GIL is a flag with two condition
 * variables, and every copy of the interpreter's code for it, inlined or not, calls libc:
 *
 *   pthread_cond_timedwait(cond)       a wait starts, or goes on
 *   pthread_cond_signal(switch_cond)   the GIL is taken
 *   pthread_cond_signal(cond)          it is dropped
 *   pthread_cond_wait(switch_cond)     the thread stands back until another has it
 *
 * Calls on any other variable pass straight through. One binary serves glibc and musl, so it names
 * no symbol version and uses nothing that only one of them has.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "shim/channel.h"
#include "shim/edges.h"
#include "shim/recognition.h"

#define EXPORTED __attribute__((visibility("default")))

enum {
    MAX_GILS = 256 /* at one time in a process; the recorder samples any more */
};

struct slot {
    _Atomic(const void *) cond, switch_cond; /* NULL in a free slot */
    atomic_flag is_claimed;
    struct shim_gil gil;
};

/* A child finds this zeroed, however it was forked. If it goes on as Python, it makes a new GIL. */
static struct followed {
    atomic_uint slots_used;
    bool is_wiped_on_fork;
    struct slot slots[MAX_GILS];
} * _Atomic followed;

static struct {
    __typeof__(pthread_cond_init) *init;
    __typeof__(pthread_cond_destroy) *destroy;
    __typeof__(pthread_cond_signal) *signal;
    __typeof__(pthread_cond_wait) *wait;
    __typeof__(pthread_cond_timedwait) *timedwait;
} libc;

#pragma weak dlvsym

/* glibc for x86-64 still has the condition variables of 2002, and dlsym() may find those. */
static void *next_definition(const char *name)
{
#ifdef __x86_64__
    void *current = dlvsym ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;

    if (current)
        return current;
#endif
    return dlsym(RTLD_NEXT, name);
}

static void find_libc(void)
{
    libc.init = next_definition("pthread_cond_init");
    libc.destroy = next_definition("pthread_cond_destroy");
    libc.signal = next_definition("pthread_cond_signal");
    libc.wait = next_definition("pthread_cond_wait");
    libc.timedwait = next_definition("pthread_cond_timedwait");
}

/* Another library's constructor may call before ours has run. */
#define LIBC(call) (libc.call ? libc.call : (find_libc(), libc.call))

__attribute__((constructor)) static void start(void)
{
    find_libc();
    channel_configure();
}

static struct slot *slot_of(const void *variable)
{
    struct followed *all = followed;

    for (unsigned i = 0, used = all ? all->slots_used : 0; i < used; i++)
        if (all->slots[i].cond == variable || all->slots[i].switch_cond == variable)
            return &all->slots[i];
    return NULL;
}

/* The main GIL is made first, and by a process's only Python thread. */
static void prepare_to_follow(void)
{
    struct followed *all =
        followed
            ?: mmap(NULL, sizeof(*all), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (all == MAP_FAILED)
        return;
    all->is_wiped_on_fork = !madvise(all, sizeof(*all), MADV_WIPEONFORK);
    followed = all;
    forget_thread();
}

static void follow(struct followed *all, const void *cond, const void *switch_cond)
{
    unsigned index = 0;

    while (atomic_flag_test_and_set(&all->slots[index].is_claimed))
        if (++index == MAX_GILS)
            return;

    struct slot *slot = &all->slots[index];
    struct journal *journal = channel_open_journal(slot->gil.journal, cond);

    for (unsigned used = all->slots_used; used <= index;)
        atomic_compare_exchange_weak(&all->slots_used, &used, index + 1);
    if (!journal) {
        atomic_flag_clear(&slot->is_claimed);
        return;
    }
    if (all->is_wiped_on_fork) /* else a child must find the journal that it knows of */
        madvise(journal, sizeof(*journal), MADV_DONTFORK);
    slot->gil = (struct shim_gil){.journal = journal};
    slot->switch_cond = switch_cond;
    slot->cond = cond;
}

static void stop_following(const void *variable)
{
    struct slot *slot = slot_of(variable);

    if (!slot)
        return;
    slot->cond = slot->switch_cond = NULL;
    channel_retire_journal(slot->gil.journal);
    atomic_flag_clear(&slot->is_claimed);
}

EXPORTED int pthread_cond_init(pthread_cond_t *variable, const pthread_condattr_t *attributes)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) const void *previous;
    int saved_errno = errno;
    enum role role = recognize(previous, variable, __builtin_return_address(0));
    bool is_wanted = role != ROLE_NONE && channel_may_be_used();

    stop_following(variable);
    if (is_wanted && role == ROLE_MAIN_GIL)
        prepare_to_follow();
    if (is_wanted && followed)
        follow(followed, previous, variable);
    previous = variable;
    errno = saved_errno;
    return LIBC(init)(variable, attributes);
}

EXPORTED int pthread_cond_destroy(pthread_cond_t *variable)
{
    stop_following(variable);
    return LIBC(destroy)(variable);
}

EXPORTED int pthread_cond_signal(pthread_cond_t *variable)
{
    struct slot *slot = slot_of(variable);

    if (slot && slot->cond == variable)
        note_drop(&slot->gil);
    else if (slot)
        note_take(&slot->gil);
    return LIBC(signal)(variable);
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *variable, pthread_mutex_t *mutex,
                                    const struct timespec *deadline)
{
    struct slot *slot = slot_of(variable);

    if (!slot)
        return LIBC(timedwait)(variable, mutex, deadline);
    note_wait(&slot->gil);

    uint64_t switches = slot->gil.switches;
    int result = LIBC(timedwait)(variable, mutex, deadline);

    if (result == ETIMEDOUT)
        note_timeout(&slot->gil, switches);
    return result;
}

EXPORTED int pthread_cond_wait(pthread_cond_t *variable, pthread_mutex_t *mutex)
{
    if (!slot_of(variable))
        return LIBC(wait)(variable, mutex);

    int result = LIBC(wait)(variable, mutex);

    note_handover();
    return result;
}

/* A program that was built with AddressSanitizer would refuse to start after a preloaded library.
 */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
