/* A store of spans in Lua: what one lane of perf.timeline holds. */
#include "bind/spans.h"

#include <errno.h>

#define POOL_TYPE "perf.span_pool"
#define SPANS_TYPE "perf.spans"

enum {
    COLUMNS_MAX = 1 << 20
};

/* Those of lane:add, which save it looking anything up. */
enum {
    STORE_UPVALUE = 1,
    NUMBERS_UPVALUE,
    DETAILS_UPVALUE,
};

struct spans {
    struct span_store store;
    bool is_graph; /* its spans' values are their heights */
};

static void require(lua_State *L, bool succeeded)
{
    if (!succeeded)
        luaL_error(L, "cannot keep the timeline: %s", g_strerror(errno));
}

struct span_store *check_spans(lua_State *L)
{
    struct spans *spans = luaL_checkudata(L, 1, SPANS_TYPE);

    require(L, span_store_sort(&spans->store));
    return &spans->store;
}

struct span span_at(lua_State *L, struct span_store *store, size_t index)
{
    const struct span *span = span_store_get(store, index);

    require(L, span);
    return *span;
}

/* The number of the detail at a stack index. A new one joins the list. */
static unsigned detail_number(lua_State *L, int index)
{
    int numbers = lua_upvalueindex(NUMBERS_UPVALUE), list = lua_upvalueindex(DETAILS_UPVALUE);

    lua_pushvalue(L, index);
    if (lua_rawget(L, numbers) != LUA_TNIL)
        return lua_tointeger(L, -1);

    lua_Integer number = lua_rawlen(L, list) + 1;

    luaL_argcheck(L, number < DETAIL_LIMIT, index, "too many different details");
    lua_pushvalue(L, index);
    lua_pushinteger(L, number);
    lua_rawset(L, numbers);
    lua_pushvalue(L, index);
    lua_rawseti(L, list, number);
    return number;
}

/* lane:add(start, stop, style, detail, value) */
static int add(lua_State *L)
{
    struct spans *spans = lua_touserdata(L, lua_upvalueindex(STORE_UPVALUE));
    int count = lua_gettop(L);
    struct span span = {.start = luaL_checkinteger(L, 2), .stop = luaL_checkinteger(L, 3)};
    lua_Integer style = luaL_checkinteger(L, 4);

    luaL_argcheck(L, span.stop >= span.start, 3, "the span stops before it starts");
    luaL_argcheck(L, style > 0 && style < STYLE_LIMIT, 4, "not a style");
    span.style = style;
    span.value = NO_VALUE;
    if (spans->is_graph || (count >= 6 && !lua_isnil(L, 6))) {
        span.value = luaL_checkinteger(L, 6);
        luaL_argcheck(L, span.value >= 0, 6, "the value is negative");
    }
    span.height = spans->is_graph ? span.value : 1;
    if (count >= 5 && lua_toboolean(L, 5))
        span.detail = detail_number(L, 5);
    require(L, span_store_add(&spans->store, &span));
    return 0;
}

/* core.spans.span_pool(resolution) */
static int pool_new(lua_State *L)
{
    lua_Integer resolution = luaL_optinteger(L, 1, 0);
    struct span_pool *pool = host_new_object(L, sizeof(*pool), 0, POOL_TYPE);

    pool->resolution = resolution;
    return 1;
}

static int pool_free(lua_State *L)
{
    span_pool_clear(luaL_checkudata(L, 1, POOL_TYPE));
    return 0;
}

/* pool:spans(numbers, details, is_graph) returns a store, and the function that adds to it. */
static int spans_new(lua_State *L)
{
    struct spans empty = {{.pool = luaL_checkudata(L, 1, POOL_TYPE)}, lua_toboolean(L, 4)};

    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    *(struct spans *)host_new_object(L, sizeof(empty), 1, SPANS_TYPE) = empty;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, -1);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 3);
    lua_pushcclosure(L, add, 3);
    return 2;
}

static int spans_clear(lua_State *L)
{
    span_store_clear(&((struct spans *)luaL_checkudata(L, 1, SPANS_TYPE))->store);
    return 0;
}

static int spans_count(lua_State *L)
{
    lua_pushinteger(L, span_store_count(check_spans(L)));
    return 1;
}

static int spans_is_blurred(lua_State *L)
{
    lua_pushboolean(L, check_spans(L)->is_blurred);
    return 1;
}

/* spans:get(i) returns start, stop, style, the detail's number and the value. */
static int spans_get(lua_State *L)
{
    struct span_store *store = check_spans(L);
    lua_Unsigned index = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;

    luaL_argcheck(L, index < span_store_count(store), 2, "no such span");

    struct span span = span_at(L, store, index);

    lua_pushinteger(L, span.start);
    lua_pushinteger(L, span.stop);
    lua_pushinteger(L, span.style);
    lua_pushinteger(L, span.detail);
    if (span.value == NO_VALUE)
        return 4;
    lua_pushinteger(L, span.value);
    return 5;
}

/* spans:extent() returns the first start, the last stop and the greatest level, if it has any. */
static int spans_extent(lua_State *L)
{
    struct span_store *store = check_spans(L);
    int64_t stop = INT64_MIN;
    float height = 0;

    if (!span_store_count(store))
        return 0;
    for (size_t i = 0; i < span_store_count(store); i++) {
        struct span span = span_at(L, store, i);

        stop = MAX(stop, span.stop);
        height = MAX(height, span.height);
    }
    lua_pushinteger(L, span_at(L, store, 0).start);
    lua_pushinteger(L, stop);
    lua_pushnumber(L, height);
    return 3;
}

static void cover(double *columns, double from, double to, double height)
{
    for (size_t column = from; column < to; column++)
        columns[column] += (MIN(to, column + 1.0) - MAX(from, (double)column)) * height;
}

/* spans:coverage(t0, dt, width) returns, by style, the share of each column that it covers. */
static int spans_coverage(lua_State *L)
{
    struct span_store *store = check_spans(L);
    lua_Integer origin = luaL_checkinteger(L, 2), width = luaL_checkinteger(L, 4);
    double step = luaL_checknumber(L, 3), *columns[STYLE_LIMIT] = {0};

    luaL_argcheck(L, step > 0, 3, "a column must have a length");
    luaL_argcheck(L, width > 0 && width <= COLUMNS_MAX, 4, "out of range");
    luaL_checkstack(L, STYLE_LIMIT + 4, NULL);
    for (size_t i = 0; i < span_store_count(store); i++) {
        struct span span = span_at(L, store, i);
        double from = MAX(((double)span.start - origin) / step, 0);
        double to = MIN(((double)span.stop - origin) / step, width);
        size_t size = width * sizeof(double);

        if (from >= to)
            continue;
        if (!columns[span.style])
            columns[span.style] = memset(lua_newuserdatauv(L, size, 0), 0, size);
        cover(columns[span.style], from, to, span.height);
    }
    lua_newtable(L);
    for (int style = 0; style < STYLE_LIMIT; style++) {
        if (!columns[style])
            continue;
        lua_createtable(L, width, 0);
        for (int i = 0; i < width; i++) {
            lua_pushnumber(L, columns[style][i]);
            lua_rawseti(L, -2, i + 1);
        }
        lua_rawseti(L, -2, style);
    }
    return 1;
}

void bind_spans(lua_State *L)
{
    static const luaL_Reg pool_methods[] = {
        {"spans", spans_new},
        {"__gc", pool_free},
        {NULL, NULL},
    };
    static const luaL_Reg methods[] = {
        {"get", spans_get},
        {"is_blurred", spans_is_blurred},
        {"extent", spans_extent},
        {"coverage", spans_coverage},
        {"write_packed", spans_write_packed},
        {"write_text", spans_write_text},
        {"clear", spans_clear},
        {"__len", spans_count},
        {"__gc", spans_clear},
        {NULL, NULL},
    };

    host_register_methods(L, POOL_TYPE, pool_methods);
    host_register_methods(L, SPANS_TYPE, methods);
    lua_pushcfunction(L, pool_new);
    lua_setfield(L, -2, "span_pool");
    lua_pushcfunction(L, write_instant);
    lua_setfield(L, -2, "write_instant");
}
