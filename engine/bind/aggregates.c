/*
 * Aggregates whose keys are Lua values. The first word of a key has the kind of each value, and
 * each value has one word. That of a string is its address: Lua has one copy of each short string,
 * and of a long one we keep the first that we meet.
 */
#include <math.h>

#include "analysis/aggregate.h"
#include "bind/handle.h"
#include "bind/histogram.h"

#define AGGREGATE_TYPE "perf.aggregate"

enum {
    MOST_KEYS = MOST_KEY_WORDS - 2, /* beside the kinds and the interval */
    LONGEST_INTERNED = 40,
    KIND_BITS = 4,
};

enum key_kind {
    KIND_NIL,
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_FLOAT,
    KIND_STRING,
};

/* The upvalues of an aggregate's functions. */
#define SELF lua_upvalueindex(1)
#define STRINGS lua_upvalueindex(2) /* each by its address, and by whatever stands for it */
#define TEXT_OF lua_upvalueindex(3) /* function(key, position): the string for any other value */

struct lua_aggregate {
    struct aggregate aggregate;
    int key_count, value_count;
    uint32_t ignored_keys, whole_values; /* a bit for each */
    bool needs_values;
    int64_t interval_ns;         /* or 0 */
    const struct handle *handle; /* the clock of the intervals */
};

/* Replaces the key at a stack index with the one string that stands for it. */
static void make_canonical(lua_State *L, int index)
{
    lua_pushvalue(L, index);
    if (lua_rawget(L, STRINGS) == LUA_TNIL) {
        lua_pushvalue(L, TEXT_OF);
        lua_pushvalue(L, index);
        lua_pushinteger(L, index - 1);
        lua_call(L, 2, 1);
        lua_remove(L, -2);
    }
    lua_replace(L, index);
}

static inline enum key_kind read_number_key(lua_State *L, int index, uint64_t *word)
{
    int is_whole;

    *word = lua_tointegerx(L, index, &is_whole);
    if (is_whole)
        return KIND_INTEGER;

    double number = lua_tonumber(L, index);

    memcpy(word, &number, sizeof(*word));
    return KIND_FLOAT;
}

static inline enum key_kind read_key(lua_State *L, int index, uint64_t *word)
{
    int type = lua_type(L, index);
    size_t length = SIZE_MAX;

    if (type == LUA_TNUMBER)
        return read_number_key(L, index, word);
    if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
        *word = lua_toboolean(L, index);
        return type == LUA_TNIL ? KIND_NIL : KIND_BOOLEAN;
    }
    if (type == LUA_TSTRING)
        *word = (uintptr_t)lua_tolstring(L, index, &length);
    if (length > LONGEST_INTERNED) {
        make_canonical(L, index);
        *word = (uintptr_t)lua_tostring(L, index);
    }
    return KIND_STRING;
}

static uint64_t current_interval(lua_State *L, const struct lua_aggregate *self)
{
    const struct event *event = self->handle ? self->handle->current : NULL;

    if (!event)
        return luaL_error(L, "an aggregate with an interval is filled by the handlers of events");

    uint64_t time = event->record.time, first = session_counts(self->handle->session)->first_time;

    return time == NO_TIME || time < first ? 0 : (time - first) / self->interval_ns;
}

static inline struct addend read_value(lua_State *L, const struct lua_aggregate *self, int position)
{
    int index = 1 + self->key_count + position, is_whole;
    struct addend value = {.is_known = true};

    if (!self->needs_values && lua_isnoneornil(L, index))
        return (struct addend){0};
    value.whole = lua_tointegerx(L, index, &is_whole);
    if (is_whole)
        return value;
    value.fraction = luaL_checknumber(L, index);
    luaL_argcheck(L, !(self->whole_values >> position & 1), index,
                  "a whole number is expected: take a smaller unit, or math.floor");
    luaL_argcheck(L, isfinite(value.fraction), index, "a finite number is expected");
    return value;
}

/* Keeps the strings of a new row's key alive. */
static void anchor_strings(lua_State *L, int key_count)
{
    for (int index = 2; index <= 1 + key_count; index++) {
        if (lua_type(L, index) == LUA_TSTRING) {
            lua_pushvalue(L, index);
            lua_rawsetp(L, STRINGS, lua_tostring(L, index));
        }
    }
}

static int add(lua_State *L)
{
    struct lua_aggregate *self = lua_touserdata(L, SELF);
    int given = lua_gettop(L) - 1 - self->key_count;
    uint64_t key[MOST_KEY_WORDS], *word = key + 1, kinds = 0;
    struct addend values[1 + MOST_STATISTICS];

    if (given > self->value_count || given < (self->needs_values ? self->value_count : 0))
        return luaL_error(L, "this aggregate takes :add() with %d key(s) and then %d value(s)",
                          self->key_count, self->value_count);
    for (int i = 0; i < self->key_count; i++)
        if (!(self->ignored_keys >> i & 1))
            kinds |= (uint64_t)read_key(L, 2 + i, word++) << (KIND_BITS * i);
    key[0] = kinds;
    if (self->interval_ns)
        *word = current_interval(L, self);
    values[0].is_known = true; /* for a count of the calls themselves */
    for (int position = 1; position <= self->value_count; position++)
        values[position] = read_value(L, self, position);

    uint64_t *row = aggregate_find(&self->aggregate, key);

    if (!row) {
        anchor_strings(L, self->key_count);
        row = aggregate_insert(&self->aggregate, key);
    }
    aggregate_add(&self->aggregate, row, values);
    return 0;
}

static void push_key(lua_State *L, enum key_kind kind, uint64_t word)
{
    double number;

    memcpy(&number, &word, sizeof(number));
    if (kind == KIND_STRING)
        lua_rawgetp(L, STRINGS, (const void *)(uintptr_t)word);
    else if (kind == KIND_INTEGER)
        lua_pushinteger(L, (lua_Integer)word);
    else if (kind == KIND_FLOAT)
        lua_pushnumber(L, number);
    else if (kind == KIND_BOOLEAN)
        lua_pushboolean(L, word != 0);
    else
        lua_pushnil(L);
}

static void push_cell(lua_State *L, enum statistic statistic, const union cell *cell)
{
    if (statistic == STATISTIC_COUNT)
        lua_pushinteger(L, cell->count);
    else if (statistic == STATISTIC_SUM)
        push_sum(L, cell->sum);
    else if (statistic == STATISTIC_HISTOGRAM && cell->histogram)
        histogram_merge(push_histogram(L), cell->histogram);
    else if (statistic != STATISTIC_HISTOGRAM && cell->extreme.is_known)
        lua_pushinteger(L, cell->extreme.value);
    else
        lua_pushnil(L);
}

static int read_row(lua_State *L)
{
    const struct lua_aggregate *self = lua_touserdata(L, SELF);
    const struct aggregate *aggregate = &self->aggregate;
    lua_Unsigned number = luaL_checkinteger(L, 1) - 1u;

    luaL_argcheck(L, number < aggregate->row_count, 1, "no such row");
    luaL_checkstack(L, MOST_KEY_WORDS + MOST_STATISTICS, NULL);

    uint64_t *row = aggregate->rows[number], *word = row + 1;

    for (int i = 0; i < self->key_count; i++)
        if (!(self->ignored_keys >> i & 1))
            push_key(L, row[0] >> (KIND_BITS * i) & ((1 << KIND_BITS) - 1), *word++);
    if (self->interval_ns)
        lua_pushinteger(L, (lua_Integer)*word * self->interval_ns);
    for (unsigned i = 0; i < aggregate->column_count; i++)
        push_cell(L, aggregate->columns[i].statistic, &aggregate_cells(aggregate, row)[i]);
    return lua_gettop(L) - 1;
}

static int count_rows(lua_State *L)
{
    const struct lua_aggregate *self = lua_touserdata(L, SELF);

    lua_pushinteger(L, (lua_Integer)self->aggregate.row_count);
    return 1;
}

static int clear(lua_State *L)
{
    aggregate_clear(&((struct lua_aggregate *)lua_touserdata(L, SELF))->aggregate);
    return 0;
}

static int set_clock(lua_State *L)
{
    ((struct lua_aggregate *)lua_touserdata(L, SELF))->handle = check_handle(L, 1);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, SELF, 1);
    return 0;
}

static int collect(lua_State *L)
{
    aggregate_clear(&((struct lua_aggregate *)luaL_checkudata(L, 1, AGGREGATE_TYPE))->aggregate);
    return 0;
}

/* From the array on top of the stack. */
static void describe_keys(lua_State *L, struct lua_aggregate *self)
{
    if (luaL_len(L, -1) > MOST_KEYS)
        luaL_error(L, "an aggregate has at most %d keys", MOST_KEYS);
    self->key_count = (int)luaL_len(L, -1);
    self->aggregate.key_words = 1 + (self->interval_ns != 0);
    for (int i = 0; i < self->key_count; i++, lua_pop(L, 1)) {
        lua_geti(L, -1, i + 1);
        self->ignored_keys |= !lua_toboolean(L, -1) << i;
        self->aggregate.key_words += lua_toboolean(L, -1);
    }
}

static void describe_columns(lua_State *L, struct lua_aggregate *self)
{
    static const char *const statistics[] = {"count", "sum", "min", "max", "histogram", NULL};
    lua_Integer count = luaL_len(L, -1);

    for (int i = 0; i < count; i++, lua_pop(L, 3)) {
        lua_geti(L, -1, i + 1);
        lua_getfield(L, -1, "statistic");
        lua_getfield(L, -2, "of");

        enum statistic statistic = luaL_checkoption(L, -2, NULL, statistics);
        lua_Unsigned value = lua_tointeger(L, -1);

        if (i == MOST_STATISTICS || value > MOST_STATISTICS)
            luaL_error(L, "an aggregate has at most %d statistics", MOST_STATISTICS);
        self->aggregate.columns[self->aggregate.column_count++] =
            (struct aggregate_column){statistic, value};
        self->value_count = MAX(self->value_count, (int)value);
        self->whole_values |= (statistic > STATISTIC_SUM) << value;
    }
}

static int new_aggregate(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"add", add},     {"read", read_row},       {"count", count_rows},
        {"clear", clear}, {"set_clock", set_clock}, {NULL, NULL},
    };

    lua_settop(L, 1);
    luaL_newlibtable(L, functions);

    struct lua_aggregate *self = host_new_object(L, sizeof(*self), 1, AGGREGATE_TYPE);

    lua_getfield(L, 1, "interval_ns");
    self->interval_ns = lua_tointeger(L, -1);
    self->needs_values = host_get_boolean(L, 1, "needs_values");
    lua_getfield(L, 1, "keys");
    describe_keys(L, self);
    lua_getfield(L, 1, "statistics");
    describe_columns(L, self);
    lua_settop(L, 3);
    lua_getfield(L, 1, "strings");
    luaL_checktype(L, -1, LUA_TTABLE);
    lua_getfield(L, 1, "text_of");
    luaL_setfuncs(L, functions, 3);
    return 1;
}

void bind_aggregates(lua_State *L)
{
    static const luaL_Reg metamethods[] = {{"__gc", collect}, {NULL, NULL}};

    host_register_methods(L, AGGREGATE_TYPE, metamethods);
    lua_pushcfunction(L, new_aggregate);
    lua_setfield(L, -2, "new");
}
