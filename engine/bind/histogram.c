#include "bind/histogram.h"

#include <math.h>

#include "bind/bindings.h"

#define OVERFLOW "the histogram's count overflows"

/* Methods have the metatable as their upvalue, which spares add() a look-up in the registry. */
static struct histogram *check_histogram(lua_State *L, int index)
{
    struct histogram *h = lua_touserdata(L, index);
    if (!h || !lua_getmetatable(L, index) || !lua_rawequal(L, -1, lua_upvalueindex(1)))
        luaL_typeerror(L, index, HISTOGRAM_TYPE);
    lua_pop(L, 1);
    return h;
}

struct histogram *push_histogram(lua_State *L)
{
    return host_new_object(L, sizeof(struct histogram), 0, HISTOGRAM_TYPE);
}

void push_sum(lua_State *L, struct sum sum)
{
    if (sum.rest)
        lua_pushnumber(L, sum_value(sum));
    else
        lua_pushinteger(L, sum.whole);
}

static int add(lua_State *L)
{
    struct histogram *h = check_histogram(L, 1);
    lua_Integer value = luaL_checkinteger(L, 2), count = luaL_optinteger(L, 3, 1);

    luaL_argcheck(L, count >= 0, 3, "a count cannot be negative");
    return histogram_add(h, value, count) ? 0 : luaL_error(L, OVERFLOW);
}

static int merge(lua_State *L)
{
    if (!histogram_merge(check_histogram(L, 1), check_histogram(L, 2)))
        return luaL_error(L, OVERFLOW);
    lua_settop(L, 1);
    return 1;
}

static int count(lua_State *L)
{
    lua_pushinteger(L, check_histogram(L, 1)->count);
    return 1;
}

static int sum(lua_State *L)
{
    push_sum(L, check_histogram(L, 1)->sum);
    return 1;
}

/* An empty histogram has no statistics. */
static int push_statistic(lua_State *L, const struct histogram *h, lua_Integer value)
{
    h->count ? lua_pushinteger(L, value) : lua_pushnil(L);
    return 1;
}

static int min(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);

    return push_statistic(L, h, h->min);
}

static int max(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);

    return push_statistic(L, h, h->max);
}

static int mean(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);

    h->count ? lua_pushnumber(L, sum_value(h->sum) / (double)h->count) : lua_pushnil(L);
    return 1;
}

static int percentile(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    lua_Number percent = luaL_checknumber(L, 2);

    luaL_argcheck(L, percent >= 0 && percent <= 100, 2, "a percentile is from 0 to 100");
    return push_statistic(L, h, histogram_percentile(h, percent));
}

static int buckets(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);

    lua_createtable(L, (int)h->used, 0);
    for (size_t i = 0; i < h->used; i++) {
        struct bucket bucket = h->buckets[i];

        lua_createtable(L, 0, 3);
        host_set_integer(L, "low", bucket.low);
        host_set_integer(L, "high", bucket_high(&bucket));
        host_set_integer(L, "count", bucket.count);
        host_append(L);
    }
    return 1;
}

/* h:restore(min, max, sum) gives the exact totals back to one that was refilled from buckets. */
static int restore(lua_State *L)
{
    struct histogram *h = check_histogram(L, 1);
    lua_Integer least = luaL_checkinteger(L, 2), greatest = luaL_checkinteger(L, 3);
    lua_Number total = luaL_checknumber(L, 4);

    if (!histogram_has_range(h, least, greatest))
        return luaL_error(L, "a histogram's least and greatest values disagree with its buckets");
    if (fabs(total) > 0x1p64 * (double)h->count)
        return luaL_error(L, "a histogram's sum is more than its values can make");
    h->min = least;
    h->max = greatest;
    h->sum = lua_isinteger(L, 4) ? (struct sum){.whole = lua_tointeger(L, 4)}
                                 : (struct sum){.rest = total};
    return 0;
}

/* For `pairs`, and so for JSON: the results of the methods that take no argument. */
static int summary(lua_State *L)
{
    static const luaL_Reg parts[] = {{"count", count}, {"sum", sum},   {"min", min},
                                     {"max", max},     {"mean", mean}, {"buckets", buckets}};

    lua_getglobal(L, "next");
    lua_newtable(L);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i].func(L);
        lua_setfield(L, -2, parts[i].name);
    }
    return 2;
}

static int to_string(lua_State *L)
{
    check_histogram(L, 1);
    host_require(L, "perf.report.render.text");
    lua_getfield(L, -1, "histogram");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int collect(lua_State *L)
{
    histogram_clear(check_histogram(L, 1));
    return 0;
}

static int new_histogram(lua_State *L)
{
    push_histogram(L);
    return 1;
}

static int is_histogram(lua_State *L)
{
    lua_pushboolean(L, luaL_testudata(L, 1, HISTOGRAM_TYPE) != NULL);
    return 1;
}

void bind_histograms(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"add", add},
        {"merge", merge},
        {"count", count},
        {"sum", sum},
        {"min", min},
        {"max", max},
        {"mean", mean},
        {"percentile", percentile},
        {"buckets", buckets},
        {"restore", restore},
        {"__tostring", to_string},
        {"__pairs", summary},
        {"__gc", collect},
        {0},
    };
    static const luaL_Reg functions[] = {
        {"new", new_histogram}, {"is_histogram", is_histogram}, {0}};

    luaL_newmetatable(L, HISTOGRAM_TYPE);
    lua_pushvalue(L, -1);
    luaL_setfuncs(L, methods, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_setfuncs(L, functions, 0);
}
