-- Files as Android's simpleperf writes them: see its record_file_format.h and record_file.proto.
local addresses = require "tests.addresses"
local streams = require "streams"
local support = require "support"

local BASE, LIBRARY, MODULE = addresses.BASE, "/data/app/base.apk!/lib/libcodec.so", 0xffffffffc0000000

local function with_features(file, features)
  local numbers, bits = {}, { 0, 0, 0, 0 }
  for number in pairs(features) do numbers[#numbers + 1] = number end
  table.sort(numbers)
  local index, sections = "", ""
  for _, number in ipairs(numbers) do
    bits[number // 64 + 1] = bits[number // 64 + 1] | 1 << number % 64
    index = index .. ("<I8I8"):pack(#file + 16 * #numbers + #sections, #features[number])
    sections = sections .. features[number]
  end
  return streams.save(file:sub(1, 72), ("<i8i8i8i8"):pack(table.unpack(bits)), file:sub(105), index, sections)
end

local function names(features, ...)
  local head = { "", addresses.header {}:sub(17) .. ("\0"):rep(8) }
  local path = with_features(streams.as_file(head, table.concat { ... }), features)
  return support.lines(support.lua([[perf.on("sample", function(e) print(e.symbol) end)]], path))
end

local function varint(value)
  return math.ult(value, 128) and string.char(value) or string.char(value & 127 | 128) .. varint(value >> 7)
end

local function field(number, value)
  if type(value) == "number" then return varint(number << 3) .. varint(value) end
  return varint(number << 3 | 2) .. varint(#value) .. value
end

local function listed(path, kind, code_address, start, name, rest)
  return ("<s4"):pack(("<zI4i8I4i8I4z"):pack(path, kind, code_address, 1, start, 0x10, name) .. (rest or ""))
end

describe("a recording of simpleperf", function()
  local LIBRARY_MAP = addresses.mmap { path = LIBRARY, offset = 0x3000 }

  it("names functions by its list of files, with or without their offsets", function()
    assert.same({ "a::decode", "nil" }, (names({ [128] = listed(LIBRARY, 2, 0x5000, 0x5100, "_ZN1a6decodeEv") },
      LIBRARY_MAP, addresses.sample(BASE + 0x100), addresses.sample(BASE + 0x110))))
    assert.same({ "mix" }, (names({ [128] = listed(LIBRARY, 2, 0x5000, 0x6100, "mix", ("<I8"):pack(0x2000)) },
      LIBRARY_MAP, addresses.sample(BASE + 0x100))))
  end)

  it("names the kernel's and a module's too", function()
    local files = listed("[kernel.kallsyms]", 0, 0, MODULE - 0x100, "schedule")
      .. listed("/lib/wlan.ko", 1, 0, 0x40, "send")
    assert.same({ "schedule", "send" }, (names({ [128] = files },
      addresses.mmap { pid = -1, path = "[kernel.kallsyms]", start = MODULE - 0x1000, size = 0x1000 },
      addresses.mmap { pid = -1, path = "/lib/wlan.ko", start = MODULE, size = 0x1000 },
      addresses.sample(MODULE - 0x100), addresses.sample(MODULE + 0x40))))
  end)

  it("names functions by the same list as protobuf", function()
    local file = field(1, LIBRARY) .. field(2, 2) .. field(3, 0x5000)
      .. field(4, field(1, 0x6100) .. field(2, 0x10) .. field(3, "mix")) .. field(6, field(1, 0x2000))
    assert.same({ "mix" }, (names({ [132] = ("<s4"):pack(file) }, LIBRARY_MAP, addresses.sample(BASE + 0x100))))
  end)

  for form, encode in pairs {
    ["perf's type of record"] = function(formats) return streams.record(66, ("<s4"):pack(formats)) end,
    ["its own type"] = function(formats) return streams.record(32777, ("<s4"):pack(formats)) end,
    ["pieces"] = function(formats)
      local body = ("<s4c70000"):pack(formats, "")
      local whole = ("<I4I2I2"):pack(32777, 8 + #body >> 16, 8 + #body & 0xffff) .. body
      return streams.record(32772, whole:sub(1, 60000)) .. streams.record(32772, whole:sub(60001))
        .. streams.record(32773, "")
    end,
  } do
    it("has its tracepoints' formats in " .. form, function()
      local head, body = streams.split { { "demo:tick", fields = { count = 4 } } }
      local formats
      for i = 2, #head do
        if streams.kind(head[i]) == 66 then formats = head[i]:sub(("<I2"):unpack(head[i], 7) + 1) end
      end
      local path = streams.save(streams.as_file(head, encode(formats) .. table.concat(body)))
      assert.equal("4\n", support.lua('perf.on("demo:tick", function(_, f) print(f.count) end)', path))
    end)
  end

  it("names a tracepoint that has no format", function()
    local head, body = streams.split { { "demo:tick", fields = { count = 4 } } }
    local path = with_features(streams.as_file(head, table.concat(body)),
      { [129] = "clockid\0perf\0event_type_info\0cpu-clock,1,0\ndemo:tick,2,1\0" })
    local result = support.run("--eval", 'perf.on("begin", function(s) print(s.events[1].name) end)', path)
    assert.equal("demo:tick\n", result.stdout)
    assert.matches("the recorder did not save their formats", result.stderr)
  end)
end)
