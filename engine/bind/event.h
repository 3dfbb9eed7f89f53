/* The inside of an `e`. */
#pragma once

#include "bind/handle.h"

#define EVENT_TYPE "perf.event"

/* clang-format off */
#define EVENT_KEYS(X) \
    X(NAME, "name") X(KIND, "kind") X(TYPE, "type") X(TIME, "time") X(CPU, "cpu") X(PID, "pid") \
    X(TID, "tid") X(COMM, "comm") X(PERIOD, "period") X(MISC, "misc") X(FIELDS, "fields") \
    X(ID, "id") X(STREAM_ID, "stream_id") X(MACHINE_PID, "machine_pid") X(VCPU, "vcpu") \
    X(CPUMODE, "cpumode") X(IP, "ip") X(SYMBOL, "symbol") X(OFFSET, "offset") X(DSO, "dso") \
    X(FRAME, "frame") X(MAP, "map") X(CALLCHAIN, "callchain") X(CALLPATH, "callpath") \
    X(IPS, "ips") X(RAW, "raw") X(ADDR, "addr") X(PHYS_ADDR, "phys_addr") X(DATA_SRC, "data_src") \
    X(WEIGHT, "weight") X(INS_LAT, "ins_lat") X(RETIRE_LAT, "retire_lat") \
    X(TRANSACTION, "transaction") X(DATA_PAGE_SIZE, "data_page_size") \
    X(CODE_PAGE_SIZE, "code_page_size") X(CGROUP, "cgroup") X(VALUES, "values") \
    X(BRANCHES, "branches") X(IREGS, "iregs") X(UREGS, "uregs") X(USER_STACK, "user_stack") \
    X(AUX, "aux")

#define ENUMERATOR(key, name) KEY_##key,
enum event_key { EVENT_KEYS(ENUMERATOR) EVENT_KEY_COUNT };
#undef ENUMERATOR
/* clang-format on */

/* The one userdata that keeps a task, and its session, for all of that task's events. */
struct pin {
    struct task *task;
    const struct handle *handle;
    const struct table *keys;
};

/* The user values of an e. */
enum {
    EVENT_PIN = 1,
    EVENT_FIELDS, /* its f, once that has been made */
    EVENT_USER_VALUES = EVENT_FIELDS,
};

struct lua_event {
    struct event event;
    const struct pin *pin;
    uint8_t bytes[];
};

struct pin *push_pin(lua_State *L, int handle_index, struct task *task);

/* Pushes a fresh e, given its pin and the stack indexes of that and of the metatable. */
static inline void push_event(lua_State *L, const struct event *event, const struct pin *pin,
                              int pin_index, int metatable)
{
    struct lua_event *e = lua_newuserdatauv(L, sizeof(*e) + event->record.size, EVENT_USER_VALUES);

    e->event = *event;
    e->event.record.bytes = memcpy(e->bytes, event->record.bytes, event->record.size);
    e->pin = pin;
    lua_pushvalue(L, pin_index);
    lua_setiuservalue(L, -2, EVENT_PIN);
    lua_pushvalue(L, metatable);
    lua_setmetatable(L, -2);
}

/* Pushes the f of the e at a positive stack index: the same value each time. */
void push_fields_of_event(lua_State *L, int index);

static inline int push_if(lua_State *L, bool is_known, lua_Integer value)
{
    if (is_known)
        lua_pushinteger(L, value);
    return is_known;
}

/* The keys that need nothing but the event itself. */
static inline bool is_basic_key(int key)
{
    return key == KEY_NAME || (key >= KEY_TIME && key <= KEY_MISC);
}

/* Returns 0, with nothing pushed, if the value is unknown. */
static inline int push_basic_key(lua_State *L, const struct event *event, enum event_key key)
{
    const struct record *record = &event->record;
    const struct task *task = event->task;

    switch (key) {
    case KEY_TIME:
        return push_if(L, record->time != NO_TIME, (lua_Integer)record->time);
    case KEY_PID:
        return push_if(L, task->pid != -1 || RECORD_WORD(record, tid), task->pid);
    case KEY_TID:
        return push_if(L, task->tid != -1 || RECORD_WORD(record, tid), task->tid);
    case KEY_CPU:
        return push_if(L, record_cpu(record) >= 0, record_cpu(record));
    case KEY_MISC:
        return push_if(L, true, record->misc);
    case KEY_PERIOD:
        return push_if(
            L, event->period || (record->kind == RECORD_SAMPLE && record->type->period_offset),
            (lua_Integer)event->period);
    case KEY_COMM:
        lua_pushstring(L, task->comm);
        return 1;
    default:
        lua_pushstring(L, record->kind == RECORD_SAMPLE ? record->type->name
                                                        : record_kind_name(record->kind));
        return 1;
    }
}

/* Pushes one of the keys that only samples have. False, with nothing pushed, if it is unknown. */
bool push_sample_part(lua_State *L, struct session *session, const struct event *event,
                      enum event_key key);
