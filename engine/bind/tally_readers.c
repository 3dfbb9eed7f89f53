/* The methods that read a tally: as stacks, folded lines, totals by place, graphs and exports. */
#include "analysis/flame.h"
#include "bind/profiles.h"
#include "export/pprof.h"
#include "export/profile_json.h"

#define WORK_TYPE "perf.tally_work"

/* What a method allocates. It is freed when the method returns, or when Lua runs out of memory. */
struct work {
    struct folding *folding;
    GString *text;
    GArray *array;
};

static int free_work(lua_State *L)
{
    struct work *work = lua_touserdata(L, 1);

    g_clear_pointer(&work->folding, folding_free);
    g_clear_pointer(&work->array, g_array_unref);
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
    enum annotations annotations = luaL_checkoption(L, 2, NULL, names);
    const struct tally *tally = check_profile_tally(L);
    struct work *work = push_work(L);

    work->folding = folding_new(tally, annotations, order);
    return work;
}

static int next_stack(lua_State *L)
{
    lua_settop(L, 0);
    lua_pushvalue(L, lua_upvalueindex(1));

    GPtrArray *entries = check_profile_tally(L)->entries;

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

static int stacks(lua_State *L)
{
    lua_settop(L, 1);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, next_stack, 2);
    return 1;
}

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

static int write_lines(lua_State *L)
{
    FILE *out = host_check_file(L, 3);

    folding_write(push_folding(L, FOLD_AS_TEXT)->folding, out);
    return luaL_fileresult(L, !ferror(out), NULL);
}

static void push_label(lua_State *L, const struct word *word)
{
    lua_pushlstring(L, word->text, word->length - strlen(";"));
}

static void push_place(lua_State *L, const struct word *word)
{
    lua_createtable(L, 0, 5);
    push_label(L, word);
    lua_setfield(L, -2, "label");
    if (word->frame) {
        host_set_string(L, "binary", word->frame->dso);
        host_set_string(L, "file", frame_source(word->frame).file);
        host_set_integer(L, "line", frame_source(word->frame).line);
        host_set_boolean(L, "python", word->frame->kind == BINARY_PYTHON);
    }
}

static int write_flame(lua_State *L)
{
    FILE *out = host_check_file(L, 3);
    bool compares = lua_toboolean(L, 4);
    struct folding *folding = push_folding(L, FOLD_BY_LINE)->folding;
    const struct moments *moments = check_profile_tally(L)->moments;

    if (compares)
        flame_mark_gone(folding);
    fputs("\"stacks\":", out);
    write_flame_stacks(out, folding);
    if (moments && moments->list->len) {
        fputs(",\"moments\":", out);
        write_flame_moments(out, folding, moments);
    }
    lua_createtable(L, folding->words->len, 0);
    for (size_t i = 0; i < folding->words->len; i++) {
        push_place(L, folding->words->pdata[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static void push_boxes(lua_State *L, struct work *work, enum flame_part part)
{
    size_t omitted;

    g_clear_pointer(&work->array, g_array_unref);
    work->array =
        flame_boxes(work->folding, part, luaL_checknumber(L, 3), luaL_checkinteger(L, 4), &omitted);
    lua_createtable(L, work->array->len, 1);
    host_set_integer(L, "omitted", omitted);
    for (size_t i = 0; i < work->array->len; i++) {
        struct flame_box box = g_array_index(work->array, struct flame_box, i);

        lua_createtable(L, 0, 5);
        if (box.depth) {
            push_label(L, work->folding->words->pdata[box.word]);
            lua_setfield(L, -2, "label");
        }
        host_set_integer(L, "depth", box.depth);
        host_set_integer(L, "start", box.start);
        host_set_integer(L, "weight", box.weights.weight);
        host_set_integer(L, "base", box.weights.second);
        lua_rawseti(L, -2, i + 1);
    }
}

static int boxes(lua_State *L)
{
    bool compares = lua_toboolean(L, 5);
    struct work *work = push_folding(L, FOLD_AS_TREE);

    if (compares)
        flame_mark_gone(work->folding);
    push_boxes(L, work, FLAME_PRESENT);
    push_boxes(L, work, FLAME_GONE);
    return 2;
}

static int total(lua_State *L)
{
    const GPtrArray *entries = check_profile_tally(L)->entries;
    struct weights sum = {0};

    for (size_t i = 0; i < entries->len; i++)
        weights_add(&sum, ((struct tally_entry *)entries->pdata[i])->weights);
    lua_pushinteger(L, sum.weight);
    return 1;
}

static int frames(lua_State *L)
{
    struct tally *tally = check_profile_tally(L);

    tally_list_frames(tally);
    lua_createtable(L, tally->frames->len, 0);
    for (size_t i = 0; i < tally->frames->len; i++) {
        push_frame(L, tally->frames->pdata[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int totals(lua_State *L)
{
    struct tally *tally = check_profile_tally(L);
    size_t count = tally->frames->len;
    uint32_t *places = host_new_object(L, (count + 1) * sizeof(*places), 0, NULL);
    struct work *work = push_work(L);

    for (size_t number = 1; number <= count; number++) {
        lua_geti(L, 2, number);
        places[number] = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    work->array = tally_totals(tally, places);
    lua_createtable(L, work->array->len, 0);
    for (size_t i = 0; i < work->array->len; i++) {
        struct place_total spent = g_array_index(work->array, struct place_total, i);

        lua_createtable(L, 0, 4);
        host_set_string(L, "group", spent.group);
        host_set_integer(L, "place", spent.place);
        host_set_integer(L, "self", spent.self);
        host_set_integer(L, "total", spent.total);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* Of the table on top of the stack, which keeps it alive. NULL if it is no string. */
static const char *string_field(lua_State *L, const char *key)
{
    const char *text = lua_getfield(L, -1, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;

    lua_pop(L, 1);
    return text;
}

static int write_pprof(lua_State *L)
{
    FILE *out = host_check_file(L, 2);
    struct pprof_about about = {
        .event = luaL_checkstring(L, 3),
        .unit = luaL_checkstring(L, 4),
        .started_ns = luaL_optinteger(L, 5, 0),
        .duration_ns = luaL_optinteger(L, 6, 0),
        .thread_count = luaL_len(L, 7),
    };
    struct pprof_thread *threads =
        host_new_object(L, about.thread_count * sizeof(*threads), 0, NULL);

    for (size_t i = 0; i < about.thread_count; i++) {
        lua_geti(L, 7, i + 1);
        threads[i] = (struct pprof_thread){string_field(L, "comm"), string_field(L, "pid"),
                                           string_field(L, "tid")};
        lua_pop(L, 1);
    }
    about.threads = threads;
    if (!pprof_write(out, check_profile_tally(L), &about))
        return luaL_error(L, "not enough memory");
    return luaL_fileresult(L, !ferror(out), NULL);
}

const luaL_Reg tally_readers[] = {
    {"stacks", stacks},
    {"rows", rows},
    {"write", write_lines},
    {"write_flame", write_flame},
    {"boxes", boxes},
    {"total", total},
    {"frames", frames},
    {"totals", totals},
    {"write_pprof", write_pprof},
    {NULL, NULL},
};
