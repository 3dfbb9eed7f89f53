/* Copies and sorts the rows of a report's table, for lua/perf/report/table.lua. */
#include <stdlib.h>
#include <string.h>

#include "bind/bindings.h"

/* core.rows.copy_row(row, keys): a table with just those keys, made at its full size. */
static int copy_row(lua_State *L)
{
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);

    int count = (int)lua_rawlen(L, 2);

    lua_createtable(L, 0, count);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, 2, i);
        lua_pushvalue(L, -1);
        lua_gettable(L, 1);
        lua_rawset(L, 3);
    }
    return 1;
}

struct cell {
    int type; /* Lua's, whose order is boolean, number, string; nil is moved to the end */
    bool is_integer;
    union {
        lua_Integer integer;
        lua_Number number;
        const char *text; /* the row keeps it alive */
    };
};

struct order {
    size_t key_count, descending_count;
    struct cell cells[]; /* those of the first row, then of the second */
};

static struct cell to_cell(lua_State *L, int type)
{
    if (type == LUA_TSTRING)
        return (struct cell){type, .text = lua_tostring(L, -1)};
    if (type == LUA_TBOOLEAN)
        return (struct cell){type, true, .integer = lua_toboolean(L, -1)};
    if (lua_isinteger(L, -1))
        return (struct cell){type, true, .integer = lua_tointeger(L, -1)};
    return (struct cell){type == LUA_TNIL ? LUA_NUMTYPES : type, .number = lua_tonumber(L, -1)};
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static long double number_of(const struct cell *cell)
{
    return cell->is_integer ? (long double)cell->integer : cell->number;
}

static int compare_cells(const struct cell *a, const struct cell *b)
{
    if (a->type == LUA_TSTRING)
        return strcmp(a->text, b->text);
    if (a->is_integer && b->is_integer)
        return COMPARE(a->integer, b->integer);
    return COMPARE(number_of(a), number_of(b));
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct order *order = data;
    size_t first = *(const size_t *)left, second = *(const size_t *)right;

    for (size_t i = 0; i < order->key_count; i++) {
        const struct cell *a = &order->cells[first * order->key_count + i];
        const struct cell *b = &order->cells[second * order->key_count + i];

        if (a->type != b->type)
            return a->type - b->type;

        int sign = i < order->descending_count ? compare_cells(b, a) : compare_cells(a, b);

        if (sign)
            return sign;
    }
    return COMPARE(first, second);
}

/*
 * core.rows.sorted_rows(rows, keys, descending_count): a new array, in which the first so many keys
 * descend and the others ascend. Unknown values come last either way, and ties keep their order.
 */
static int sorted_rows(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);

    size_t count = lua_rawlen(L, 1), key_count = lua_rawlen(L, 2);
    size_t descending_count = luaL_checkinteger(L, 3);
    size_t *places = lua_newuserdatauv(L, count * sizeof(*places), 0);
    struct order *order =
        lua_newuserdatauv(L, sizeof(*order) + count * key_count * sizeof(struct cell), 0);

    *order = (struct order){key_count, descending_count};
    for (size_t row = 0; row < count; row++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_rawgeti(L, 1, row + 1) == LUA_TTABLE, 1, "rows expected");
        for (size_t i = 0; i < key_count; i++, lua_pop(L, 1)) {
            lua_rawgeti(L, 2, i + 1);
            order->cells[row * key_count + i] = to_cell(L, lua_rawget(L, -2));
        }
        places[row] = row;
    }
    qsort_r(places, count, sizeof(*places), compare_rows, order);
    lua_createtable(L, (int)count, 0);
    for (size_t row = 0; row < count; row++) {
        lua_rawgeti(L, 1, places[row] + 1);
        lua_rawseti(L, -2, row + 1);
    }
    return 1;
}

void bind_rows(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"copy_row", copy_row}, {"sorted_rows", sorted_rows}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
