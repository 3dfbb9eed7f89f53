/* SQLite databases and their prepared statements. lua/perf/sqlite.lua is the interface. */
#include <sqlite3.h>

#include "bind/bindings.h"

#define DATABASE "perf.sqlite.database"
#define STATEMENT "perf.sqlite.statement"

static int raise_error(lua_State *L, sqlite3 *database)
{
    if (sqlite3_errcode(database) == SQLITE_FULL || sqlite3_errcode(database) == SQLITE_IOERR)
        return host_fail_to_write(L, sqlite3_errmsg(database));
    lua_pushfstring(L, "SQLite: %s", sqlite3_errmsg(database));
    return lua_error(L);
}

static sqlite3 *check_database(lua_State *L)
{
    sqlite3 **database = luaL_checkudata(L, 1, DATABASE);

    if (!*database)
        luaL_error(L, "the database is closed");
    return *database;
}

/* A statement holds its database as a user value. */
static sqlite3_stmt *check_statement(lua_State *L)
{
    sqlite3_stmt **statement = luaL_checkudata(L, 1, STATEMENT);

    lua_getiuservalue(L, 1, 1);
    if (!*statement || !*(sqlite3 **)lua_touserdata(L, -1))
        luaL_error(L, "the database is closed");
    lua_pop(L, 1);
    return *statement;
}

static int database_open(lua_State *L)
{
    const char *given = luaL_checkstring(L, 1);
    /* With a folder before it, no name is taken for a URI or for ":memory:". */
    const char *path = *given == '/' ? given : lua_pushfstring(L, "./%s", given);
    sqlite3 **database = lua_newuserdatauv(L, sizeof(*database), 0);

    *database = NULL;
    luaL_setmetatable(L, DATABASE);

    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(path, database, flags, NULL);

    return status == SQLITE_OK ? 1 : raise_error(L, *database);
}

static int database_close(lua_State *L)
{
    sqlite3 **database = luaL_checkudata(L, 1, DATABASE);

    /* Statements that are still alive put off the close, but must not keep the file locked. */
    if (*database && !sqlite3_get_autocommit(*database))
        sqlite3_exec(*database, "ROLLBACK", NULL, NULL, NULL);
    sqlite3_close_v2(g_steal_pointer(database));
    return 0;
}

static int database_execute(lua_State *L)
{
    sqlite3 *database = check_database(L);

    if (sqlite3_exec(database, luaL_checkstring(L, 2), NULL, NULL, NULL) != SQLITE_OK)
        return raise_error(L, database);
    return 0;
}

/* As opposed to spaces and comments. */
static bool has_statement(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement;
    bool found = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK || statement;

    sqlite3_finalize(statement);
    return found;
}

static int database_prepare(lua_State *L)
{
    sqlite3 *database = check_database(L);
    const char *sql = luaL_checkstring(L, 2), *rest;
    sqlite3_stmt **statement = lua_newuserdatauv(L, sizeof(*statement), 1);

    *statement = NULL;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    luaL_setmetatable(L, STATEMENT);
    if (sqlite3_prepare_v2(database, sql, -1, statement, &rest) != SQLITE_OK)
        return raise_error(L, database);
    luaL_argcheck(L, *statement && !has_statement(database, rest), 2, "one statement expected");
    return 1;
}

static int bind_value(lua_State *L, int index, sqlite3_stmt *statement, int parameter)
{
    switch (lua_type(L, index)) {
    case LUA_TNIL:
        return sqlite3_bind_null(statement, parameter);
    case LUA_TBOOLEAN:
        return sqlite3_bind_int(statement, parameter, lua_toboolean(L, index));
    case LUA_TNUMBER:
        if (lua_isinteger(L, index))
            return sqlite3_bind_int64(statement, parameter, lua_tointeger(L, index));
        return sqlite3_bind_double(statement, parameter, lua_tonumber(L, index));
    default: {
        size_t size;
        const char *bytes = luaL_checklstring(L, index, &size);
        char *text = g_utf8_make_valid(bytes, size);

        /* Only given the length does SQLite promise to free the text when it fails. */
        return sqlite3_bind_text64(statement, parameter, text, strlen(text), g_free, SQLITE_UTF8);
    }
    }
}

/* statement(...): runs it with these parameters, and returns the last inserted row's id. */
static int statement_call(lua_State *L)
{
    sqlite3_stmt *statement = check_statement(L);
    sqlite3 *database = sqlite3_db_handle(statement);
    int count = lua_gettop(L) - 1, wanted = sqlite3_bind_parameter_count(statement);

    if (count != wanted)
        return luaL_error(L, "the statement takes %d values, not %d", wanted, count);
    for (int i = 1; i <= count; i++)
        if (bind_value(L, i + 1, statement, i) != SQLITE_OK)
            return raise_error(L, database);
    while (sqlite3_step(statement) == SQLITE_ROW) /* some pragmas do their work row by row */
        continue;
    if (sqlite3_reset(statement) != SQLITE_OK)
        return raise_error(L, database);
    lua_pushinteger(L, sqlite3_last_insert_rowid(database));
    return 1;
}

static int statement_collect(lua_State *L)
{
    sqlite3_stmt **statement = luaL_checkudata(L, 1, STATEMENT);

    sqlite3_finalize(g_steal_pointer(statement));
    return 0;
}

void bind_sqlite(lua_State *L)
{
    static const luaL_Reg database_methods[] = {
        {"execute", database_execute}, {"prepare", database_prepare}, {"close", database_close},
        {"__close", database_close},   {"__gc", database_close},      {NULL, NULL},
    };
    static const luaL_Reg statement_methods[] = {
        {"__call", statement_call},
        {"__gc", statement_collect},
        {NULL, NULL},
    };

    host_register_methods(L, DATABASE, database_methods);
    host_register_methods(L, STATEMENT, statement_methods);
    lua_pushcfunction(L, database_open);
    lua_setfield(L, -2, "open");
}
