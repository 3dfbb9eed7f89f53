/*
 * perf.core.json_decoder: JSON text (RFC 8259) to Lua values, with exact 64-bit integers.
 * It builds the values as it goes, since a tree of C nodes would double the memory of a large
 * result.
 */
#include <string.h>

#include "base/utf8.h"
#include "bind/bindings.h"

enum {
    DEEPEST = 200,
    LONGEST_NUMBER = 400,
    ROWS_DEPTH = 2, /* in the outermost object */
};

/* The arguments' places on the stack. */
enum {
    TEXT = 1,
    OBJECT_METATABLE,
    MAKE_ROWS
};

/* The text is a Lua string, so a NUL follows it, at which every scan stops. */
struct decoder {
    lua_State *L;
    const char *start, *at;
};

static void refuse(const struct decoder *decoder, const char *problem)
{
    lua_pushfstring(decoder->L, "%s, at byte %I", problem,
                    (lua_Integer)(decoder->at - decoder->start) + 1);
    lua_error(decoder->L);
}

static char next_mark(struct decoder *decoder)
{
    while (*decoder->at == ' ' || *decoder->at == '\n' || *decoder->at == '\t' ||
           *decoder->at == '\r')
        decoder->at++;
    return *decoder->at;
}

static bool take_mark(struct decoder *decoder, char mark)
{
    bool is_next = next_mark(decoder) == mark;

    decoder->at += is_next;
    return is_next;
}

static bool take_word(struct decoder *decoder, const char *word)
{
    bool is_next = strncmp(decoder->at, word, strlen(word)) == 0;

    decoder->at += is_next ? strlen(word) : 0;
    return is_next;
}

static gunichar take_code_unit(struct decoder *decoder)
{
    gunichar unit = 0;

    for (int i = 0; i < 4; i++, decoder->at++) {
        if (!g_ascii_isxdigit(*decoder->at))
            refuse(decoder, "\\u needs four hexadecimal digits");
        unit = unit << 4 | (gunichar)g_ascii_xdigit_value(*decoder->at);
    }
    return unit;
}

/* Half a surrogate pair is no character. */
static gunichar take_character(struct decoder *decoder)
{
    enum {
        HIGH = 0xd800,
        LOW = 0xdc00,
        HALF_BITS = 10,
        FIRST_PAIRED = 0x10000
    };
    gunichar first = take_code_unit(decoder);
    struct decoder rest = *decoder;

    if (first >> HALF_BITS == HIGH >> HALF_BITS && take_word(&rest, "\\u")) {
        gunichar second = take_code_unit(&rest);

        if (second >> HALF_BITS == LOW >> HALF_BITS) {
            *decoder = rest;
            return FIRST_PAIRED + ((first - HIGH) << HALF_BITS) + (second - LOW);
        }
    }
    return g_unichar_validate(first) ? first : REPLACEMENT_CHARACTER;
}

static void add_escaped(struct decoder *decoder, luaL_Buffer *out)
{
    static const char meanings[0x100] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    char bytes[6];

    if (take_word(decoder, "u"))
        luaL_addlstring(out, bytes, g_unichar_to_utf8(take_character(decoder), bytes));
    else if (meanings[(guchar)*decoder->at])
        luaL_addchar(out, meanings[(guchar)*decoder->at++]);
    else
        refuse(decoder, "a string has an unknown escape");
}

static void push_string(struct decoder *decoder)
{
    luaL_Buffer out;

    if (!take_mark(decoder, '"'))
        refuse(decoder, "a string is expected");
    luaL_buffinit(decoder->L, &out);
    for (;;) {
        size_t plain = strcspn(decoder->at, "\"\\");

        luaL_addlstring(&out, decoder->at, plain);
        decoder->at += plain;
        if (!*decoder->at)
            refuse(decoder, "a string does not end");
        if (*decoder->at++ == '"')
            break;
        add_escaped(decoder, &out);
    }
    luaL_pushresult(&out);
}

static void push_number(struct decoder *decoder)
{
    char copy[LONGEST_NUMBER + 1];
    size_t length = strspn(decoder->at, "0123456789+-.eE");

    memcpy(copy, decoder->at, MIN(length, LONGEST_NUMBER));
    copy[length <= LONGEST_NUMBER ? length : 0] = '\0';
    if (!lua_stringtonumber(decoder->L, copy))
        refuse(decoder, "a value is expected");
    decoder->at += length;
}

static void push_value(struct decoder *decoder, int depth);

static void push_key(struct decoder *decoder)
{
    push_string(decoder);
    if (!take_mark(decoder, ':'))
        refuse(decoder, "':' is expected");
}

/* Whether another element or member follows. */
static bool goes_on(struct decoder *decoder, char end)
{
    if (take_mark(decoder, ','))
        return true;
    if (!take_mark(decoder, end))
        refuse(decoder, end == ']' ? "',' or ']' is expected" : "',' or '}' is expected");
    return false;
}

static void push_object(struct decoder *decoder, int depth)
{
    lua_newtable(decoder->L);
    if (take_mark(decoder, '}')) {
        lua_pushvalue(decoder->L, OBJECT_METATABLE);
        lua_setmetatable(decoder->L, -2);
        return;
    }
    do {
        push_key(decoder);
        push_value(decoder, depth);
        lua_rawset(decoder->L, -3);
    } while (goes_on(decoder, '}'));
}

static void push_array(struct decoder *decoder, int depth)
{
    lua_Integer count = 0;

    lua_newtable(decoder->L);
    if (take_mark(decoder, ']'))
        return;
    do {
        push_value(decoder, depth);
        lua_rawseti(decoder->L, -2, ++count);
    } while (goes_on(decoder, ']'));
}

/* Replaces the key on top of the stack with its array in the table below it. */
static void find_column(lua_State *L)
{
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -2);
        lua_pushvalue(L, -2);
        lua_rawset(L, -5);
    }
    lua_replace(L, -2);
}

/* An array of objects, as what the caller's function makes of their number and their columns. */
static void push_rows(struct decoder *decoder, int depth)
{
    lua_State *L = decoder->L;
    lua_Integer count = 0;

    lua_pushvalue(L, MAKE_ROWS);
    lua_newtable(L);
    do {
        if (!take_mark(decoder, '{'))
            refuse(decoder, "a row is expected");
        count++;
        for (bool more = !take_mark(decoder, '}'); more; more = goes_on(decoder, '}')) {
            push_key(decoder);
            find_column(L);
            push_value(decoder, depth);
            lua_rawseti(L, -2, count);
            lua_pop(L, 1);
        }
    } while (goes_on(decoder, ']'));
    lua_pushinteger(L, count);
    lua_insert(L, -2);
    lua_call(L, 2, 1);
}

static void push_rows_or_array(struct decoder *decoder, int depth)
{
    if (depth == ROWS_DEPTH && lua_isfunction(decoder->L, MAKE_ROWS) && next_mark(decoder) == '{')
        push_rows(decoder, depth);
    else
        push_array(decoder, depth);
}

static void push_value(struct decoder *decoder, int depth)
{
    char mark = next_mark(decoder);

    if (depth > DEEPEST)
        refuse(decoder, "it is nested too deeply");
    luaL_checkstack(decoder->L, LUA_MINSTACK, NULL);
    if (mark == '"')
        push_string(decoder);
    else if (mark == '-' || g_ascii_isdigit(mark))
        push_number(decoder);
    else if (take_mark(decoder, '{'))
        push_object(decoder, depth + 1);
    else if (take_mark(decoder, '['))
        push_rows_or_array(decoder, depth + 1);
    else if (take_word(decoder, "null"))
        lua_pushnil(decoder->L);
    else if (take_word(decoder, "true") || take_word(decoder, "false"))
        lua_pushboolean(decoder->L, mark == 't');
    else
        refuse(decoder, "a value is expected");
}

static int decode(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, TEXT, &length);
    struct decoder decoder = {L, text, text};

    luaL_checktype(L, OBJECT_METATABLE, LUA_TTABLE);
    lua_settop(L, MAKE_ROWS);
    take_word(&decoder, "\xef\xbb\xbf"); /* a byte order mark */
    push_value(&decoder, 0);
    next_mark(&decoder);
    if (decoder.at != text + length)
        refuse(&decoder, "more follows the value");
    return 1;
}

void bind_json_decoder(lua_State *L)
{
    static const luaL_Reg functions[] = {{"decode", decode}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
