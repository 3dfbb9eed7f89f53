/*
 * perf.histogram(): a distribution of integers in log-linear buckets.
 *
 * Each power of two is cut into 64 buckets, so values under 128 are exact and the middle of any
 * other bucket is within 0.8% of what it holds. Only the buckets in use are stored, in order, in a
 * userdata that the collector accounts for: a script may keep a histogram for every thread.
 */
#include "bind/histogram.h"

#include <math.h>
#include <string.h>

#include "bind/bindings.h"

enum {
    PRECISION_BITS = 6,
    STEPS = 1 << PRECISION_BITS
};

struct bucket {
    lua_Integer low, count;
};

struct histogram {
    lua_Integer count, min, max;
    lua_Integer sum;
    double excess; /* the part of the sum that an integer cannot hold */
    size_t used, room;
    struct bucket *buckets; /* the user value's memory */
    uint16_t *hints;        /* after those: where buckets were last found, by a hash of `low` */
};

/* The bits in which the values of one bucket differ. */
static lua_Integer low_bits(lua_Integer value)
{
    uint64_t magnitude = value < 0 ? ~value : value;
    int width = 63 - __builtin_clzll(magnitude | STEPS) - PRECISION_BITS;
    return ((lua_Integer)1 << width) - 1;
}

static lua_Integer high_of(const struct bucket *bucket)
{
    return bucket->low | low_bits(bucket->low);
}

/* Methods have the metatable as their upvalue, which spares add() a look-up in the registry. */
static struct histogram *check_histogram(lua_State *L, int index)
{
    struct histogram *h = lua_touserdata(L, index);
    if (!h || !lua_getmetatable(L, index) || !lua_rawequal(L, -1, lua_upvalueindex(1)))
        luaL_typeerror(L, index, HISTOGRAM_TYPE);
    lua_pop(L, 1);
    return h;
}

/* The position of the first bucket that does not start below low. The loop has no branch. */
static size_t position_of(const struct histogram *h, lua_Integer low)
{
    if (!h->used)
        return 0;
    size_t first = 0;
    for (size_t length = h->used; length > 1; length -= length / 2)
        first += h->buckets[first + length / 2].low < low ? length / 2 : 0;
    return first + (h->buckets[first].low < low);
}

/* The bucket that starts at low, or NULL. */
static inline struct bucket *find_bucket(const struct histogram *h, lua_Integer low)
{
    if (!h->used)
        return NULL;
    uint16_t *hint = &h->hints[(low * UINT64_C(0x9e3779b97f4a7c15)) >> 48 & (h->room - 1)];
    if (h->buckets[*hint].low != low)
        *hint = MIN(position_of(h, low), h->used - 1);
    return h->buckets[*hint].low == low ? &h->buckets[*hint] : NULL;
}

/* h is at stack index 1, here and in count_value(). */
static void grow(lua_State *L, struct histogram *h)
{
    size_t room = h->room ? 2 * h->room : 4;
    struct bucket *buckets =
        host_new_object(L, room * (sizeof *buckets + sizeof *h->hints), 0, NULL);
    if (h->used)
        memcpy(buckets, h->buckets, h->used * sizeof *buckets);
    lua_setiuservalue(L, 1, 1);
    h->buckets = buckets;
    h->hints = (uint16_t *)(buckets + room);
    h->room = room;
}

static void count_value(lua_State *L, struct histogram *h, lua_Integer value, lua_Integer count)
{
    if (count > LUA_MAXINTEGER - h->count)
        luaL_error(L, "the histogram's count overflows");
    lua_Integer low = value & ~low_bits(value);
    struct bucket *bucket = find_bucket(h, low);
    if (!bucket) {
        if (h->used == h->room)
            grow(L, h);
        size_t at = position_of(h, low);
        bucket = &h->buckets[at];
        memmove(bucket + 1, bucket, (h->used++ - at) * sizeof *bucket);
        *bucket = (struct bucket){.low = low};
    }
    bucket->count += count;
    h->count += count;
}

static void add_to_sum(struct histogram *h, lua_Integer value, lua_Integer count)
{
    lua_Integer sum;
    if (__builtin_mul_overflow(value, count, &sum) || __builtin_add_overflow(h->sum, sum, &sum))
        h->excess += (double)value * count;
    else
        h->sum = sum;
}

static void widen(struct histogram *h, lua_Integer min, lua_Integer max)
{
    h->min = MIN(h->min, min);
    h->max = MAX(h->max, max);
}

bool histogram_add_within(struct histogram *h, lua_Integer value)
{
    struct bucket *bucket = find_bucket(h, value & ~low_bits(value));
    if (!bucket || value > h->max || h->count == LUA_MAXINTEGER)
        return false;
    bucket->count++;
    h->count++;
    add_to_sum(h, value, 1);
    widen(h, value, value);
    return true;
}

static int histogram_add(lua_State *L)
{
    struct histogram *h = check_histogram(L, 1);
    lua_Integer value = luaL_checkinteger(L, 2), count = luaL_optinteger(L, 3, 1);
    luaL_argcheck(L, count >= 0, 3, "a count cannot be negative");
    if (count) {
        count_value(L, h, value, count);
        add_to_sum(h, value, count);
        widen(h, value, value);
    }
    return 0;
}

static int histogram_merge(lua_State *L)
{
    struct histogram *h = check_histogram(L, 1);
    const struct histogram other = *check_histogram(L, 2); /* a copy, since it may be h */
    for (size_t i = 0; i < other.used; i++)
        count_value(L, h, other.buckets[i].low, other.buckets[i].count);
    add_to_sum(h, other.sum, 1);
    h->excess += other.excess;
    widen(h, other.min, other.max);
    lua_settop(L, 1);
    return 1;
}

static int histogram_count(lua_State *L)
{
    lua_pushinteger(L, check_histogram(L, 1)->count);
    return 1;
}

static int histogram_sum(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    if (h->excess)
        lua_pushnumber(L, h->excess + h->sum);
    else
        lua_pushinteger(L, h->sum);
    return 1;
}

/* An empty histogram has no statistics. */
static int push_statistic(lua_State *L, const struct histogram *h, lua_Integer value)
{
    h->count ? lua_pushinteger(L, value) : lua_pushnil(L);
    return 1;
}

static int histogram_min(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    return push_statistic(L, h, h->min);
}

static int histogram_max(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    return push_statistic(L, h, h->max);
}

static int histogram_mean(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    h->count ? lua_pushnumber(L, (h->excess + h->sum) / h->count) : lua_pushnil(L);
    return 1;
}

/* The value that has a rank, from 1. The first and the last are exact. */
static lua_Integer value_at(const struct histogram *h, double rank)
{
    if (rank >= (double)h->count)
        return h->max;
    if (rank <= 1)
        return h->min;
    const struct bucket *bucket = h->buckets;
    for (lua_Integer left = rank; left > bucket->count; bucket++)
        left -= bucket->count;
    lua_Integer middle = bucket->low + (high_of(bucket) - bucket->low) / 2;
    return CLAMP(middle, h->min, h->max);
}

static int histogram_percentile(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    lua_Number percent = luaL_checknumber(L, 2);
    luaL_argcheck(L, percent >= 0 && percent <= 100, 2, "a percentile is from 0 to 100");
    /* The allowance keeps 99.9% of 1,000, which binary fractions overshoot, at rank 999. */
    return push_statistic(L, h, value_at(h, ceil(percent * h->count / 100 - 1e-9)));
}

static int histogram_buckets(lua_State *L)
{
    const struct histogram *h = check_histogram(L, 1);
    lua_createtable(L, h->used, 0);
    for (size_t i = 0; i < h->used; i++) {
        lua_createtable(L, 0, 3);
        host_set_integer(L, "low", h->buckets[i].low);
        host_set_integer(L, "high", high_of(&h->buckets[i]));
        host_set_integer(L, "count", h->buckets[i].count);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* h:restore(min, max, sum) gives the exact totals back to one that was refilled from buckets. */
static int histogram_restore(lua_State *L)
{
    struct histogram *h = check_histogram(L, 1);
    lua_Integer min = luaL_checkinteger(L, 2), max = luaL_checkinteger(L, 3);
    lua_Number sum = luaL_checknumber(L, 4);
    if (!h->used || min > max || (min & ~low_bits(min)) != h->buckets[0].low ||
        (max & ~low_bits(max)) != h->buckets[h->used - 1].low)
        return luaL_error(L, "a histogram's least and greatest values disagree with its buckets");
    if (fabs(sum) > 0x1p64 * h->count)
        return luaL_error(L, "a histogram's sum is more than its values can make");
    h->min = min;
    h->max = max;
    h->sum = lua_isinteger(L, 4) ? lua_tointeger(L, 4) : 0;
    h->excess = lua_isinteger(L, 4) ? 0 : sum;
    return 0;
}

static int histogram_tostring(lua_State *L)
{
    check_histogram(L, 1);
    host_require(L, "perf.report.render.text");
    lua_getfield(L, -1, "histogram");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int histogram_new(lua_State *L)
{
    struct histogram *h = lua_newuserdatauv(L, sizeof *h, 1);
    *h = (struct histogram){.min = LUA_MAXINTEGER, .max = LUA_MININTEGER};
    luaL_setmetatable(L, HISTOGRAM_TYPE);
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
        {"add", histogram_add},
        {"merge", histogram_merge},
        {"count", histogram_count},
        {"sum", histogram_sum},
        {"min", histogram_min},
        {"max", histogram_max},
        {"mean", histogram_mean},
        {"percentile", histogram_percentile},
        {"buckets", histogram_buckets},
        {"restore", histogram_restore},
        {"__tostring", histogram_tostring},
        {0},
    };
    static const luaL_Reg functions[] = {
        {"new", histogram_new}, {"is_histogram", is_histogram}, {0}};

    luaL_newmetatable(L, HISTOGRAM_TYPE);
    lua_pushvalue(L, -1);
    luaL_setfuncs(L, methods, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_setfuncs(L, functions, 0);
}
