#include "host/strings.h"

#include <lauxlib.h>
#include <math.h>

#include "base/bytewise.h"
#include "text/decimal.h"

enum {
    LONGEST_RESULT = 1024,
    LONGEST_SEARCHED = 256, /* in more, memchr() pays */
    MOST_DIGITS = 2,        /* of a width or a precision, in Lua */
    DEFAULT_DECIMALS = 6,
};

struct conversion {
    bool pads_right, pads_with_zeros;
    int width, precision; /* the latter is -1 if not given */
    char letter;
};

struct result {
    size_t length;
    char text[LONGEST_RESULT];
};

static int take_number(const char **at)
{
    int number = 0;

    for (int i = 0; i < MOST_DIGITS && g_ascii_isdigit(**at); i++)
        number = 10 * number + *(*at)++ - '0';
    return number;
}

/* From just after the %. What is not understood ends up as the letter. */
static struct conversion take_conversion(const char **at)
{
    struct conversion conversion = {.precision = -1};

    if (**at == '-' || **at == '0') {
        conversion.pads_right = **at == '-';
        conversion.pads_with_zeros = *(*at)++ == '0';
    }
    if (**at != '0')
        conversion.width = take_number(at);
    if (**at == '.') {
        ++*at;
        conversion.precision = take_number(at);
    }
    conversion.letter = *(*at)++;
    return conversion;
}

/* Each of these returns false for what it leaves to Lua. */

static bool add_padded(struct result *result, struct conversion conversion, bool is_negative,
                       const char *text, size_t length)
{
    size_t padding = MAX(conversion.width - (ptrdiff_t)(length + is_negative), 0);
    char *at = result->text + result->length;

    result->length += padding + is_negative + length;
    if (result->length >= LONGEST_RESULT)
        return false;
    if (padding && !conversion.pads_right && !conversion.pads_with_zeros)
        at = (char *)memset(at, ' ', padding) + padding;
    if (is_negative)
        *at++ = '-';
    if (padding && conversion.pads_with_zeros)
        at = (char *)memset(at, '0', padding) + padding;
    at = mempcpy(at, text, length);
    if (conversion.pads_right)
        memset(at, ' ', padding);
    return true;
}

static bool add_integer(struct result *result, struct conversion conversion, lua_Integer value)
{
    bool is_hex = conversion.letter == 'x', is_negative = value < 0 && !is_hex;
    uint64_t magnitude = is_negative ? -(uint64_t)value : (uint64_t)value;
    char digits[DIGITS_MAX], *end = digits + DIGITS_MAX;
    char *start = is_hex ? digits_before(end, magnitude, 16) : digits_before(end, magnitude, 10);

    return conversion.precision < 0 &&
           add_padded(result, conversion, is_negative, start, end - start);
}

static bool add_float(struct result *result, struct conversion conversion, double value)
{
    int decimals = conversion.precision < 0 ? DEFAULT_DECIMALS : conversion.precision;
    char digits[DECIMAL_MAX], *end = digits + sizeof(digits);
    const char *start = decimal_before(end, value, decimals);

    return start && add_padded(result, conversion, signbit(value), start, end - start);
}

static bool add_string(struct result *result, struct conversion conversion, lua_State *L, int index)
{
    size_t length;
    const char *text = lua_tolstring(L, index, &length);

    if (conversion.pads_with_zeros || memchr(text, '\0', length))
        return false;
    return add_padded(result, conversion, false, text, MIN(length, (size_t)conversion.precision));
}

static bool add_value(struct result *result, struct conversion conversion, lua_State *L, int index)
{
    switch (conversion.letter) {
    case 'd':
    case 'x':
        return lua_isinteger(L, index) && add_integer(result, conversion, lua_tointeger(L, index));
    case 'f':
        return lua_type(L, index) == LUA_TNUMBER &&
               add_float(result, conversion, lua_tonumber(L, index));
    case 's':
        if (lua_type(L, index) == LUA_TSTRING)
            return add_string(result, conversion, L, index);
        return lua_isinteger(L, index) && !conversion.pads_with_zeros &&
               add_integer(result, conversion, lua_tointeger(L, index));
    default:
        return false;
    }
}

static bool add_all(struct result *result, lua_State *L)
{
    size_t length;
    const char *at = lua_tolstring(L, 1, &length), *end = at + length;

    for (int index = 2, last = lua_gettop(L); at < end && result->length < LONGEST_RESULT;) {
        if (*at != '%' || *++at == '%')
            result->text[result->length++] = *at++;
        else if (index > last || !add_value(result, take_conversion(&at), L, index++))
            return false;
    }
    return at == end;
}

/* The upvalue is Lua's own function, which has none. */
static int leave_to_lua(lua_State *L)
{
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int format(lua_State *L)
{
    struct result result;

    result.length = 0;
    if (lua_type(L, 1) != LUA_TSTRING || !add_all(&result, L))
        return leave_to_lua(L);
    lua_pushlstring(L, result.text, result.length);
    return 1;
}

/* Passes over eight places at once, if none of them has the part's first byte and its last. */
static const char *find_part(const char *text, size_t length, const char *part, size_t part_length)
{
    size_t last = part_length - 1, at = 0;

    for (uint64_t firsts, lasts; at + last + sizeof(lasts) <= length; at += sizeof(lasts)) {
        memcpy(&firsts, text + at, sizeof(firsts));
        memcpy(&lasts, text + at + last, sizeof(lasts));

        uint64_t differences = (firsts ^ EACH_BYTE(part[0])) | (lasts ^ EACH_BYTE(part[last]));
        uint64_t candidates = any_byte_is(GUINT64_FROM_LE(differences), 0);

        if (candidates) {
            at += __builtin_ctzll(candidates) / 8;
            break;
        }
    }
    for (; at + last < length; at++)
        if (text[at] == part[0] && text[at + last] == part[last] &&
            memcmp(text + at, part, last) == 0)
            return text + at;
    return NULL;
}

/* text:find(part, 1, true) */
static int find(lua_State *L)
{
    if (!lua_toboolean(L, 4) || lua_tointeger(L, 3) != 1)
        return leave_to_lua(L);

    size_t length, part_length;
    const char *text = lua_tolstring(L, 1, &length), *part = lua_tolstring(L, 2, &part_length);

    if (!text || !part || !part_length || length > LONGEST_SEARCHED)
        return leave_to_lua(L);

    const char *found = find_part(text, length, part, part_length);

    if (!found) {
        luaL_pushfail(L);
        return 1;
    }
    lua_pushinteger(L, found - text + 1);
    lua_pushinteger(L, found - text + (lua_Integer)part_length);
    return 2;
}

static void replace(lua_State *L, const char *name, lua_CFunction function)
{
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, function, 1);
    lua_setfield(L, -2, name);
}

void strings_install(lua_State *L)
{
    lua_getglobal(L, "string");
    replace(L, "format", format);
    replace(L, "find", find);
    lua_pop(L, 1);
}
