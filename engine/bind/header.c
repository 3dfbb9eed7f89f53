/* A recording's header and event types as plain Lua tables. */
#include "bind/handle.h"

static void set_if_known(lua_State *L, const char *key, uint64_t value)
{
    if (value)
        host_set_integer(L, key, (lua_Integer)value);
}

static void set_build_ids(lua_State *L, const struct header *header)
{
    const struct recorded_build_id *entry;
    GHashTableIter entries;

    lua_newtable(L);
    g_hash_table_iter_init(&entries, header->build_ids);
    while (g_hash_table_iter_next(&entries, NULL, (void **)&entry))
        host_set_build_id(L, entry->path, &entry->id);
    lua_setfield(L, -2, "build_ids");
}

static void set_clock(lua_State *L, const struct header *header)
{
    lua_newtable(L);
    host_set_integer(L, "id", header->clock.id);
    host_set_integer(L, "wall_ns", (lua_Integer)header->clock.wall_ns);
    host_set_integer(L, "clock_ns", (lua_Integer)header->clock.clock_ns);
    lua_setfield(L, -2, "clock");
}

static void set_file(lua_State *L, const struct header *header)
{
    lua_newtable(L);
    set_if_known(L, "modified", header->modified);
    host_set_integer(L, "data_offset", (lua_Integer)header->data_offset);
    host_set_integer(L, "data_size", (lua_Integer)header->data_size);
    lua_setfield(L, -2, "file");
}

static void set_features(lua_State *L, const struct header *header)
{
    lua_newtable(L);
    for (int feature = 0; feature < FEATURE_BITS; feature++) {
        if (header->features[feature].data) {
            lua_pushlstring(L, (const char *)header->features[feature].data,
                            header->features[feature].size);
            lua_rawseti(L, -2, feature);
        }
    }
    lua_setfield(L, -2, "features");
}

void push_header(lua_State *L, const struct header *header)
{
    lua_newtable(L);
    host_set_string(L, "hostname", header->hostname);
    host_set_string(L, "os_release", header->os_release);
    host_set_string(L, "version", header->version);
    host_set_string(L, "arch", header->arch);
    host_set_string(L, "cpu_description", header->cpu_description);
    host_set_string(L, "cpu_id", header->cpu_id);
    set_if_known(L, "cpus", header->cpus_available);
    set_if_known(L, "cpus_online", header->cpus_online);
    set_if_known(L, "memory_kb", header->total_memory_kb);
    set_if_known(L, "first_time", header->first_sample_time);
    set_if_known(L, "last_time", header->last_sample_time);
    host_set_boolean(L, "pipe", header->is_pipe);
    host_set_boolean(L, "big_endian", header->swap != (G_BYTE_ORDER == G_BIG_ENDIAN));
    set_build_ids(L, header);
    set_features(L, header);
    if (!header->is_pipe)
        set_file(L, header);
    if (header->clock.known)
        set_clock(L, header);
    if (header->command_line) {
        host_push_strings(L, (const char *const *)header->command_line,
                          g_strv_length(header->command_line));
        lua_setfield(L, -2, "command_line");
    }
}

static void set_attr(lua_State *L, const struct event_type *type)
{
    const struct perf_event_attr *attr = &type->attr;

    lua_newtable(L);
#define INTEGER(member) host_set_integer(L, #member, (lua_Integer)attr->member)
#define FLAG(member) host_set_boolean(L, #member, attr->member)
    INTEGER(type);
    INTEGER(config);
    INTEGER(config1);
    INTEGER(config2);
    INTEGER(sample_type);
    INTEGER(read_format);
    INTEGER(precise_ip);
    INTEGER(branch_sample_type);
    INTEGER(sample_regs_user);
    INTEGER(sample_regs_intr);
    INTEGER(sample_stack_user);
    INTEGER(sample_max_stack);
    FLAG(freq);
    FLAG(inherit);
    FLAG(enable_on_exec);
    FLAG(exclude_user);
    FLAG(exclude_kernel);
    FLAG(exclude_hv);
    FLAG(exclude_idle);
    FLAG(context_switch);
    FLAG(write_backward);
    if (attr->use_clockid)
        INTEGER(clockid);
#undef INTEGER
#undef FLAG
    host_set_integer(L, attr->freq ? "sample_freq" : "sample_period",
                     (lua_Integer)attr->sample_period);
    host_set_bytes(L, "bytes", type->attr_bytes);
    lua_setfield(L, -2, "attr");
}

static void set_fields(lua_State *L, const struct tracepoint *tracepoint)
{
    static const char *const shapes[] = {
        [FIELD_INTEGER] = "integer", [FIELD_STRING] = "string", [FIELD_ARRAY] = "array"};

    lua_newtable(L);
    for (size_t i = 0; tracepoint && tracepoint->common_count + i < tracepoint->field_count; i++) {
        const struct field *field = &tracepoint->fields[tracepoint->common_count + i];

        lua_newtable(L);
        host_set_string(L, "name", field->name);
        host_set_string(L, "type", field->type);
        host_set_string(L, "shape", shapes[field->shape]);
        host_set_integer(L, "size", field->size);
        host_set_boolean(L, "signed", field->is_signed);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "fields");
}

void push_type_description(lua_State *L, const struct event_type *type)
{
    lua_newtable(L);
    host_set_string(L, "name", type->name);
    host_set_integer(L, "index", type->index + 1);
    host_set_boolean(L, "tracepoint", type->attr.type == PERF_TYPE_TRACEPOINT);
    host_set_string(L, "print_format", type->tracepoint ? type->tracepoint->print_format : NULL);
    host_set_string(L, "unit", type->unit && *type->unit ? type->unit : NULL);
    lua_pushnumber(L, type->scale);
    lua_setfield(L, -2, "scale");
    set_attr(L, type);
    set_fields(L, type->tracepoint);
    lua_createtable(L, (int)type->ids->len, 0);
    for (unsigned i = 0; i < type->ids->len; i++) {
        lua_pushinteger(L, (lua_Integer)g_array_index(type->ids, uint64_t, i));
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "ids");
}
