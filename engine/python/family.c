#include "python/family.h"

#include "python/proc.h"

#define MEMBER GINT_TO_POINTER(1)
#define STRANGER GINT_TO_POINTER(2)

enum {
    MAX_GENERATIONS = 64 /* of processes that are all new */
};

void family_add(struct family *family, int pid)
{
    table_put(&family->kinship, pid, MEMBER);
}

void family_clear(struct family *family)
{
    table_clear(&family->kinship, NULL);
}

static void *kinship_of(struct family *family, int pid, GArray *newcomers, unsigned generations)
{
    void *kinship = pid > 0 && generations ? table_get(&family->kinship, pid) : STRANGER;

    if (kinship)
        return kinship;
    kinship = family->has_everyone
                  ? MEMBER
                  : kinship_of(family, proc_parent(pid), newcomers, generations - 1);
    table_put(&family->kinship, pid, kinship);
    if (kinship == MEMBER)
        g_array_append_val(newcomers, pid);
    return kinship;
}

GArray *family_search(struct family *family)
{
    GArray *newcomers = g_array_new(false, false, sizeof(int));
    uint64_t latest_pid = proc_latest_pid();

    if (!family->has_descendants || (latest_pid && latest_pid == family->latest_pid))
        return newcomers;
    family->latest_pid = latest_pid;

    g_autoptr(GArray) pids = proc_list("/proc");
    struct table living = {0};

    for (size_t i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);

        table_put(&living, pid, kinship_of(family, pid, newcomers, MAX_GENERATIONS));
    }
    family_clear(family);
    family->kinship = living;
    return newcomers;
}
