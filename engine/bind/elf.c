/* What there is to set probes on in an ELF file. lua/perf/meta/elf.lua describes the results. */
#include "arch/exits.h"
#include "bind/bindings.h"
#include "symbols/probe_target.h"
#include "symbols/signature.h"
#include "symbols/usdt.h"

#define ELF_TYPE "perf.elf"

struct elf_handle {
    struct probe_target target;
    struct signatures *signatures;
    bool tried_signatures;
};

static struct elf_handle *check_elf(lua_State *L)
{
    struct elf_handle *handle = luaL_checkudata(L, 1, ELF_TYPE);

    luaL_argcheck(L, handle->target.code.elf, 1, "the file is closed");
    return handle;
}

static int close_elf(lua_State *L)
{
    struct elf_handle *handle = luaL_checkudata(L, 1, ELF_TYPE);

    g_clear_pointer(&handle->signatures, signatures_free);
    probe_target_close(&handle->target);
    return 0;
}

static int open_elf(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1), *name = luaL_optstring(L, 2, NULL);
    const char *root = luaL_optstring(L, 3, NULL);
    struct elf_handle *handle = host_new_object(L, sizeof(*handle), 0, ELF_TYPE);

    if (!probe_target_open(&handle->target, path)) {
        probe_target_close(&handle->target);
        return 0;
    }
    if (name)
        probe_target_find_debug(&handle->target, name, root);
    return 1;
}

static void set_offset(lua_State *L, const char *key, const struct probe_target *target,
                       uint64_t address)
{
    uint64_t offset;

    if (probe_target_offset(target, address, &offset))
        host_set_integer(L, key, (lua_Integer)offset);
}

static void set_dynamic(lua_State *L, const char *key, const struct probe_target *target, int tag)
{
    g_autoptr(GPtrArray) strings = probe_target_dynamic(target, tag);

    host_push_strings(L, (const char *const *)strings->pdata, strings->len);
    lua_setfield(L, -2, key);
}

static int describe(lua_State *L)
{
    const struct probe_target *target = &check_elf(L)->target;

    lua_newtable(L);
    host_set_integer(L, "machine", target->code.header.e_machine);
    host_set_integer(L, "word_size", target->code.header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
    host_set_boolean(L, "has_symbols",
                     target->files.debug || elf_section_of_type(&target->code, SHT_SYMTAB).scn);
    host_set_boolean(L, "is_program", probe_target_is_program(target));
    set_dynamic(L, "needed", target, DT_NEEDED);
    set_dynamic(L, "rpath", target, DT_RPATH);
    set_dynamic(L, "runpath", target, DT_RUNPATH);
    return 1;
}

static int has_section(lua_State *L)
{
    lua_pushboolean(L, !!elf_section_named(&check_elf(L)->target.code, luaL_checkstring(L, 2)).scn);
    return 1;
}

static int has_symbol(lua_State *L)
{
    lua_pushboolean(L, probe_target_has_symbol(&check_elf(L)->target, luaL_checkstring(L, 2)));
    return 1;
}

/* The part of the file that the arguments (elf, offset, size) name, as far as there is any. */
static struct bytes check_range(lua_State *L)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(check_elf(L)->target.code.elf, &size);
    size_t offset = MIN((size_t)luaL_checkinteger(L, 2), size);

    return (struct bytes){bytes + offset, MIN((size_t)luaL_checkinteger(L, 3), size - offset)};
}

static int read_bytes(lua_State *L)
{
    struct bytes bytes = check_range(L);

    lua_pushlstring(L, (const char *)bytes.data, bytes.size);
    return 1;
}

static int exits(lua_State *L)
{
    g_autoptr(GArray) found =
        exits_find(check_elf(L)->target.code.header.e_machine, check_range(L));

    if (!found)
        return 0;
    lua_newtable(L);
    for (size_t i = 0; i < found->len; i++) {
        const struct exit *exit = &g_array_index(found, struct exit, i);

        lua_newtable(L);
        host_set_integer(L, "at", exit->at);
        host_set_boolean(L, "is_return", exit->flow == FLOW_RETURN);
        if (exit->flow == FLOW_JUMP)
            host_set_integer(L, "target", exit->target);
        host_append(L);
    }
    return 1;
}

static int stores(lua_State *L)
{
    g_autoptr(GArray) found =
        stores_find(check_elf(L)->target.code.header.e_machine, check_range(L));

    if (!found)
        return 0;
    lua_newtable(L);
    for (size_t i = 0; i < found->len; i++) {
        const struct word_store *store = &g_array_index(found, struct word_store, i);

        lua_newtable(L);
        host_set_integer(L, "at", store->at);
        host_set_integer(L, "value", store->value);
        host_set_integer(L, "pointer", store->pointer);
        host_append(L);
    }
    return 1;
}

static void append_function(const struct probe_function *function, void *context)
{
    lua_State *L = context;
    const struct probe_target *target = &check_elf(L)->target;
    uint64_t address = function->address;
    bool is_resolved =
        !function->is_indirect || probe_target_resolve(target, function->symbol, &address);

    lua_newtable(L);
    host_set_string(L, "name", function->name);
    host_set_string(L, "symbol", function->symbol);
    host_set_integer(L, "address", (lua_Integer)address);
    if (is_resolved)
        set_offset(L, "offset", target, address);
    host_set_integer(L, "size", function->is_indirect ? 0 : (lua_Integer)function->size);
    host_set_boolean(L, "is_exact", function->is_exact);
    host_set_boolean(L, "is_old_version", function->is_old_version);
    host_set_boolean(L, "is_clone", function->is_clone);
    host_set_boolean(L, "is_piece", function->is_piece);
    host_set_boolean(L, "is_indirect", function->is_indirect);
    host_append(L);
}

static int functions(lua_State *L)
{
    const struct probe_target *target = &check_elf(L)->target;
    const char *pattern = luaL_checkstring(L, 2);

    lua_newtable(L);
    probe_target_functions(target, pattern, append_function, L);
    return 1;
}

static int variable(lua_State *L)
{
    uint64_t address;

    if (!probe_target_variable(&check_elf(L)->target, luaL_checkstring(L, 2), &address))
        return 0;
    lua_pushinteger(L, (lua_Integer)address);
    return 1;
}

static void push_value_type(lua_State *L, struct value_type type)
{
    static const char *const kinds[] = {
        [VALUE_NONE] = "void",       [VALUE_SIGNED] = "signed", [VALUE_UNSIGNED] = "unsigned",
        [VALUE_POINTER] = "pointer", [VALUE_STRING] = "string", [VALUE_FLOAT] = "float",
        [VALUE_OTHER] = "other"};

    lua_newtable(L);
    host_set_string(L, "kind", kinds[type.kind]);
    host_set_integer(L, "size", (lua_Integer)type.size);
}

static void append_parameter(lua_State *L, const struct parameter *parameter)
{
    push_value_type(L, parameter->type);
    host_set_string(L, "name", parameter->name);
    if (parameter->in_register >= 0)
        host_set_integer(L, "register", parameter->in_register);
    if (parameter->is_constant)
        host_set_integer(L, "constant", parameter->constant);
    host_append(L);
}

static int signature(lua_State *L)
{
    struct elf_handle *handle = check_elf(L);
    uint64_t address = luaL_checkinteger(L, 2);

    if (!handle->tried_signatures)
        handle->signatures = signatures_open(&handle->target.files);
    handle->tried_signatures = true;

    const struct signature *found =
        handle->signatures ? signature_at(handle->signatures, address) : NULL;

    if (!found)
        return 0;
    lua_newtable(L);
    for (size_t i = 0; i < found->parameters->len; i++)
        append_parameter(L, &g_array_index(found->parameters, struct parameter, i));
    push_value_type(L, found->result);
    lua_setfield(L, -2, "result");
    host_set_boolean(L, "has_own_convention", found->has_own_convention);
    host_set_boolean(L, "is_c", found->is_c);
    host_set_boolean(L, "is_also_inlined", found->is_also_inlined);
    return 1;
}

static int usdts(lua_State *L)
{
    const struct probe_target *target = &check_elf(L)->target;
    g_autoptr(GArray) probes = usdt_read(&target->code);

    lua_newtable(L);
    for (size_t i = 0; i < probes->len; i++) {
        const struct usdt *probe = &g_array_index(probes, struct usdt, i);

        lua_newtable(L);
        host_set_string(L, "provider", probe->provider);
        host_set_string(L, "name", probe->name);
        host_set_string(L, "arguments", probe->arguments);
        host_set_integer(L, "address", (lua_Integer)probe->address);
        if (probe->address)
            set_offset(L, "offset", target, probe->address);
        if (probe->semaphore)
            set_offset(L, "semaphore", target, probe->semaphore);
        host_append(L);
    }
    return 1;
}

void bind_elf(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"describe", describe},
        {"has_section", has_section},
        {"has_symbol", has_symbol},
        {"functions", functions},
        {"variable", variable},
        {"signature", signature},
        {"usdts", usdts},
        {"read", read_bytes},
        {"exits", exits},
        {"stores", stores},
        {"__close", close_elf},
        {"__gc", close_elf},
        {NULL, NULL},
    };

    host_register_methods(L, ELF_TYPE, methods);
    lua_pushcfunction(L, open_elf);
    lua_setfield(L, -2, "open");
}
