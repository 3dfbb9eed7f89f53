#include "python/thread_names.h"

#include "python/objects.h"

enum {
    MAX_ATTEMPTS = 8,
    REFRESHED_AT_ONCE = 4,
    SEARCH_PAUSE_NS = 10000000, /* going through sys.modules takes a read for each module */
};

/* threading._active has each Thread under its ident. The main interpreter is the last of the list.
 */
static uint64_t find_registry(struct thread_list *threads)
{
    struct runtime *runtime = threads->runtime;
    const GArray *interpreters = threads->interpreters;

    if (threads->registry || !interpreters->len ||
        threads->events->now - threads->registry_sought_at < SEARCH_PAUSE_NS)
        return threads->registry;
    threads->registry_sought_at = threads->events->now;

    uint64_t interpreter = g_array_index(interpreters, uint64_t, interpreters->len - 1);
    uint64_t modules =
        memory_word(&runtime->memory, interpreter + runtime->layout.interpreter_modules);
    uint64_t module = dict_item_named(runtime, modules, "threading");
    uint64_t globals =
        module ? memory_word(&runtime->memory, module + runtime->layout.object_header) : 0;

    return threads->registry = dict_item_named(runtime, globals, "_active");
}

static char *read_name(struct thread_list *threads, const struct python_thread *thread)
{
    if (!find_registry(threads)) /* what threading would call it, once imported */
        return thread->contender.tid == threads->pid && !thread->name ? g_strdup("MainThread")
                                                                      : NULL;

    uint64_t object = dict_item_numbered(threads->runtime, threads->registry, thread->ident);
    uint64_t name = object ? instance_attribute(threads->runtime, object, "_name") : 0;

    return name ? object_text(threads->runtime, name) : NULL;
}

static void update_name(struct thread_list *threads, struct python_thread *thread)
{
    struct moment moment = moment_of(threads, thread, threads->events->now);
    g_autofree char *name = read_name(threads, thread);
    char comm[COMM_SIZE];

    memcpy(comm, thread->comm, COMM_SIZE);
    thread_read_comm(threads, thread, comm);
    if (!g_str_equal(comm, thread->comm)) {
        memcpy(thread->comm, comm, COMM_SIZE);
        events_add_comm(threads->events, moment, comm, false);
    }
    if (!name || g_strcmp0(name, thread->name) == 0)
        return;
    events_add(threads->events, EVENT_THREAD, moment, NULL, name);
    g_free(thread->name);
    thread->name = g_steal_pointer(&name);
}

void name_new_thread(struct thread_list *threads, struct python_thread *thread)
{
    if (thread->name || !thread->state || thread->name_attempts == MAX_ATTEMPTS)
        return;
    thread->name_attempts++;
    update_name(threads, thread);
}

void refresh_thread_names(struct thread_list *threads)
{
    const GPtrArray *all = threads->all;

    for (size_t i = 0; i < all->len; i++)
        name_new_thread(threads, all->pdata[i]);
    for (size_t i = 0; i < MIN(all->len, REFRESHED_AT_ONCE); i++) {
        struct python_thread *thread = all->pdata[threads->next_to_rename++ % all->len];

        if (thread->state)
            update_name(threads, thread);
    }
}
