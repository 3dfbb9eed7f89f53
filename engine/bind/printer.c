/* perf script's text in Lua: tostring(e), parts of it, and the command line's printer. */
#include "text/printer.h"

#include "bind/bindings.h"

#define PRINTER_TYPE "perf.printer"

struct output {
    struct printer *printer;
    GString *text;
    bool shown[RECORD_KIND_END];
    uint64_t guest_samples;
};

static void choose_records(lua_State *L, int options, bool shown[RECORD_KIND_END])
{
    static const char *const flags[RECORD_KIND_END] = {
        [RECORD_COMM] = "show_task_events",
        [RECORD_FORK] = "show_task_events",
        [RECORD_EXIT] = "show_task_events",
        [RECORD_MMAP] = "show_mmap_events",
        [RECORD_MMAP2] = "show_mmap_events",
        [RECORD_SWITCH] = "show_switch_events",
        [RECORD_SWITCH_CPU_WIDE] = "show_switch_events",
        [RECORD_NAMESPACES] = "show_namespace_events",
        [RECORD_CGROUP] = "show_cgroup_events",
        [RECORD_LOST] = "show_lost_events",
        [RECORD_FINISHED_ROUND] = "show_round_events",
        [RECORD_KSYMBOL] = "show_bpf_events",
        [RECORD_BPF_EVENT] = "show_bpf_events",
        [RECORD_TEXT_POKE] = "show_text_poke_events",
    };

    for (unsigned kind = 0; kind < RECORD_KIND_END; kind++)
        shown[kind] =
            kind == RECORD_SAMPLE || (flags[kind] && host_get_boolean(L, options, flags[kind]));
}

static bool choose_columns(lua_State *L, int options, struct columns *columns, GError **error)
{
    bool valid = true;

    *columns = columns_default();
    if (lua_getfield(L, options, "fields") == LUA_TTABLE) {
        for (lua_Unsigned i = 1; valid && i <= lua_rawlen(L, -1); i++) {
            lua_rawgeti(L, -1, i);
            valid = columns_choose(columns, luaL_checkstring(L, -1), error);
            lua_pop(L, 1);
        }
    }
    lua_pop(L, 1);
    return valid;
}

/* Returns nil, why, and whether the words are wrong for any recording. */
static int refuse(lua_State *L, GError *error, bool is_usage)
{
    luaL_pushfail(L);
    lua_pushstring(L, error->message);
    g_error_free(error);
    lua_pushboolean(L, is_usage);
    return 3;
}

/* printer(session, options): the options are the command line's. */
static int output_new(lua_State *L)
{
    struct session *session = check_session(L, 1);
    struct text_options options = {
        .nanoseconds = host_get_boolean(L, 2, "ns"),
        .relative_time = host_get_boolean(L, 2, "reltime"),
        .delta_time = host_get_boolean(L, 2, "deltatime"),
        .latency = host_get_boolean(L, 2, "Latency"),
        .hide_callchains = host_get_boolean(L, 2, "hide_call_graph"),
        .full_source_path = host_get_boolean(L, 2, "full_source_path"),
        .inline_all = host_get_boolean(L, 2, "inline"),
    };
    GError *error = NULL;
    struct output *output;

    if (!choose_columns(L, 2, &options.columns, &error))
        return refuse(L, error, true);
    lua_getfield(L, 2, "stop_bt");
    options.stop_symbols = lua_tostring(L, -1);

    output = host_new_object(L, sizeof(*output), 1, PRINTER_TYPE);
    output->text = g_string_new(NULL);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    choose_records(L, 2, output->shown);
    output->printer = printer_new(session, &options, &error);
    return output->printer ? 1 : refuse(L, error, false);
}

static int output_free(lua_State *L)
{
    struct output *output = luaL_checkudata(L, 1, PRINTER_TYPE);

    g_clear_pointer(&output->printer, printer_free);
    g_string_free(output->text, true);
    return 0;
}

/* printer:fill(size) prints events until it holds so much text. False at the end of the input. */
static int output_fill(lua_State *L)
{
    struct output *output = luaL_checkudata(L, 1, PRINTER_TYPE);
    size_t size = luaL_checkinteger(L, 2);
    const struct event *event;

    lua_settop(L, 2);
    lua_getiuservalue(L, 1, 1);
    while ((event = pull_event(L, 3))) {
        unsigned kind = event->record.kind;

        if (kind == RECORD_SAMPLE && record_is_guest(&event->record))
            output->guest_samples++;
        else if (kind < RECORD_KIND_END && output->shown[kind])
            printer_put(output->printer, event, output->text);
        if (output->text->len >= size)
            break;
    }
    lua_pushboolean(L, event != NULL);
    return 1;
}

static int output_take(lua_State *L)
{
    struct output *output = luaL_checkudata(L, 1, PRINTER_TYPE);

    lua_pushlstring(L, output->text->str, output->text->len);
    g_string_truncate(output->text, 0);
    return 1;
}

/* printer:write_to(file) is file:write(printer:take()), without a copy. */
static int output_write_to(lua_State *L)
{
    GString *text = ((struct output *)luaL_checkudata(L, 1, PRINTER_TYPE))->text;
    bool is_written = fwrite(text->str, 1, text->len, host_check_file(L, 2)) == text->len;

    g_string_truncate(text, 0);
    return luaL_fileresult(L, is_written, NULL);
}

static int output_guest_samples(lua_State *L)
{
    lua_pushinteger(L, ((struct output *)luaL_checkudata(L, 1, PRINTER_TYPE))->guest_samples);
    return 1;
}

void push_event_text(lua_State *L, struct session *session, const struct event *event)
{
    GString *text = host_scratch_text();

    printer_put(session_printer(session), event, text);
    /* print() adds the last newline. */
    lua_pushlstring(L, text->str, text->len ? text->len - 1 : 0);
}

static int data_source_text(lua_State *L)
{
    GString *text = host_scratch_text();

    put_data_source(text, luaL_checkinteger(L, 1));
    lua_pushstring(L, text->str);
    return 1;
}

/* register_text(e, of_user): its iregs, or its uregs. */
static int register_text(lua_State *L)
{
    struct session *session;
    const struct event *event = check_event(L, 1, &session);
    GString *text = host_scratch_text();
    struct sample sample;

    luaL_argcheck(L, event->record.kind == RECORD_SAMPLE, 1, "not a sample");
    sample_parse(&event->record, &sample);
    put_registers(text, lua_toboolean(L, 2) ? &sample.user_registers : &sample.interrupt_registers,
                  header_machine(session_header(session)));
    lua_pushstring(L, text->str);
    return 1;
}

void bind_text(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"fill", output_fill},
        {"take", output_take},
        {"guest_samples", output_guest_samples},
        {"write_to", output_write_to},
        {"__gc", output_free},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"data_source_text", data_source_text},
        {"printer", output_new},
        {"register_text", register_text},
        {NULL, NULL},
    };

    host_register_methods(L, PRINTER_TYPE, methods);
    luaL_setfuncs(L, functions, 0);
}
