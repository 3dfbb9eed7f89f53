/* What Lua's own library lacks of files, terminals and signals. Failures return nil, message. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <malloc.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/place.h"
#include "bind/bindings.h"
#include "data/decoder.h"

static int failure(lua_State *L, const char *path)
{
    return luaL_fileresult(L, false, path);
}

static int stat_path(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    struct stat status;

    if (stat(path, &status) != 0)
        return failure(L, path);
    lua_newtable(L);
    host_set_string(L, "type",
                    S_ISREG(status.st_mode)   ? "file"
                    : S_ISDIR(status.st_mode) ? "directory"
                                              : "other");
    host_set_boolean(L, "fifo", S_ISFIFO(status.st_mode));
    host_set_boolean(L, "link", g_file_test(path, G_FILE_TEST_IS_SYMLINK));
    host_set_integer(L, "mode", status.st_mode & ACCESSPERMS);
    host_set_integer(L, "owner", status.st_uid);
    host_set_integer(L, "size", status.st_size);
    host_set_integer(L, "modified", timespec_ns(status.st_mtim));
    host_set_integer(L, "device", (lua_Integer)status.st_dev);
    host_set_integer(L, "inode", (lua_Integer)status.st_ino);
    return 1;
}

static int is_below(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* core.system.list(folder): the names in it, in no order */
static int list_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    g_autofree struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_below, NULL);

    if (count < 0)
        return failure(L, path);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, entries[i]->d_name);
        lua_rawseti(L, -2, i + 1);
        free(entries[i]);
    }
    return 1;
}

/* core.system.mkdir(path): like mkdir -p, with the care of base/place.h */
static int make_path(lua_State *L)
{
    g_autoptr(GError) error = NULL;

    lua_pushboolean(L, make_folders(luaL_checkstring(L, 1), &error));
    lua_pushstring(L, error ? error->message : NULL);
    return 2;
}

/* core.system.remove(path): like os.remove, with the same care */
static int remove_file(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    g_autoptr(GError) error = NULL;
    struct place place;
    bool is_removed = place_find(&place, path, PLACE_OF_LINK, &error) &&
                      (unlinkat(place.folder, place.name,
                                S_ISDIR(place.status.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
                       fail_at(&error, path));

    place_close(&place);
    lua_pushboolean(L, is_removed);
    lua_pushstring(L, error ? error->message : NULL);
    return 2;
}

static int real_path(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    char resolved[PATH_MAX];

    if (!realpath(path, resolved))
        return failure(L, path);
    lua_pushstring(L, resolved);
    return 1;
}

static int read_link(lua_State *L)
{
    g_autofree char *target = g_file_read_link(luaL_checkstring(L, 1), NULL);

    lua_pushstring(L, target);
    return 1;
}

/* core.system.magic(path): a file's first bytes, or those that it unpacks to */
static int read_magic(lua_State *L)
{
    enum {
        MAGIC_SIZE = 8,
        PACKED_SIZE = 256 << 10, /* zstd unpacks only whole blocks */
    };
    const char *path = luaL_checkstring(L, 1);
    uint8_t *start = lua_newuserdatauv(L, PACKED_SIZE, 0), magic[MAGIC_SIZE];
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    size_t size = MAX(pread(fd, start, PACKED_SIZE, 0), 0), magic_size = MAGIC_SIZE;
    struct decoder *decoder = decoder_new(file_kind_of((struct bytes){start, size}));
    struct cursor packed = cursor_over(start, size, false);

    if (fd >= 0)
        close(fd);
    if (decoder) {
        size = decoder_run(decoder, &packed, magic, &magic_size) ? magic_size : 0;
        start = magic;
        decoder_free(decoder);
    }
    lua_pushlstring(L, (const char *)start, MIN(size, MAGIC_SIZE));
    return 1;
}

/* core.system.flush(file): unlike file:flush(), it also tells of an earlier write that failed */
static int flush_file(lua_State *L)
{
    FILE *file = host_check_file(L, 1);
    bool is_flushed = fflush(file) == 0;

    if (!is_flushed || !ferror(file))
        return luaL_fileresult(L, is_flushed, NULL);
    luaL_pushfail(L);
    lua_pushliteral(L, "a write failed; is the disk full?"); /* stdio does not keep the reason */
    return 2;
}

/* core.system.terminal(file): its columns and rows, or nothing if it is not a terminal */
static int terminal(lua_State *L)
{
    struct winsize size;

    if (ioctl(fileno(host_check_file(L, 1)), TIOCGWINSZ, &size) != 0)
        return 0;
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    return 2;
}

static int cpu_count(lua_State *L)
{
    cpu_set_t allowed;

    lua_pushinteger(L, sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : (int)g_get_num_processors());
    return 1;
}

/* core.system.interrupted(): the number of the signal, or false */
static int was_interrupted(lua_State *L)
{
    if (interrupted())
        lua_pushinteger(L, interrupt_signal);
    else
        lua_pushboolean(L, false);
    return 1;
}

static int clear_interrupt(lua_State *L G_GNUC_UNUSED)
{
    interrupt_signal = 0;
    return 0;
}

/* core.system.glob_matches(pattern, text) */
static int glob_matches(lua_State *L)
{
    lua_pushboolean(L, fnmatch(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 0) == 0);
    return 1;
}

static int trim_heap(lua_State *L G_GNUC_UNUSED)
{
    malloc_trim(0);
    return 0;
}

void bind_system(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"stat", stat_path},
        {"list", list_folder},
        {"mkdir", make_path},
        {"remove", remove_file},
        {"realpath", real_path},
        {"readlink", read_link},
        {"magic", read_magic},
        {"flush", flush_file},
        {"terminal", terminal},
        {"cpu_count", cpu_count},
        {"interrupted", was_interrupted},
        {"clear_interrupt", clear_interrupt},
        {"glob_matches", glob_matches},
        {"trim_heap", trim_heap},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
