/*
 * Merges JSON results, which form feeds separate, compares them with a base if one follows a
 * vertical tab, and renders every format. They must either be refused with a sentence, or give
 * valid UTF-8 in which nothing of theirs has become markup.
 */
#include <stdlib.h>

#include "bind/core.h"

static const char driver[] =
    "local root = ...\n"
    "package.path = root .. '/lua/?.lua;' .. root .. '/lua/?/init.lua;' .. package.path\n"
    "local merge, read = require 'perf.report.merge', require('perf.report.read').text\n"
    "local RAW = { 'attempt to', 'bad argument', 'invalid ', 'index is', 'representation',\n"
    "  'stack overflow', 'too large', 'enough memory', 'assertion', '.lua:', ': 0x' }\n"
    "local function merged(input)\n"
    "  local merger = merge.new()\n"
    "  for text in input:gmatch '[^\\f]*' do\n"
    "    local report, problem = read(text)\n"
    "    merger:add(report or error(problem, 0))\n"
    "  end\n"
    "  return merger:report()\n"
    "end\n"
    "local function compared(input)\n"
    "  local own, base = input:match '^(.-)\\v(.*)'\n"
    "  local report = merged(own or input)\n"
    "  if base then require('perf.report.diff').apply(report, merged(base)) end\n"
    "  return report\n"
    "end\n"
    "local function check(report, format)\n"
    "  local file <close> = io.tmpfile()\n"
    "  report:render(format, file)\n"
    "  local output = file:seek 'set' and file:read 'a'\n"
    "  assert(utf8.len(output) and not output:find '\\27', format .. ' is not plain UTF-8')\n"
    "  local is_markup = format == 'html' or format == 'svg'\n"
    "  assert(not (is_markup and output:find '<hostile'), format .. ' has markup')\n"
    "  if format == 'json' and not report.base then assert(read(output)) end\n"
    "end\n"
    "return function(input)\n"
    "  local accepted, result = pcall(compared, input)\n"
    "  if accepted then\n"
    "    for _, format in ipairs { 'text', 'json', 'csv', 'html' } do check(result, format) end\n"
    "    for format in pairs(result.formats) do check(result, format) end\n"
    "    return\n"
    "  end\n"
    "  for _, raw in ipairs(RAW) do\n"
    "    assert(input:find(raw, 1, true) or not tostring(result):find(raw, 1, true), result)\n"
    "  end\n"
    "end\n";

/* The logic is Lua, so libFuzzer is told of each step from one line to another. */
static uint8_t steps[1 << 16] __attribute__((section("__libfuzzer_extra_counters")));
static unsigned previous_line;

__attribute__((no_sanitize("coverage", "address", "undefined"))) static void
count_step(lua_State *L, lua_Debug *place)
{
    (void)L;
    steps[(previous_line * 251 + place->currentline) % sizeof steps]++;
    previous_line = place->currentline;
}

static int add_traceback(lua_State *L)
{
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static void call(lua_State *L, int results)
{
    if (lua_pcall(L, 1, results, 1) != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lua_State *L;

    if (!L) {
        g_autofree char *root = g_canonicalize_filename(__FILE__ "/../../..", NULL);

        L = core_new_state();
        lua_pushcfunction(L, add_traceback);
        luaL_loadbuffer(L, driver, sizeof driver - 1, "=driver");
        lua_pushstring(L, root);
        call(L, 1);
        lua_sethook(L, count_step, LUA_MASKLINE, 0);
    }
    previous_line = 0;
    lua_pushvalue(L, -1);
    lua_pushlstring(L, (const char *)data, size);
    call(L, 0);
    return 0;
}

/* Roughly, one of the text's JSON values. */
static struct bytes pick_value(const uint8_t *data, size_t size, GRand *random)
{
    size_t start = g_rand_int(random) % size, end;

    while (start < size && !strchr(":[", data[start++]))
        continue;
    end = start;
    for (int depth = 0; end < size && (depth || !strchr(",]}", data[end])); end++)
        depth += (data[end] == '[' || data[end] == '{') - (data[end] == ']' || data[end] == '}');
    return (struct bytes){data + start, end - start};
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Changed bytes are seldom still JSON, so mostly a whole value is replaced. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    /* clang-format off */
    static const char *const values[] = {
        "null", "true", "false", "0", "-1", "0.5", "1e308", "-1e308", "1e999", "5e-324",
        "9223372036854775807", "-9223372036854775808", "[]", "[[]]", "[null,1]", "{\"a\":1}",
        "\"\"", "\"%s\"", "\"%c\"", "\"%p\"", "\"%q\"", "\"<hostile>\\u001b\xff;\\t\\u0000\"",
        "\"key\"", "\"sum\"", "\"min\"", "\"histogram\"", "\"view\"", "\"../run\"",
    };
    /* clang-format on */
    if (!size || seed % 4 == 0)
        return LLVMFuzzerMutate(data, size, room);

    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new_len((const char *)data, size);
    const char *odd = values[g_rand_int(random) % G_N_ELEMENTS(values)];
    struct bytes old = pick_value(data, size, random), new = pick_value(data, size, random);

    if (g_rand_boolean(random))
        new = (struct bytes){(const uint8_t *)odd, strlen(odd)};
    g_string_erase(text, old.data - data, old.size);
    g_string_insert_len(text, old.data - data, (const char *)new.data, new.size);
    memcpy(data, text->str, MIN(text->len, room));
    return MIN(text->len, room);
}
