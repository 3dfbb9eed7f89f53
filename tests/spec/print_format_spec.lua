-- Tracepoints' print formats. Expected values are C's, or those of the kernel's printk-formats.rst.
local support = require "support"
local testing = require "perf.testing"

local DECLARATIONS = {
  "int negative", "short half", "unsigned int big", "long wide", "u8 bytes[16]", "u8 address[28]", "char name[8]",
  "__data_loc char[] path", "u16 pair[2]", "u8 address6[28]",
}
local VALUES = {
  negative = -5, half = -1, big = 0xfffffff0, wide = 1 << 40, name = "12345678", path = "/etc", pair = { 258, 7 },
  bytes = "\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x01", address = "\2\0\x1f\x90\10\0\0\1",
  address6 = "\10\0\0\80\0\0\0\9" .. ("\0"):rep(15) .. "\1\3\0\0\0",
}

local function printed(formats, big_endian)
  local events = { formats = {}, big_endian = big_endian }
  for i, format in ipairs(formats) do
    events.formats["test:e" .. i] = { print = format, table.unpack(DECLARATIONS) }
    events[i] = { "test:e" .. i, tid = 77, fields = VALUES }
  end
  return support.lines(support.output("-F", "trace", testing.write(support.scratch() .. "/perf.data", events)))
end

local function check(cases, big_endian)
  local formats, wanted = {}, {}
  for i, case in ipairs(cases) do formats[i], wanted[i] = table.unpack(case) end
  assert.same(wanted, printed(formats, big_endian))
end

describe("a print format", function()
  local integers = {
    { [["%d %ld %u %x", REC->half, REC->negative, REC->big, REC->negative]], "-1 -5 4294967280 fffffffb" },
    { [["%5d|%-5d|%05d|%+d|%.3d", REC->negative, 7, REC->negative, 7, 7]], "   -5|7    |-0005|+7|007" },
    { [["%#x %#010x %#x %X %#o %hhu", 255, 255, 0, 255, 8, 257]], "0xff 0x000000ff 0 FF 010 1" },
    { [["%d %d %d", REC->negative < 0, REC->negative < 0U, REC->big > 0]], "1 0 1" },
    { [["%d %d %d %d", REC->negative / 2, REC->negative % 2, REC->negative >> 1, 1 + 2 * 3 << 1]], "-2 -1 -3 14" },
    { [["%llu %d %d", REC->wide >> 38 ^ 1, (u8)REC->big, (s8)REC->big]], "5 240 -16" },
    { [["%d %d %zu", REC->pair[0], REC->pair[1], sizeof(unsigned long)]], "258 7 8" },
    { [["%c%c 100%%", 'a', REC->negative < 0 ? 'n' : 'p']], "an 100%" },
    { [["%*d|%.*s|%-6s|%6s", 3, 1, 2, REC->name, __get_str(path), "a" "b"]], "  1|12|/etc  |    ab" },
    { [["%x %u %hx", REC->half, REC->half, REC->half]], "ffffffff 4294967295 ffff" },
    { [["%lld %d %d", -2147483648, -1 < 0x80000000, -1 < 2147483648]], "-2147483648 0 1" },
    { [["%d %d %d %d", (bool)256, (uint8_t)REC->big, (short unsigned)-1, (int16_t)REC->big]], "1 240 65535 -16" },
    { [["%d %d %d", +REC->half, REC->negative ?: 3, (REC->half + 1) ? : 3]], "-1 -5 3" },
    { [["%zu %zu %d %s", sizeof(REC->pair), sizeof REC->pair[0], *REC->pair + 1, REC->name ? "y" : "n"]], "4 2 259 y" },
    { [["%d", ({ int x = (REC->negative); unsigned char y = 258; ((x) > (y) ? (x) : (y)); })]], "2" },
    { [["%x", (__u16)__builtin_bswap16((__be16)REC->pair[0])]], "201" },
    { [["%x", __builtin_constant_p(REC->big) ? 0 : __fswab32(REC->big)]], "f0ffffff" },
    { [["%d %s", REC->ent.pid, __print_dynamic_array(path, 1)]], "77 {0x2f,0x65,0x74,0x63,0x0}" },
    { [["%pa %*pb %*pbl", &REC->wide, 42, &REC->wide, 64, &REC->wide]], "0x0000010000000000 100,00000000 40" },
  }

  it("computes and converts as C does", function() check(integers) end)
  it("does so in the other byte order", function() check(integers, true) end)

  it("names flags and symbols", function()
    check {
      { [["%s", __print_flags(13, "|", { 1, "A" }, { 2, "B" }, { (1UL << 2), "C" })]], "A|C|0x8" },
      { [["[%s]", __print_flags(0, "|", { UNKNOWN, "U" }, { 1, "A" })]], "[]" },
      { [["%s", __print_symbolic(REC->negative, { 5, "five" }, { -5, "minus" })]], "minus" },
      { [["%s", __print_symbolic(0, { UNKNOWN, "U" }, { -1, ((void *)0) })]], "0x0" },
      { [["%s", __print_symbolic(1, { TIMER_SOFTIRQ, "TIMER" })]], "TIMER" },
    }
  end)

  it("shows what depends on a name that only the kernel knows as unknown", function()
    local page = "REC->%s != -1 ? ((struct page *)vmemmap_base) + (REC->wide) : ((void *)0)"
    check {
      { '"page=%p pfn=%lu", ' .. page:format "wide" .. ", REC->wide", "page=? pfn=1099511627776" },
      { '"page=%p", ' .. page:format "half", "page=(nil)" },
      { [["%3d|%s|%s", REC->big / HZ, REC->half == UNKNOWN ? "a" : "b", __print_flags(REC->big & MASK, "|")]],
        "  ?|?|?" },
      { [["%d %d %d %d", 0 && UNKNOWN, REC->big || UNKNOWN, 1 ? 2 : UNKNOWN, REC->half ? true : false]], "0 1 2 1" },
    }
  end)

  it("shows the bytes behind a pointer", function()
    check {
      { [["%pI4 %pi4", REC->bytes, REC->bytes]], "32.1.13.184 032.001.013.184" },
      { [["%pI6c %pI6", REC->bytes, REC->bytes]], "2001:db8::1 2001:0db8:0000:0000:0000:0000:0000:0001" },
      { [["%pISpc", REC->address]], "10.0.0.1:8080" },
      { [["%pM %pmR", REC->bytes, REC->bytes]], "20:01:0d:b8:00:00 0000b80d0120" },
      { [["%pUb", REC->bytes]], "20010db8-0000-0000-0000-000000000001" },
      { [["%pUL", REC->bytes]], "B80D0120-0000-0000-0000-000000000001" },
      { [["%*phC %s", 3, REC->bytes, __print_hex(REC->bytes, 2)]], "20:01:0d 20 01" },
      { [["%*pbl", 20, REC->bytes]], "5,8,16,18-19" },
      { [["%s", __print_array(REC->pair, 2, 2)]], "258 7" },
      { [["%ph|%-13pI4|%6p", REC->bytes, REC->bytes, 255]], "20|32.1.13.184  |  0xff" },
      { [["%pISpfsc %pISsc", REC->address6, REC->address]], "[::1]:80/9%3 10.0.0.1" },
      { [["%s", __get_bitmask(pair)]], "00070102" },
    }
  end)

  it("reads nothing outside its field", function()
    check {
      { [["%s", REC->name]], "12345678" },
      { [["%d %d", REC->pair[100000], REC->pair[-1] ]], "0 0" },
      { [["%s", __print_hex_str(REC->pair, 1000000)]], "02010700" },
      { [["%d %d %lld", 1 / (REC->half + 1), 1 % 0, (1LL << 63) / -1 == 1LL << 63]], "0 0 1" },
    }
  end)

  it("falls back to the fields if it is nonsense or hostile", function()
    local formats = {
      [["%d", jiffies_to_msecs(REC->wide)]], [["%d", REC->missing]], [["%d %d", 1]], [["%n", REC->wide]], [["%d]], "7",
      '"%d", ' .. ("("):rep(50000) .. "1", '"%d", ' .. ("-"):rep(50000) .. "1", '"%d", REC->half' .. ("+1"):rep(20000),
      '"%d", ' .. ("1?"):rep(20000), [["%s", __print_flags(REC->half, "|", { 1,]],
      [["%s", REC->name + 1]], [["%d", *REC->wide]],
      '"%d", ({ int x = REC->half;' .. ("int x = x + x;"):rep(60) .. "x; })",
    }
    local lines = printed(formats)
    assert.equal(#formats, #lines)
    for _, line in ipairs(lines) do
      assert.matches("^%[FAILED TO PARSE%] negative=%-5 half=%-1 big=4294967280 .* path=/etc pair=ARRAY%[02, 01", line)
    end
  end)

  it("cannot make a line of any length", function()
    local line = printed({ '"' .. ("%999999999d"):rep(5000) .. '"' .. (",1"):rep(5000) })[1]
    assert.is_true(#line > 1000 and #line < 2 << 20)
  end)
end)
