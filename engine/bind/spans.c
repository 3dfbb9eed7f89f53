/* perf.core.spans: what one lane of perf.timeline holds. */
#include "bind/spans.h"

#include <errno.h>

#include "export/packed_spans.h"

#define POOL_TYPE "perf.span_pool"
#define SPANS_TYPE "perf.spans"
#define COVERAGE_TYPE "perf.span_coverage"

enum {
    COLUMNS_MAX = 1 << 20
};

/* The upvalues of lane:add, so that it needs no table look-ups. */
enum {
    STORE_UPVALUE = 1,
    NUMBERS_UPVALUE,
    DETAILS_UPVALUE,
};

struct pool {
    struct span_pool spans;
    bool is_partial[STYLE_LIMIT]; /* the values of its spans are the time that they cover */
};

struct spans {
    struct span_store store;
    const struct pool *pool;
    bool is_graph; /* its spans' values are their heights */
};

void require_spans(lua_State *L, bool succeeded)
{
    if (!succeeded)
        luaL_error(L, "cannot keep the timeline: %s", g_strerror(errno));
}

struct span_store *check_spans(lua_State *L, int index)
{
    struct spans *spans = luaL_checkudata(L, index, SPANS_TYPE);

    require_spans(L, span_store_sort(&spans->store));
    return &spans->store;
}

static unsigned check_style(lua_State *L, int index)
{
    lua_Integer style = luaL_checkinteger(L, index);

    luaL_argcheck(L, style > 0 && style < STYLE_LIMIT, index, "not a style");
    return style;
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
    struct span span = {
        .start = luaL_checkinteger(L, 2),
        .stop = luaL_checkinteger(L, 3),
        .style = check_style(L, 4),
        .value = NO_VALUE,
        .height = 1,
    };
    bool is_partial = spans->pool->is_partial[span.style];

    luaL_argcheck(L, span.stop >= span.start, 3, "the span stops before it starts");
    if (spans->is_graph || is_partial || (count >= 6 && !lua_isnil(L, 6))) {
        span.value = luaL_checkinteger(L, 6);
        luaL_argcheck(L, span.value >= 0, 6, "the value is negative");
    }
    if (spans->is_graph)
        span.height = span.value;
    else if (is_partial && (uint64_t)span.value < (uint64_t)span.stop - span.start)
        span.height = span.value / (double)((uint64_t)span.stop - span.start);
    if (count >= 5 && lua_toboolean(L, 5))
        span.detail = detail_number(L, 5);
    require_spans(L, span_store_add(&spans->store, &span));
    return 0;
}

static int pool_new(lua_State *L)
{
    lua_Integer resolution = luaL_optinteger(L, 1, 0);
    struct pool *pool = host_new_object(L, sizeof(*pool), 0, POOL_TYPE);

    pool->spans.resolution = resolution;
    return 1;
}

static struct pool *check_pool(lua_State *L)
{
    return luaL_checkudata(L, 1, POOL_TYPE);
}

static int pool_free(lua_State *L)
{
    span_pool_clear(&check_pool(L)->spans);
    return 0;
}

static int pool_make_partial(lua_State *L)
{
    check_pool(L)->is_partial[check_style(L, 2)] = true;
    return 0;
}

static int pool_new_store(lua_State *L)
{
    struct pool *pool = check_pool(L);
    struct spans empty = {{.pool = &pool->spans}, pool, lua_toboolean(L, 4)};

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
    lua_pushinteger(L, span_store_count(check_spans(L, 1)));
    return 1;
}

static int spans_is_blurred(lua_State *L)
{
    lua_pushboolean(L, check_spans(L, 1)->is_blurred);
    return 1;
}

static int spans_get(lua_State *L)
{
    struct span_store *store = check_spans(L, 1);
    lua_Unsigned index = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;

    luaL_argcheck(L, index < span_store_count(store), 2, "no such span");

    const struct span *span = span_store_get(store, index);

    require_spans(L, span);
    lua_pushinteger(L, span->start);
    lua_pushinteger(L, span->stop);
    lua_pushinteger(L, span->style);
    lua_pushinteger(L, span->detail);
    if (span->value == NO_VALUE)
        return 4;
    lua_pushinteger(L, span->value);
    return 5;
}

static int spans_extent(lua_State *L)
{
    const struct span_extent *extent = &check_spans(L, 1)->extent;

    if (!extent->is_known)
        return 0;
    lua_pushinteger(L, extent->first);
    lua_pushinteger(L, extent->last);
    lua_pushnumber(L, extent->peak);
    return 3;
}

static int coverage_free(lua_State *L)
{
    span_coverage_clear(luaL_checkudata(L, 1, COVERAGE_TYPE));
    return 0;
}

static int spans_coverage(lua_State *L)
{
    struct span_store *store = check_spans(L, 1);
    lua_Integer origin = luaL_checkinteger(L, 2), width = luaL_checkinteger(L, 4);
    double step = luaL_checknumber(L, 3);

    luaL_argcheck(L, step > 0, 3, "a column must have a length");
    luaL_argcheck(L, width > 0 && width <= COLUMNS_MAX, 4, "out of range");

    struct span_coverage *coverage = host_new_object(L, sizeof(*coverage), 0, COVERAGE_TYPE);

    *coverage = (struct span_coverage){.origin = origin, .step = step, .width = width};
    lua_toclose(L, -1);
    require_spans(L, span_store_cover(store, coverage));
    lua_newtable(L);
    for (int style = 0; style < STYLE_LIMIT; style++) {
        if (!coverage->shares[style])
            continue;
        lua_createtable(L, width, 0);
        for (int i = 0; i < width; i++) {
            lua_pushnumber(L, coverage->shares[style][i]);
            lua_rawseti(L, -2, i + 1);
        }
        lua_rawseti(L, -2, style);
    }
    return 1;
}

static int spans_write_packed(lua_State *L)
{
    require_spans(
        L, write_packed_spans(host_check_file(L, 2), check_spans(L, 1), luaL_checkinteger(L, 3)));
    return 0;
}

void bind_spans(lua_State *L)
{
    static const luaL_Reg pool_methods[] = {
        {"new_store", pool_new_store},
        {"make_partial", pool_make_partial},
        {"__gc", pool_free},
        {NULL, NULL},
    };
    static const luaL_Reg methods[] = {
        {"get", spans_get},
        {"is_blurred", spans_is_blurred},
        {"extent", spans_extent},
        {"coverage", spans_coverage},
        {"write_packed", spans_write_packed},
        {"clear", spans_clear},
        {"__len", spans_count},
        {"__gc", spans_clear},
        {NULL, NULL},
    };
    static const luaL_Reg coverage_methods[] = {
        {"__close", coverage_free},
        {NULL, NULL},
    };

    host_register_methods(L, POOL_TYPE, pool_methods);
    host_register_methods(L, SPANS_TYPE, methods);
    host_register_methods(L, COVERAGE_TYPE, coverage_methods);
    lua_pushcfunction(L, pool_new);
    lua_setfield(L, -2, "new_pool");
}
