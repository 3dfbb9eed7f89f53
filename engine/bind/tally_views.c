/* The methods that read a tally: as stacks, as folded lines, and as totals by place. */
#include <inttypes.h>

#include "bind/stacks.h"
#include "stack/fold.h"

#define WORK_TYPE "perf.tally_work"

/* What a method allocates. It is freed when the method returns, or when Lua runs out of memory. */
struct work {
    struct folding *folding;
    GString *text;
    GArray *totals;
};

static int free_work(lua_State *L)
{
    struct work *work = lua_touserdata(L, 1);

    g_clear_pointer(&work->folding, folding_free);
    g_clear_pointer(&work->totals, g_array_unref);
    g_string_free(work->text, true);
    return 0;
}

static struct work *push_work(lua_State *L)
{
    if (luaL_newmetatable(L, WORK_TYPE)) {
        lua_pushcfunction(L, free_work);
        lua_setfield(L, -2, "__close");
    }

    struct work *work = host_new_object(L, sizeof(*work), 0, WORK_TYPE);

    lua_toclose(L, -1);
    work->text = g_string_new(NULL);
    return work;
}

static struct work *push_folding(lua_State *L, enum fold_order order)
{
    static const char *const names[] = {"keep", "add", "remove", NULL};
    enum annotations annotations = luaL_checkoption(L, 2, "keep", names);
    struct work *work = push_work(L);

    work->folding = folding_new(check_tally(L), annotations, order);
    return work;
}

static int next_stack(lua_State *L)
{
    lua_settop(L, 0);
    lua_pushvalue(L, lua_upvalueindex(1));

    GPtrArray *entries = check_tally(L)->entries;

    for (size_t i = lua_tointeger(L, lua_upvalueindex(2)); i < entries->len; i++) {
        const struct tally_entry *entry = entries->pdata[i];

        if (!entry->stack)
            continue;
        lua_pushinteger(L, i + 1);
        lua_replace(L, lua_upvalueindex(2));
        lua_pushstring(L, entry->group);
        push_stack(L, entry->stack);
        lua_pushinteger(L, entry->weights.weight);
        return 3;
    }
    return 0;
}

/* tally:stacks(): an iterator over group, stack and weight */
static int stacks(lua_State *L)
{
    lua_settop(L, 1);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, next_stack, 2);
    return 1;
}

/* tally:rows(annotations): an array of { stack, weight } */
static int rows(lua_State *L)
{
    struct work *work = push_folding(L, FOLD_AS_TEXT);
    GPtrArray *lines = work->folding->lines;

    lua_createtable(L, lines->len, 0);
    for (size_t i = 0; i < lines->len; i++) {
        folding_spell(work->folding, i, work->text);
        lua_createtable(L, 0, 2);
        host_set_string(L, "stack", work->text->str);
        host_set_integer(L, "weight", ((struct folded_line *)lines->pdata[i])->weights.weight);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* tally:write(annotations, file) */
static int write_lines(lua_State *L)
{
    struct work *work = push_folding(L, FOLD_AS_TEXT);
    GPtrArray *lines = work->folding->lines;
    FILE *out = host_check_file(L, 3);

    for (size_t i = 0; i < lines->len && !ferror(out); i++) {
        folding_spell(work->folding, i, work->text);
        fwrite(work->text->str, 1, work->text->len, out);
        fprintf(out, " %" PRId64 "\n",
                (int64_t)((struct folded_line *)lines->pdata[i])->weights.weight);
    }
    return luaL_fileresult(L, !ferror(out), NULL);
}

static void append_integer(lua_State *L, size_t *count, lua_Integer value)
{
    lua_pushinteger(L, value);
    lua_rawseti(L, -2, ++*count);
}

static void push_path(lua_State *L, const struct folded_line *line, size_t shared)
{
    size_t count = 0;

    lua_createtable(L, 3 + line->count - shared, 0);
    append_integer(L, &count, shared);
    append_integer(L, &count, line->weights.weight);
    append_integer(L, &count, line->weights.second);
    for (size_t at = shared; at < line->count; at++)
        append_integer(L, &count, line->words[at]);
}

/*
 * tally:paths(annotations): the labels, and the lines in an order that keeps callers together. Each
 * is { how many labels it shares with the one before, its two weights, its other labels from 0... }
 */
static int paths(lua_State *L)
{
    const struct folding *folding = push_folding(L, FOLD_AS_TREE)->folding;

    lua_createtable(L, folding->words->len, 0);
    for (size_t i = 0; i < folding->words->len; i++) {
        const struct word *word = folding->words->pdata[i];

        lua_pushlstring(L, word->text, word->length - strlen(";"));
        lua_rawseti(L, -2, i + 1);
    }
    lua_createtable(L, folding->lines->len, 0);
    for (size_t i = 0; i < folding->lines->len; i++) {
        push_path(L, folding->lines->pdata[i], folding_shared(folding, i));
        lua_rawseti(L, -2, i + 1);
    }
    return 2;
}

/*
 * tally:frames(): each frame once, and whether any stack is truncated. The frames that were inlined
 * at an address come just before its own.
 */
static int frames(lua_State *L)
{
    struct tally *tally = check_tally(L);

    tally_list_frames(tally);
    lua_createtable(L, tally->frames->len, 0);
    for (size_t i = 0; i < tally->frames->len; i++) {
        push_frame(L, tally->frames->pdata[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushboolean(L, tally->has_truncated);
    return 2;
}

/* tally:totals(places): an array of { group, place, self, total }, given a number for each frame */
static int totals(lua_State *L)
{
    struct tally *tally = check_tally(L);
    size_t count = tally->frames->len;
    uint32_t *places = host_new_object(L, (count + 1) * sizeof(*places), 0, NULL);
    struct work *work = push_work(L);

    for (size_t number = 1; number <= count; number++) {
        lua_geti(L, 2, number);
        places[number] = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    work->totals = tally_totals(tally, places);
    lua_createtable(L, work->totals->len, 0);
    for (size_t i = 0; i < work->totals->len; i++) {
        struct place_total total = g_array_index(work->totals, struct place_total, i);

        lua_createtable(L, 0, 4);
        host_set_string(L, "group", total.group);
        host_set_integer(L, "place", total.place);
        host_set_integer(L, "self", total.self);
        host_set_integer(L, "total", total.total);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

const luaL_Reg tally_views[] = {
    {"stacks", stacks},
    {"rows", rows},
    {"write", write_lines},
    {"paths", paths},
    {"frames", frames},
    {"totals", totals},
    {"write_pprof", tally_write_pprof},
    {NULL, NULL},
};
