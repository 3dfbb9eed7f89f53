/* bind_NAME() fills perf.core.NAME, the table on top of the stack, and registers its types. */
#pragma once

#include "host/host.h"

void bind_aggregates(lua_State *L);
void bind_arch(lua_State *L);
void bind_binaries(lua_State *L);
void bind_command(lua_State *L);
void bind_compat(lua_State *L);
void bind_dispatch(lua_State *L);
void bind_drafts(lua_State *L);
void bind_elf(lua_State *L);
void bind_events(lua_State *L);
void bind_histograms(lua_State *L);
void bind_json(lua_State *L);
void bind_json_decoder(lua_State *L);
void bind_json_lines(lua_State *L);
void bind_keeper(lua_State *L);
void bind_printing(lua_State *L);
void bind_profiles(lua_State *L);
void bind_python(lua_State *L);
void bind_record(lua_State *L);
void bind_rows(lua_State *L);
void bind_sched(lua_State *L);
void bind_session(lua_State *L);
void bind_shim(lua_State *L);
void bind_spans(lua_State *L);
void bind_spelling(lua_State *L);
void bind_sqlite(lua_State *L);
void bind_stacks(lua_State *L);
void bind_strings(lua_State *L);
void bind_syscalls(lua_State *L);
void bind_system(lua_State *L);
void bind_tables(lua_State *L);
void bind_text(lua_State *L);
void bind_timers(lua_State *L);
void bind_trace(lua_State *L);
void bind_workers(lua_State *L);

/* Gives the perf.core table on top of the stack one table for each of them. */
void open_bindings(lua_State *L);
