/* The keys of an `e` that only a sample has. */
#include "arch/architecture.h"
#include "bind/event.h"

/* What must have been recorded for each key to be known. */
static const uint64_t needs[EVENT_KEY_COUNT] = {
    [KEY_IP] = PERF_SAMPLE_IP,
    [KEY_SYMBOL] = PERF_SAMPLE_IP,
    [KEY_OFFSET] = PERF_SAMPLE_IP,
    [KEY_DSO] = PERF_SAMPLE_IP,
    [KEY_FRAME] = PERF_SAMPLE_IP,
    [KEY_MAP] = PERF_SAMPLE_IP,
    [KEY_CALLCHAIN] = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
    [KEY_CALLPATH] = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
    [KEY_IPS] = PERF_SAMPLE_CALLCHAIN,
    [KEY_RAW] = PERF_SAMPLE_RAW,
    [KEY_ADDR] = PERF_SAMPLE_ADDR,
    [KEY_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
    [KEY_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
    [KEY_WEIGHT] = PERF_SAMPLE_WEIGHT_TYPE,
    [KEY_INS_LAT] = PERF_SAMPLE_WEIGHT_STRUCT,
    [KEY_RETIRE_LAT] = PERF_SAMPLE_WEIGHT_STRUCT,
    [KEY_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
    [KEY_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
    [KEY_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
    [KEY_CGROUP] = PERF_SAMPLE_CGROUP,
    [KEY_VALUES] = PERF_SAMPLE_READ,
    [KEY_BRANCHES] = PERF_SAMPLE_BRANCH_STACK,
    [KEY_IREGS] = PERF_SAMPLE_REGS_INTR,
    [KEY_UREGS] = PERF_SAMPLE_REGS_USER,
    [KEY_USER_STACK] = PERF_SAMPLE_STACK_USER,
    [KEY_AUX] = PERF_SAMPLE_AUX,
};

static void push_bytes(lua_State *L, struct bytes bytes)
{
    lua_pushlstring(L, (const char *)bytes.data, bytes.size);
}

static void push_ips(lua_State *L, struct words callchain)
{
    lua_createtable(L, (int)callchain.count, 0);
    for (uint32_t i = 0, count = 0; i < callchain.count; i++) {
        if (words_at(callchain, i) < (uint64_t)PERF_CONTEXT_MAX) {
            lua_pushinteger(L, (lua_Integer)words_at(callchain, i));
            lua_rawseti(L, -2, ++count);
        }
    }
}

static void push_branches(lua_State *L, const struct sample *sample)
{
    lua_createtable(L, (int)sample_branch_count(sample), 0);
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        struct branch branch = sample_branch(sample, i);

        lua_createtable(L, 0, 8);
        host_set_integer(L, "from", (lua_Integer)branch.from);
        host_set_integer(L, "to", (lua_Integer)branch.to);
        host_set_boolean(L, "mispred", branch.mispredicted);
        host_set_boolean(L, "predicted", branch.predicted);
        host_set_boolean(L, "in_tx", branch.in_transaction);
        host_set_boolean(L, "abort", branch.aborted);
        host_set_integer(L, "cycles", branch.cycles);
        host_set_integer(L, "type", branch.type);
        if (sample->branch_counters.count)
            host_set_integer(L, "counters", (lua_Integer)words_at(sample->branch_counters, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* A register whose name we do not know is under its number. */
static void push_registers(lua_State *L, const struct header *header,
                           const struct registers *registers)
{
    unsigned machine = header_machine(header);
    uint64_t value;

    if (!registers->values.count) {
        lua_pushnil(L);
        return;
    }
    lua_createtable(L, 0, (int)registers->values.count);
    for (unsigned number = 0; number < 64; number++) {
        if (!registers_get(registers, number, &value))
            continue;
        lua_pushinteger(L, (lua_Integer)value);
        if (register_name(machine, number))
            lua_setfield(L, -2, register_name(machine, number));
        else
            lua_rawseti(L, -2, number);
    }
}

static uint64_t number_of(const struct sample *sample, enum event_key key)
{
    switch (key) {
    case KEY_PHYS_ADDR:
        return sample->phys_addr;
    case KEY_DATA_SRC:
        return sample->data_src;
    case KEY_WEIGHT:
        return sample->weight;
    case KEY_INS_LAT:
        return sample->instruction_latency;
    case KEY_RETIRE_LAT:
        return sample->weight3;
    case KEY_TRANSACTION:
        return sample->transaction;
    case KEY_DATA_PAGE_SIZE:
        return sample->data_page_size;
    default:
        return sample->code_page_size;
    }
}

static void push_parsed(lua_State *L, struct session *session, const struct record *record,
                        enum event_key key)
{
    struct sample sample;

    sample_parse(record, &sample);
    if (key == KEY_IPS)
        push_ips(L, sample.callchain);
    else if (key == KEY_RAW || key == KEY_USER_STACK || key == KEY_AUX)
        push_bytes(L, key == KEY_RAW   ? sample.raw
                      : key == KEY_AUX ? sample.aux
                                       : sample.user_stack);
    else if (key == KEY_CGROUP)
        lua_pushstring(L, session_cgroup(session, sample.cgroup));
    else if (key == KEY_VALUES)
        push_counters(L, &sample.counters);
    else if (key == KEY_BRANCHES)
        push_branches(L, &sample);
    else if (key == KEY_IREGS || key == KEY_UREGS)
        push_registers(L, session_header(session),
                       key == KEY_IREGS ? &sample.interrupt_registers : &sample.user_registers);
    else
        lua_pushinteger(L, (lua_Integer)number_of(&sample, key));
}

static bool push_map(lua_State *L, const struct map *map)
{
    if (!map)
        return false;
    lua_createtable(L, 0, 5);
    host_set_integer(L, "start", (lua_Integer)map->start);
    host_set_integer(L, "size", (lua_Integer)(map->end - map->start));
    host_set_integer(L, "offset", (lua_Integer)map->offset);
    host_set_string(L, "path", map->binary->path);
    host_set_build_id(L, "build_id", &map->binary->build_id);
    return true;
}

static bool push_place(lua_State *L, struct session *session, const struct event *event,
                       enum event_key key)
{
    const struct record *record = &event->record;
    const struct frame *frame = frames_at(session_frames(session), event->task,
                                          record_cpumode(record), sample_ip(record), record->time);

    if (key == KEY_FRAME)
        push_frame(L, frame);
    else if (key == KEY_SYMBOL)
        lua_pushstring(L, frame->name);
    else if (frame->symbol)
        lua_pushinteger(L, (lua_Integer)(frame->address - frame->symbol->start));
    return key != KEY_OFFSET || frame->symbol;
}

static bool push_part(lua_State *L, struct session *session, const struct event *event,
                      enum event_key key)
{
    static const char *const cpumodes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
        NULL, "kernel", "user", "hypervisor", "guest-kernel", "guest-user"};
    const struct record *record = &event->record;
    const struct map *map;

    if (needs[key] && !event_type_has(record->type, needs[key]))
        return false;
    switch (key) {
    case KEY_CALLCHAIN:
    case KEY_CALLPATH:
        push_callchain(L, session, event, key == KEY_CALLPATH);
        return true;
    case KEY_SYMBOL:
    case KEY_OFFSET:
    case KEY_FRAME:
        return push_place(L, session, event, key);
    case KEY_DSO:
    case KEY_MAP:
        map = task_find_map(event->task, record_cpumode(record), sample_ip(record));
        return key == KEY_MAP ? push_map(L, map) : map && lua_pushstring(L, map->binary->path);
    case KEY_IP:
    case KEY_ADDR:
        lua_pushinteger(L, (lua_Integer)(key == KEY_IP ? sample_ip(record) : sample_addr(record)));
        return true;
    case KEY_CPUMODE:
        lua_pushstring(L, cpumodes[record_cpumode(record)]);
        return true;
    default:
        push_parsed(L, session, record, key);
        return true;
    }
}

bool push_sample_part(lua_State *L, struct session *session, const struct event *event,
                      enum event_key key)
{
    if (!push_part(L, session, event, key))
        return false;
    if (key != KEY_FRAME && lua_istable(L, -1))
        luaL_setmetatable(L, DESCRIBED_TYPE);
    return true;
}
