/* Where an ELF file has its functions, for those who set probes on them. */
#include "bind/bindings.h"
#include "symbols/elf_file.h"

#define ELF_READER "perf.elf_reader"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

/* What core.elf.read() holds while it pushes, which may raise an error. */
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
        host_append(L);
    }
}

/* core.elf.read(path): { machine, functions = { { name, offset, default }... } }, or nil. */
static int read_elf(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    struct elf_reader *reader = host_new_object(L, sizeof(*reader), 0, ELF_READER);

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

void bind_elf(lua_State *L)
{
    static const luaL_Reg methods[] = {{"__close", close_reader}, {NULL, NULL}};

    host_register_methods(L, ELF_READER, methods);
    lua_pushcfunction(L, read_elf);
    lua_setfield(L, -2, "read");
}
