/* What the Lua layer with perf's handler names needs in perf's own shape. */
#include "bind/handle.h"
#include "text/print_format.h"
#include "text/printer.h"

#define ENTRIES_TYPE "perf.entries"

enum {
    MOST_ENTRIES = 200000 /* each process has addresses of its own, so at last they are forgotten */
};

/* The upvalues of callchain_entries(), which hold the entries that callchains share. */
#define NUMBERS lua_upvalueindex(1) /* a struct table: that of each, by its frame and address */
#define ENTRIES lua_upvalueindex(2) /* by number; and their symbols, by address */

static const struct event *check_sample(lua_State *L, struct session **session)
{
    const struct event *event = check_event(L, 1, session);

    luaL_argcheck(L, event->record.kind == RECORD_SAMPLE, 1, "not a sample");
    return event;
}

static void push_symbol(lua_State *L, const struct frame *frame)
{
    /* An inlined function goes by its own name, within the symbol of the one around it. */
    const void *key = frame->inlined ? (const void *)frame : frame->symbol;

    if (lua_rawgetp(L, ENTRIES, key) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_createtable(L, 0, 4);
    host_set_string(L, "name", frame->name ?: "[unknown]");
    host_set_integer(L, "start", frame->symbol->start);
    host_set_integer(L, "end", frame->symbol->end);
    host_set_integer(L, "binding", frame->symbol->binding);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, ENTRIES, key);
}

static void push_new_entry(lua_State *L, struct link link)
{
    const struct frame *frame = link.frame;

    lua_createtable(L, 0, 4);
    host_set_integer(L, "ip", link.ip);
    host_set_string(L, "dso", frame->dso);
    if (!frame->symbol)
        return;
    host_set_integer(L, "sym_off", frame->address - frame->symbol->start);
    push_symbol(L, frame);
    lua_setfield(L, -2, "sym");
}

static uint64_t key_of(struct link link)
{
    return hash_mix((uintptr_t)link.frame) ^ link.ip;
}

static void push_entry(lua_State *L, struct table *numbers, struct link link)
{
    size_t number = GPOINTER_TO_SIZE(table_get(numbers, key_of(link)));

    if (number) {
        lua_rawgeti(L, ENTRIES, (lua_Integer)number);
        __builtin_prefetch(lua_topointer(L, -1));
        return;
    }
    push_new_entry(L, link);
    number = lua_rawlen(L, ENTRIES) + 1;
    lua_pushvalue(L, -1);
    lua_rawseti(L, ENTRIES, (lua_Integer)number);
    table_put(numbers, key_of(link), GSIZE_TO_POINTER(number));
}

static void push_entries(lua_State *L, struct session *session, const struct event *event)
{
    struct table *numbers = lua_touserdata(L, NUMBERS);
    bool inlines = event_shows_inlines(session, event, false);
    const struct callchain *chain = event_callchain(session, event, inlines);
    size_t count = chain->is_ip_only ? 0 : chain->count;
    uint64_t serial = chain->serial;

    for (size_t i = 0; i < count; i++)
        table_prefetch(numbers, key_of(chain->links[i]));
    if (numbers->count > MOST_ENTRIES) {
        lua_newtable(L);
        lua_replace(L, ENTRIES);
        table_clear(numbers, NULL);
    }
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        if (chain->serial != serial) { /* a finalizer has used the cursor */
            chain = event_callchain(session, event, inlines);
            serial = chain->serial;
        }
        push_entry(L, numbers, chain->links[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static int callchain_entries(lua_State *L)
{
    struct session *session;
    const struct event *event = check_sample(L, &session);

    if (event_type_has(event->record.type, PERF_SAMPLE_CALLCHAIN))
        push_entries(L, session, event);
    else
        lua_newtable(L);
    luaL_setmetatable(L, DESCRIBED_TYPE);
    return 1;
}

static int forget_entries(lua_State *L)
{
    table_clear(luaL_checkudata(L, 1, ENTRIES_TYPE), NULL);
    return 0;
}

/* sample_source(e, with_text): the file and line of its ip, and that line's text. */
static int source_of_sample(lua_State *L)
{
    struct session *session;
    struct source_place source = sample_source(check_sample(L, &session));
    bool with_text = lua_toboolean(L, 2);

    lua_pushstring(L, source.file);
    lua_pushinteger(L, source.line);
    if (with_text)
        lua_pushstring(L, printer_source_text(session_printer(session), source));
    return 2 + with_text;
}

static void push_names(lua_State *L, const struct expression *names)
{
    lua_createtable(L, names->name_count, 1);
    host_set_string(L, "delimiter", names->text);
    for (size_t i = 0; i < names->name_count; i++) {
        lua_createtable(L, 0, 2);
        host_set_integer(L, "value", names->names[i].value);
        host_set_string(L, "name", names->names[i].name);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_names_by_field(lua_State *L, const struct event_type *type,
                                enum operation operation)
{
    const struct print_format *format = printer_format(session_printer(check_session(L, 1)), type);
    const struct tracepoint *tracepoint = type->tracepoint;

    lua_newtable(L);
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct expression *names =
            print_format_names(format, operation, &tracepoint->fields[i]);

        if (names) {
            push_names(L, names);
            lua_setfield(L, -2, tracepoint->fields[i].name);
        }
    }
}

/* From a session and a position in its events. */
static const struct event_type *check_type(lua_State *L)
{
    const GPtrArray *types = session_header(check_session(L, 1))->types;
    lua_Unsigned index = luaL_checkinteger(L, 2) - 1;

    luaL_argcheck(L, index < types->len, 2, "no such event");
    return types->pdata[index];
}

/* handler_name(session, position): "system__name", whatever the event was called. */
static int handler_name(lua_State *L)
{
    const struct tracepoint *tracepoint = check_type(L)->tracepoint;

    if (!tracepoint)
        return 0;
    lua_pushfstring(L, "%s__%s", tracepoint->system, tracepoint->name);
    return 1;
}

/* value_names(session, position): the names of flags and of symbols, each by field. */
static int value_names(lua_State *L)
{
    const struct event_type *type = check_type(L);

    if (!type->tracepoint)
        return 0;
    push_names_by_field(L, type, OP_FLAGS);
    push_names_by_field(L, type, OP_SYMBOLIC);
    return 2;
}

/* Whether `perf stat record` was to add up all CPUs and threads, as it does by default. */
static int stat_is_global(lua_State *L)
{
    lua_pushboolean(L, session_header(check_session(L, 1))->stat_aggregation == 1);
    return 1;
}

void bind_compat(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"handler_name", handler_name},
        {"sample_source", source_of_sample},
        {"stat_is_global", stat_is_global},
        {"value_names", value_names},
        {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {{"__gc", forget_entries}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
    host_register_methods(L, ENTRIES_TYPE, metamethods);
    host_new_object(L, sizeof(struct table), 0, ENTRIES_TYPE);
    lua_newtable(L);
    lua_pushcclosure(L, callchain_entries, 2);
    lua_setfield(L, -2, "callchain_entries");
}
