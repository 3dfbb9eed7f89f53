/* Binaries in Lua: where a session found its names, and where a file has its functions. */
#include <errno.h>

#include "base/error.h"
#include "host/bindings.h"
#include "symbols/elf_file.h"

#define ELF_READER "perf.elf_reader"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

static void append(lua_State *L)
{
    lua_rawseti(L, -2, lua_rawlen(L, -2) + 1);
}

static void push_attempts(lua_State *L, const GArray *attempts)
{
    lua_newtable(L);
    for (size_t i = 0; i < attempts->len; i++) {
        const struct attempt *attempt = &g_array_index(attempts, struct attempt, i);

        lua_newtable(L);
        host_set_string(L, "role", attempt->role);
        host_set_string(L, "path", attempt->path);
        host_set_string(L, "refusal", attempt->refusal);
        host_set_string(L, "symfs_path", attempt->symfs_path);
        append(L);
    }
}

static void push_binary(lua_State *L, struct binary *binary)
{
    static const char *const kinds[] = {
        [BINARY_FILE] = "file",     [BINARY_VDSO] = "vdso",     [BINARY_JIT] = "jit",
        [BINARY_KERNEL] = "kernel", [BINARY_MODULE] = "module", [BINARY_BPF] = "bpf",
        [BINARY_OTHER] = "other",
    };
    struct explanation explanation = binary_explain(binary);

    lua_newtable(L);
    host_set_string(L, "path", binary->path);
    host_set_string(L, "kind", kinds[binary->kind]);
    host_set_build_id(L, "build_id", &binary->build_id);
    host_set_string(L, "names", explanation.names);
    host_set_boolean(L, "lines", explanation.has_lines);
    host_set_string(L, "problem", explanation.problem);
    push_attempts(L, explanation.attempts);
    lua_setfield(L, -2, "attempts");
}

/* core.binaries(session) */
static int list_binaries(lua_State *L)
{
    const GPtrArray *in_use = binaries_in_use(session_binaries(check_session(L, 1)));

    lua_newtable(L);
    for (size_t i = 0; i < in_use->len; i++) {
        push_binary(L, in_use->pdata[i]);
        append(L);
    }
    return 1;
}

static bool copy_new_file(const char *from, const char *to, int mode, GError **error)
{
    g_autofree char *content = NULL, *present = NULL, *folder = g_path_get_dirname(to);
    size_t size, present_size;

    if (!g_file_get_contents(from, &content, &size, error))
        return false;
    if (g_file_test(to, G_FILE_TEST_EXISTS))
        return (g_file_test(to, G_FILE_TEST_IS_REGULAR) &&
                g_file_get_contents(to, &present, &present_size, NULL) && size == present_size &&
                memcmp(content, present, size) == 0) ||
               fail(error, "%s is there already, with other content", to);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, "cannot make %s: %s", folder, g_strerror(errno));
    return g_file_set_contents_full(to, content, size, G_FILE_SET_CONTENTS_CONSISTENT, mode, error);
}

/* core.copy_new_file(from, to, is_private) makes folders as needed, and never replaces a file. */
static int copy_file(lua_State *L)
{
    GError *error = NULL;

    if (!copy_new_file(luaL_checkstring(L, 1), luaL_checkstring(L, 2),
                       lua_toboolean(L, 3) ? 0600 : 0666, &error))
        return host_raise(L, error);
    return 0;
}

/* What core.elf() holds while it pushes, which may raise an error. */
struct elf_reader {
    struct file *file;
    struct elf_file elf;
    GArray *segments;
};

static int close_reader(lua_State *L)
{
    struct elf_reader *reader = luaL_checkudata(L, 1, ELF_READER);

    g_clear_pointer(&reader->segments, g_array_unref);
    g_clear_pointer(&reader->file, file_free);
    elf_file_end(&reader->elf);
    return 0;
}

static void set_offset(lua_State *L, const GArray *segments, uint64_t address)
{
    for (size_t i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);

        if (address - segment->address < segment->size)
            host_set_integer(L, "offset", address - segment->address + segment->offset);
    }
}

/* Appends to the array on top of the stack. Of a name's versions, programs use the default. */
static void append_functions(lua_State *L, const struct elf_reader *reader, unsigned section_type)
{
    const struct elf_file *elf = &reader->elf;
    struct elf_symbols symbols = elf_symbols_of(elf, elf_section_of_type(elf, section_type));
    Elf_Data *versions = elf_getdata(elf_section_of_type(elf, SHT_GNU_versym).scn, NULL);

    for (size_t i = 0; i < symbols.count; i++) {
        GElf_Sym symbol;
        GElf_Versym version;
        const char *name = elf_symbol_at(&symbols, i, &symbol);

        if (!name || !elf_is_function(&symbol))
            continue;
        lua_createtable(L, 0, 3);
        host_set_string(L, "name", name);
        set_offset(L, reader->segments, symbol.st_value);
        if (section_type == SHT_DYNSYM && gelf_getversym(versions, i, &version))
            host_set_boolean(L, "default", !(version & VERSION_IS_HIDDEN));
        append(L);
    }
}

/* core.elf(path): { machine, functions = { { name, offset, default }... } }, or nil. */
static int read_elf(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    struct elf_reader *reader = lua_newuserdatauv(L, sizeof(*reader), 0);

    *reader = (struct elf_reader){0};
    luaL_setmetatable(L, ELF_READER);
    lua_toclose(L, -1);
    reader->file = file_open(path);
    if (!elf_file_begin(&reader->elf, reader->file))
        return 0;
    reader->segments = elf_segments(&reader->elf);
    lua_newtable(L);
    host_set_integer(L, "machine", reader->elf.header.e_machine);
    lua_newtable(L);
    append_functions(L, reader, SHT_SYMTAB);
    append_functions(L, reader, SHT_DYNSYM);
    lua_setfield(L, -2, "functions");
    return 1;
}

void open_binaries(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"binaries", list_binaries},
        {"copy_new_file", copy_file},
        {"elf", read_elf},
        {NULL, NULL},
    };

    luaL_newmetatable(L, ELF_READER);
    lua_pushcfunction(L, close_reader);
    lua_setfield(L, -2, "__close");
    lua_pop(L, 1);
    luaL_setfuncs(L, functions, 0);
}
