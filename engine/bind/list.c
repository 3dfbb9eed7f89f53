#include "bind/list.h"

static const struct binding {
    const char *name;
    void (*fill)(lua_State *L);
} bindings[] = {
    /* clang-format off */
    {"aggregates", bind_aggregates},
    {"arch", bind_arch},
    {"binaries", bind_binaries},
    {"command", bind_command},
    {"compat", bind_compat},
    {"dispatch", bind_dispatch},
    {"drafts", bind_drafts},
    {"elf", bind_elf},
    {"events", bind_events},
    {"histograms", bind_histograms},
    {"json", bind_json},
    {"json_decoder", bind_json_decoder},
    {"json_lines", bind_json_lines},
    {"keeper", bind_keeper},
    {"printing", bind_printing},
    {"profiles", bind_profiles},
    {"python", bind_python},
    {"record", bind_record},
    {"rows", bind_rows},
    {"sched", bind_sched},
    {"session", bind_session},
    {"shim", bind_shim},
    {"spans", bind_spans},
    {"spelling", bind_spelling},
    {"sqlite", bind_sqlite},
    {"stacks", bind_stacks},
    {"strings", bind_strings},
    {"syscalls", bind_syscalls},
    {"system", bind_system},
    {"tables", bind_tables},
    {"text", bind_text},
    {"timers", bind_timers},
    {"trace", bind_trace},
    {"workers", bind_workers},
    /* clang-format on */
};

void open_bindings(lua_State *L)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        lua_newtable(L);
        bindings[i].fill(L);
        lua_setfield(L, -2, bindings[i].name);
    }
}
