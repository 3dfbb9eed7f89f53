/* base/draft.h for lua/perf/runtime/output.lua. Failures return nil, message. */
#include <fcntl.h>
#include <unistd.h>

#include "base/draft.h"
#include "bind/bindings.h"

#define DRAFT_TYPE "perf.draft"

static int push_failure(lua_State *L, GError *error)
{
    GString *message = g_string_assign(host_scratch_text(), error->message);

    g_error_free(error);
    luaL_pushfail(L);
    lua_pushstring(L, message->str);
    return 2;
}

static struct draft *check_draft(lua_State *L)
{
    struct draft *draft = luaL_checkudata(L, 1, DRAFT_TYPE);

    luaL_argcheck(L, draft->path, 1, "the output is closed");
    return draft;
}

static int begin(lua_State *L)
{
    static const char *const kinds[] = {[DRAFT_REPLACES] = "replaces",
                                        [DRAFT_KEEPS_OLD] = "keeps old",
                                        [DRAFT_IS_NEW] = "is new",
                                        NULL};
    const char *path = luaL_checkstring(L, 1);
    enum draft_kind kind = luaL_checkoption(L, 2, NULL, kinds);
    mode_t mode = luaL_checkinteger(L, 3);
    struct draft *draft = host_new_object(L, sizeof(*draft), 0, DRAFT_TYPE);
    GError *error = NULL;

    if (draft_begin(draft, path, kind, mode, &error))
        return 1;
    draft_end(draft);
    return push_failure(L, error);
}

static int close_stream(lua_State *L)
{
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);

    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

static int open_file(lua_State *L)
{
    const struct draft *draft = check_draft(L);
    luaL_Stream *stream = host_new_object(L, sizeof(*stream), 0, LUA_FILEHANDLE);
    int fd = fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);

    stream->f = fd < 0 ? NULL : fdopen(fd, draft->is_stream ? "w" : "r+");
    if (!stream->f)
        return luaL_fileresult(L, false, draft->path);
    stream->closef = close_stream;
    return 1;
}

static int is_stream(lua_State *L)
{
    lua_pushboolean(L, check_draft(L)->is_stream);
    return 1;
}

static int temporary_path(lua_State *L)
{
    GError *error = NULL;
    g_autofree char *path = draft_temporary_path(check_draft(L), &error);

    if (!path)
        return push_failure(L, error);
    lua_pushstring(L, path);
    return 1;
}

static int install(lua_State *L)
{
    GError *error = NULL;

    if (!draft_install(check_draft(L), luaL_checkstring(L, 2), &error))
        return push_failure(L, error);
    lua_pushboolean(L, true);
    return 1;
}

static int close_draft(lua_State *L)
{
    draft_end(luaL_checkudata(L, 1, DRAFT_TYPE));
    return 0;
}

void bind_drafts(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"open", open_file},  {"is_stream", is_stream}, {"temporary_path", temporary_path},
        {"install", install}, {"close", close_draft},   {"__gc", close_draft},
        {NULL, NULL},
    };

    host_register_methods(L, DRAFT_TYPE, methods);
    lua_pushcfunction(L, begin);
    lua_setfield(L, -2, "begin");
}
