#include "bind/recorder_system.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/host.h"
#include "symbols/elf_file.h"

static int push_build_id(lua_State *L, struct build_id id)
{
    if (id.size)
        lua_pushlstring(L, (const char *)id.bytes, id.size);
    else
        lua_pushnil(L);
    return 1;
}

static int file_build_id(lua_State *L)
{
    return push_build_id(L, build_id_of_file(luaL_checkstring(L, 1)));
}

static int notes_build_id(lua_State *L)
{
    return push_build_id(L, build_id_from_notes(luaL_checkstring(L, 1)));
}

static int read_clock(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)clock_ns((clockid_t)luaL_checkinteger(L, 1)));
    return 1;
}

static int descriptor_of(lua_State *L)
{
    lua_pushinteger(L, fileno(host_check_file(L, 1)));
    return 1;
}

static int close_on_exec(lua_State *L)
{
    fcntl((int)luaL_checkinteger(L, 1), F_SETFD, FD_CLOEXEC);
    return 0;
}

static int user_id(lua_State *L)
{
    const struct passwd *user = getpwnam(luaL_checkstring(L, 1));

    if (!user)
        return 0;
    lua_pushinteger(L, user->pw_uid);
    return 1;
}

/* Takes all that is allowed; past the hard limit too, for root. Returns whether that is more. */
static int raise_descriptor_limit(lua_State *L)
{
    rlim_t wanted = luaL_checkinteger(L, 1);
    struct rlimit now;

    getrlimit(RLIMIT_NOFILE, &now);
    lua_pushboolean(
        L, (wanted > now.rlim_max && !setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, wanted})) ||
               (now.rlim_cur < now.rlim_max &&
                !setrlimit(RLIMIT_NOFILE, &(struct rlimit){now.rlim_max, now.rlim_max})));
    return 1;
}

/* core.record.uname() -> { host, release, machine } */
static int describe_kernel(lua_State *L)
{
    struct utsname names;

    uname(&names);
    lua_newtable(L);
    host_set_string(L, "host", names.nodename);
    host_set_string(L, "release", names.release);
    host_set_string(L, "machine", names.machine);
    return 1;
}

void open_recorder_system(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"build_id_of_file", file_build_id},
        {"build_id_of_notes", notes_build_id},
        {"clock_ns", read_clock},
        {"close_on_exec", close_on_exec},
        {"descriptor", descriptor_of},
        {"raise_descriptor_limit", raise_descriptor_limit},
        {"uname", describe_kernel},
        {"user_id", user_id},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
    host_set_integer(L, "page_size", getpagesize());
}
