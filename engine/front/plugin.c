/*
 * dlfilter-lua.so, the engine as a plugin of perf. The script runs as it does under the command
 * line, on a thread of its own. Where perf decodes, selects or prints samples, they guide its
 * session: see session/guide.h.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "bind/bindings.h"
#include "bind/core.h"
#include "front/dlfilter.h"
#include "host/state.h"
#include "session/guide.h"

#define PARTS_KEPT                                                                              \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK)

struct dlfilter_functions perf_dlfilter_fns;

struct plugin {
    char **words;
    int word_count;
    struct guide *guide;
    struct table types; /* by the address of perf's name for the event */
    pthread_t thread;
    atomic_int status;
    atomic_bool is_filter, shows_sample;
    atomic_bool perf_selects; /* with an option that the session does not know */
};

/* The script's thread */

static int show_sample(lua_State *L)
{
    ((struct plugin *)lua_touserdata(L, lua_upvalueindex(1)))->shows_sample = true;
    return 0;
}

/*
 * Returns the function with which perf.filter has perf print a sample. It is given the session,
 * if that is open already.
 */
static int become_filter(lua_State *L)
{
    struct plugin *plugin = lua_touserdata(L, lua_upvalueindex(1));

    plugin->is_filter = true;
    if (!lua_isnoneornil(L, 1))
        session_follow(check_session(L, 1), plugin->guide);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, show_sample, 1);
    return 1;
}

static int leave_selection_to_perf(lua_State *L)
{
    ((struct plugin *)lua_touserdata(L, lua_upvalueindex(1)))->perf_selects = true;
    return 0;
}

static int catch_interrupts(lua_State *L G_GNUC_UNUSED)
{
    interrupt_catch();
    return 0;
}

static void *run_script(void *data)
{
    struct plugin *plugin = data;
    lua_State *L = core_new_state();

    host_of(L)->guide = plugin->guide;
    lua_newtable(L);
    lua_pushlightuserdata(L, plugin);
    luaL_setfuncs(L,
                  (luaL_Reg[]){{"become_filter", become_filter},
                               {"leave_selection_to_perf", leave_selection_to_perf},
                               {"catch_interrupts", catch_interrupts},
                               {NULL, NULL}},
                  1);
    plugin->status = host_run_command(L, (const char *const *)plugin->words, plugin->word_count);
    lua_close(L);
    guide_leave(plugin->guide);
    return NULL;
}

/* perf's thread */

static const struct event_type *type_of(struct plugin *plugin, const struct dlfilter_sample *sample,
                                        void *context)
{
    const struct event_type *type = table_get(&plugin->types, (uintptr_t)sample->event);

    if (!type) {
        const struct perf_event_attr *theirs = perf_dlfilter_fns.attr(context);
        struct perf_event_attr attr = {.type = theirs->type,
                                       .size = sizeof(attr),
                                       .config = theirs->config,
                                       .sample_type =
                                           (theirs->sample_type & PARTS_KEPT) | PERF_SAMPLE_PERIOD};

        type = guide_add_type(plugin->guide, &attr, sample->event);
        table_put(&plugin->types, (uintptr_t)sample->event, (void *)type);
    }
    return type;
}

struct piece {
    uint64_t part;
    const void *data;
    size_t size;
};

/* Puts the sample back into the form of a record. */
static void add_sample(struct guide *guide, const struct event_type *type,
                       const struct dlfilter_sample *sample)
{
    const struct piece pieces[] = {
        {PERF_SAMPLE_PERIOD, &(struct perf_event_header){.type = RECORD_SAMPLE},
         RECORD_HEADER_SIZE},
        {PERF_SAMPLE_IP, &sample->ip, 8},
        {PERF_SAMPLE_TID, (int32_t[]){sample->pid, sample->tid}, 8},
        {PERF_SAMPLE_TIME, &sample->time, 8},
        {PERF_SAMPLE_ADDR, &sample->addr, 8},
        {PERF_SAMPLE_CPU, (int32_t[]){sample->cpu, 0}, 8},
        {PERF_SAMPLE_PERIOD, &sample->period, 8},
        {PERF_SAMPLE_CALLCHAIN, &sample->raw_callchain_nr, 8},
        {PERF_SAMPLE_CALLCHAIN, sample->raw_callchain, 8 * sample->raw_callchain_nr},
        {PERF_SAMPLE_RAW, &sample->raw_size, 4},
        {PERF_SAMPLE_RAW, sample->raw_data, sample->raw_size},
        {PERF_SAMPLE_BRANCH_STACK, &sample->brstack_nr, 8},
        {PERF_SAMPLE_BRANCH_STACK, sample->brstack, sizeof(*sample->brstack) * sample->brstack_nr},
    };
    struct record record = {.type = type,
                            .time = type->in_sample.time ? sample->time : NO_TIME,
                            .misc = sample->cpumode,
                            .kind = RECORD_SAMPLE};

#pragma GCC unroll 16
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        record.size += event_type_has(type, pieces[i].part) ? pieces[i].size : 0;

    uint8_t *at = guide_add(guide, &record);

#pragma GCC unroll 16
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        if (event_type_has(type, pieces[i].part) && pieces[i].size)
            at = mempcpy(at, pieces[i].data, pieces[i].size);
}

/* perf loaded liblua privately with us, but a Lua C module looks for it globally. */
static void publish_lua(void)
{
    Dl_info library;

    if (dladdr(lua_ident, &library))
        dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

int start(void **data, void *context)
{
    struct plugin *plugin = *data = g_new0(struct plugin, 1);

    publish_lua();
    plugin->words = perf_dlfilter_fns.args(context, &plugin->word_count);
    plugin->guide = guide_new();
    if (pthread_create(&plugin->thread, NULL, run_script, plugin) != 0)
        return DLFILTER_FAIL;
    /* A script that is over before the first sample, having failed or read alone, ends perf. */
    if (!guide_catch_up(plugin->guide))
        exit(plugin->status);
    return 0;
}

static void give_to_script(struct plugin *plugin, const struct dlfilter_sample *sample,
                           void *context)
{
    if (plugin->status)
        exit(plugin->status);
    plugin->shows_sample = false;
    add_sample(plugin->guide, type_of(plugin, sample, context), sample);
    if (plugin->is_filter)
        guide_catch_up(plugin->guide);
}

/*
 * Here perf has selected nothing yet, so the session does, just as it would alone. A filter lets
 * every sample pass for now, since perf follows --switch-on by those that it is shown.
 */
int filter_event_early(void *data, const struct dlfilter_sample *sample, void *context)
{
    struct plugin *plugin = data;

    if (plugin->perf_selects)
        return DLFILTER_SHOW;
    give_to_script(plugin, sample, context);
    return plugin->is_filter ? DLFILTER_SHOW : DLFILTER_HIDE;
}

int filter_event(void *data, const struct dlfilter_sample *sample, void *context)
{
    struct plugin *plugin = data;

    if (plugin->perf_selects)
        give_to_script(plugin, sample, context);
    return plugin->shows_sample ? DLFILTER_SHOW : DLFILTER_HIDE;
}

int stop(void *data, void *context G_GNUC_UNUSED)
{
    struct plugin *plugin = data;

    guide_end(plugin->guide);
    pthread_join(plugin->thread, NULL);
    if (plugin->status) /* perf would ignore it */
        exit(plugin->status);
    guide_free(plugin->guide);
    table_clear(&plugin->types, NULL);
    g_free(plugin);
    return 0;
}

const char *filter_description(const char **long_description)
{
    *long_description = "Runs a perfscript Lua script on the samples that perf decodes: "
                        "--dlarg SCRIPT [--dlarg ARG]...";
    return "Run a Lua script on each sample (perfscript)";
}
