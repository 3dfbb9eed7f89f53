#include "symbols/held_jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LOOK_EVERY_US = 200000,
    LARGEST_JIT_FILE = 1 << 30,
};

struct held_jit {
    struct search *search;
    const struct jit_process *process;
    struct live_process live;
    int tmp; /* its /tmp, where Java writes a map only as it exits; or -1 */
    struct file *map, *dump;
    int64_t looked_at;
};

struct held_jit *held_jit_new(const struct symbol_options *options, const struct header *header,
                              const struct jit_process *process)
{
    struct held_jit held = {.search = search_new(options, header), .process = process, .tmp = -1};

    jit_find_process(held.search, process->pid, &held.live);
    if (held.live.is_known)
        held.tmp = open(held.live.tmp, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (held.tmp >= 0)
        snprintf(held.live.tmp, sizeof(held.live.tmp), "/proc/self/fd/%d", held.tmp);
    return g_memdup2(&held, sizeof(held));
}

void held_jit_free(struct held_jit *held)
{
    if (held->tmp >= 0)
        close(held->tmp);
    file_free(held->map);
    file_free(held->dump);
    search_free(held->search);
    g_free(held);
}

/* The latest is the one to have, for a runtime may write its map afresh. */
static void replace(struct file **held, struct file *found)
{
    if (found) {
        file_free(*held);
        *held = found;
    }
}

static void look(struct held_jit *held)
{
    replace(&held->map, jit_find_map(held->search, held->process, &held->live));
    if (!held->dump)
        held->dump = jit_find_dump(held->search, held->process, &held->live);
    g_array_set_size(held->search->attempts, 0);
}

void held_jit_look(struct held_jit *held)
{
    bool lacks_file = held->process->dump_path ? !held->dump : !held->map;
    int64_t now = lacks_file ? g_get_monotonic_time() : 0;

    if (lacks_file && (!held->looked_at || now - held->looked_at > LOOK_EVERY_US)) {
        held->looked_at = now;
        look(held);
    }
}

static void attach(const struct held_jit *held, const struct file *file, const char *role,
                   struct store *store)
{
    g_autofree char *name = jit_attachment_name(held->process, role);
    GError *error = NULL;
    struct stat status;

    if (!file || fstat(file->fd, &status) != 0 || !status.st_size)
        return;
    if (status.st_size > LARGEST_JIT_FILE)
        fail(&error, "it is over 1 GB");
    else
        store_attach(store, name, file);
    store_note_failure(store, file->path, error);
}

void held_jit_attach(struct held_jit *held, struct store *store)
{
    look(held);
    attach(held, held->map, "map", store);
    attach(held, held->dump, "jitdump", store);
}
