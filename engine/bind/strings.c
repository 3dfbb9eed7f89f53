/* What reports do to text too often to do it in Lua, or need GLib for. */
#include <float.h>
#include <math.h>
#include <unistd.h>

#include "base/utf8.h"
#include "bind/bindings.h"
#include "text/decimal.h"

enum medium {
    ANYWHERE,
    TERMINAL,
    MARKUP
};

static const char *const entities[0x80] = {
    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
};

/* C0 and C1 controls, then the marks that end a line or turn the direction of the rest of it. */
static bool is_control(gunichar c)
{
    return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void add_bytes(luaL_Buffer *out, gunichar c, bool as_hex)
{
    char bytes[6];
    int count = g_unichar_to_utf8(c, bytes);

    for (int i = 0; i < count; i++) {
        if (as_hex)
            luaL_addsize(out, sprintf(luaL_prepbuffsize(out, 5), "\\x%02x", (guchar)bytes[i]));
        else
            luaL_addchar(out, bytes[i]);
    }
}

static void add_character(luaL_Buffer *out, gunichar c, enum medium medium)
{
    if (!c || (medium == MARKUP && (c == 0xfffe || c == 0xffff)))
        add_bytes(out, REPLACEMENT_CHARACTER, false);
    else if (medium == MARKUP && c < 0x80 && entities[c])
        luaL_addstring(out, entities[c]);
    else if (medium == MARKUP)
        add_bytes(out, c, c < ' ' && c != '\t' && c != '\n');
    else
        add_bytes(out, c, medium == TERMINAL && is_control(c));
}

/* A Lua string ends with a NUL, which is not plain. */
static const char *skip_plain(const char *at, enum medium medium)
{
    while (*at >= ' ' && *at <= '~' && !(medium == MARKUP && entities[(int)*at]))
        at++;
    return at;
}

/* lua/perf/escape.lua says what each does. */
static int push_escaped(lua_State *L, enum medium medium)
{
    size_t length;
    const char *at = luaL_checklstring(L, 1, &length), *end = at + length;
    luaL_Buffer out;

    lua_settop(L, 1);
    if (skip_plain(at, medium) == end)
        return 1;
    luaL_buffinit(L, &out);
    while (at < end) {
        const char *start = at;

        at = skip_plain(at, medium);
        luaL_addlstring(&out, start, at - start);
        if (at < end)
            add_character(&out, utf8_take(&at, end), medium);
    }
    luaL_pushresult(&out);
    return 1;
}

static int make_valid(lua_State *L)
{
    return push_escaped(L, ANYWHERE);
}

static int make_printable(lua_State *L)
{
    return push_escaped(L, TERMINAL);
}

static int make_markup(lua_State *L)
{
    return push_escaped(L, MARKUP);
}

/* core.strings.text_width(text): how many cells of a terminal it takes. */
static int text_width(lua_State *L)
{
    size_t length;
    const char *at = luaL_checklstring(L, 1, &length), *end = at + length;
    lua_Integer width = 0;

    while (at < end) {
        gunichar c = utf8_take(&at, end);

        width += c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    lua_pushinteger(L, width);
    return 1;
}

enum {
    NUMBER_MAX = DBL_MAX_10_EXP + 16
};

/* The arguments of grouped() as text, somewhere in a buffer of NUMBER_MAX. */
static const char *number_text(lua_State *L, char *buffer)
{
    char *end = buffer + NUMBER_MAX - 1, *start;
    double number = luaL_checknumber(L, 1);
    int decimals = (int)luaL_optinteger(L, 2, 0);

    *end = '\0';
    if (lua_isinteger(L, 1) && lua_isnoneornil(L, 2)) {
        uint64_t bits = lua_tointeger(L, 1);

        start = digits_before(end, number < 0 ? -bits : bits, 10);
    } else if (!(start = decimal_before(end, number, decimals))) {
        snprintf(buffer, NUMBER_MAX, "%.*f", decimals, number);
        return buffer;
    }
    if (signbit(number))
        *--start = '-';
    return start;
}

/* grouped(number, decimals): with commas between thousands. An integer needs no decimals. */
static int grouped(lua_State *L)
{
    char buffer[NUMBER_MAX], text[2 * NUMBER_MAX], *out = text;
    const char *plain = number_text(L, buffer);
    const char *digits = plain + (*plain == '-'), *point = digits + strspn(digits, "0123456789");

    for (const char *at = plain; *at; *out++ = *at++)
        if (at > digits && at < point && (point - at) % 3 == 0)
            *out++ = ',';
    lua_pushlstring(L, text, out - text);
    return 1;
}

static int sha256(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, length);

    lua_pushstring(L, digest);
    return 1;
}

/* Not by iconv, whose converters are libraries that a static program cannot load. */
static int from_utf16(lua_State *L)
{
    enum {
        BYTE_ORDER_MARK = 0xfeff
    };
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    glong count = (glong)(size / sizeof(gunichar2)), converted_count;

    if (!count || size % sizeof(gunichar2))
        return 0;

    g_autofree gunichar2 *units = g_memdup2(bytes, size);

    if (units[0] != BYTE_ORDER_MARK)
        swab(bytes, units, (ssize_t)size);

    g_autofree char *text = g_utf16_to_utf8(units + 1, count - 1, &converted_count, NULL, NULL);

    if (!text || converted_count != count - 1)
        return 0;
    lua_pushstring(L, text);
    return 1;
}

void bind_strings(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"utf8", make_valid},       {"printable", make_printable},
        {"text_width", text_width}, {"markup", make_markup},
        {"grouped", grouped},       {"sha256", sha256},
        {"from_utf16", from_utf16}, {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
