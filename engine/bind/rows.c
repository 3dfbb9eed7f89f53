/* perf.core.rows: makes and sorts the arrays in which a report's table keeps its columns. */
#include "analysis/row_order.h"
#include "bind/bindings.h"

static int check_count(lua_State *L, int index)
{
    lua_Integer count = luaL_checkinteger(L, index);

    luaL_argcheck(L, count >= 0 && count <= INT_MAX, index, "not a number of rows");
    return (int)count;
}

static int new_array(lua_State *L)
{
    lua_createtable(L, check_count(L, 1), 0);
    return 1;
}

/* A string stays alive in its column. */
static struct sort_cell to_cell(lua_State *L, int type)
{
    if (type == LUA_TSTRING)
        return (struct sort_cell){CELL_TEXT, .text = lua_tostring(L, -1)};
    if (type == LUA_TBOOLEAN)
        return (struct sort_cell){CELL_BOOLEAN, true, .integer = lua_toboolean(L, -1)};
    if (lua_isinteger(L, -1))
        return (struct sort_cell){CELL_NUMBER, true, .integer = lua_tointeger(L, -1)};
    return (struct sort_cell){type == LUA_TNUMBER ? CELL_NUMBER : CELL_UNKNOWN,
                              .number = lua_tonumber(L, -1)};
}

static int order(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);

    size_t count = check_count(L, 2), key_count = lua_rawlen(L, 1);
    size_t descending_count = check_count(L, 3);
    uint32_t *places = lua_newuserdatauv(L, count * sizeof(*places), 0);

    for (size_t key = 0; key < key_count; key++, lua_pop(L, 1))
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)key + 1) == LUA_TTABLE, 1,
                      "arrays expected");

    /* These are too large to leave to the collector. Nothing raises an error until they are freed.
     */
    struct sort_cell *cells = g_new(struct sort_cell, count * key_count);

    for (size_t key = 0; key < key_count; key++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)key + 1);
        for (size_t row = 0; row < count; row++, lua_pop(L, 1))
            cells[row * key_count + key] = to_cell(L, lua_rawgeti(L, -1, (lua_Integer)row + 1));
    }
    order_rows(places, count, (struct sort_keys){cells, key_count, descending_count});
    g_free(cells);
    lua_createtable(L, (int)count, 0);
    for (size_t row = 0; row < count; row++) {
        lua_pushinteger(L, places[row] + 1);
        lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
    return 1;
}

void bind_rows(lua_State *L)
{
    static const luaL_Reg functions[] = {{"array", new_array}, {"order", order}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
