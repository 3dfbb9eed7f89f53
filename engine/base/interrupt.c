#include "base/interrupt.h"

#include <glib.h>
#include <signal.h>
#include <unistd.h>

enum {
    SAME_REQUEST_US = G_USEC_PER_SEC,
    MAX_TEMPORARY_FILES = 1024, /* any more would only be left behind */
};

atomic_int interrupt_signal;

static _Atomic gint64 requested_at = -SAME_REQUEST_US;
static const struct temporary_file *_Atomic temporary_files[MAX_TEMPORARY_FILES];

static void replace_entry(const struct temporary_file *old, const struct temporary_file *new)
{
    for (size_t i = 0; i < G_N_ELEMENTS(temporary_files); i++) {
        const struct temporary_file *expected = old;

        if (atomic_compare_exchange_strong(&temporary_files[i], &expected, new))
            return;
    }
}

void interrupt_will_remove(const struct temporary_file *file)
{
    replace_entry(NULL, file);
}

void interrupt_will_not_remove(const struct temporary_file *file)
{
    replace_entry(file, NULL);
}

static void die_of(int number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(temporary_files); i++) {
        const struct temporary_file *file = temporary_files[i];

        if (file)
            unlinkat(file->folder, file->name, 0);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void note(int number, siginfo_t *origin, void *context G_GNUC_UNUSED)
{
    gint64 now = g_get_monotonic_time(), before = requested_at;
    bool is_from_keyboard = number == SIGINT && origin->si_code == SI_KERNEL;

    /* The exchange fails if another thread is handling a duplicate of this signal right now. */
    if ((now - before < SAME_REQUEST_US && !is_from_keyboard) ||
        !atomic_compare_exchange_strong(&requested_at, &before, now))
        return;
    if (atomic_exchange(&interrupt_signal, number) == number)
        die_of(number);
}

void interrupt_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_RESTART | SA_SIGINFO};

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction inherited;

        /* Under nohup a hang-up stays ignored. */
        sigaction(numbers[i], NULL, &inherited);
        if (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}
