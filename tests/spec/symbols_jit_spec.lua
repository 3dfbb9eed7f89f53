local addresses = require "tests.addresses"
local support = require "tests.support"

local mmap, names, sample = addresses.mmap, addresses.names, addresses.sample

local CODE = 0x10000
local ANONYMOUS = mmap { path = "//anon", start = CODE, size = 1 << 24 }
local MARKER = mmap { path = "/tmp/jit-7.dump", size = 4096 }
local MAP = ("perf-%d.map"):format(addresses.PID)

local function symfs_with(name, content)
  local folder = support.scratch()
  support.must("mkdir tmp", folder)
  support.write(folder .. "/tmp/" .. name, content)
  return folder
end

-- See tools/perf/Documentation/jitdump-specification.txt in Linux.
local function jitdump(order, records)
  local parts = { (order .. "I4I4I4I4I4I4I8I8"):pack(0x4a695444, 1, 40, 62, 0, 7, 0, 0) }
  for index, code in ipairs(records) do
    local body = code.moves and (order .. "I4I4I8I8I8I8I8"):pack(7, 7, code.at, 0, code.at, code.size, code.moves)
      or (order .. "I4I4I8I8I8I8z"):pack(7, 7, code.at, code.at, code.size, index, code.name) .. ("\x90"):rep(code.size)
    parts[#parts + 1] = (order .. "I4I4I8"):pack(code.moves and 1 or 0, 16 + #body, code.time) .. body
  end
  return table.concat(parts)
end

-- Runtimes write an .eh_frame and then its header. This gives a jitdump the order of the specification.
local function with_headers_first(dump)
  local at = ("=I4"):unpack(dump, 9) + 1
  local parts = { dump:sub(1, at - 1) }
  while at <= #dump do
    local kind, size = ("=I4I4"):unpack(dump, at)
    local record = dump:sub(at, at + size - 1)
    if kind == 4 then
      local all, header, data = ("=I8I8xxxxxxxx"):unpack(record, 17)
      local split = data + all - header
      record = record:sub(1, data - 1) .. record:sub(split, data + all - 1) .. record:sub(data, split - 1)
        .. record:sub(data + all)
    end
    parts[#parts + 1], at = record, at + size
  end
  return table.concat(parts)
end

describe("JIT symbols", function()
  it("come from a map, whose last word on an address counts", function()
    local symfs = symfs_with(MAP,
      "10000 100 old\nnonsense\n0x10100 0x20 JS:*f /a b.js:1\n10000 80 new\n10200 0 empty\n10300 10 unfinished")
    local found = addresses.describe(
      { ANONYMOUS, CODE, CODE + 0x90, CODE + 0x11f, CODE + 0x120, CODE + 0x200, CODE + 0x300 }, "--symfs", symfs)
    assert.equal("/tmp/" .. MAP, found[1].dso)
    for i, each in ipairs(found) do found[i] = each.name end
    assert.same({ "new", "old", "JS:*f /a b.js:1", "?", "?", "?" }, found)
  end)

  for _, order in ipairs { "<", ">" } do
    it("come from a jitdump by time, in byte order " .. order, function()
      local symfs = symfs_with("jit-7.dump", jitdump(order, {
        { name = "first", at = CODE, size = 0x100, time = 100 },
        { name = "second", at = CODE, size = 0x20000, time = 200 },
        { moves = 1, at = CODE + 0x30000, size = 0x100, time = 300 },
      }) .. "\0\0\0\0\255")
      local about = { MARKER, ANONYMOUS, sample(CODE, 50), sample(CODE, 150), sample(CODE, 250),
        sample(CODE + 0x30000, 350) }
      assert.same({ "second", "second", "second", "first" }, (names(about, "--symfs", symfs)))
      about.monotonic = true
      assert.same({ "?", "first", "second", "first" }, (names(about, "--symfs", symfs)))
    end)
  end

  it("are not those of earlier code where a jitdump gives none", function()
    local symfs = symfs_with("jit-7.dump", jitdump("<", {
      { name = "old", at = CODE, size = 0x100, time = 1 }, { name = "", at = CODE, size = 0x10, time = 1 } }))
    assert.same({ "?", "old" }, (names({ MARKER, ANONYMOUS, CODE, CODE + 0x10 }, "--symfs", symfs)))
  end)

  it("are those that a plain search of overlapping code finds", function()
    math.randomseed(4)
    local codes, about, wanted = {}, { monotonic = true, MARKER, ANONYMOUS }, {}
    for time = 1, 400 do
      codes[time] = { name = "f" .. time, at = CODE + math.random(0x8000), size = math.random(1 << math.random(13)),
        time = time }
      local address = CODE + math.random(0x8000)
      about[#about + 1], wanted[time] = sample(address, time), "?"
      for _, code in ipairs(codes) do
        if code.at <= address and address < code.at + code.size then wanted[time] = code.name end
      end
    end
    assert.same(wanted, (names(about, "--symfs", symfs_with("jit-7.dump", jitdump("<", codes)))))
  end)

  it("follow a map that grows while a pipe is read", function()
    local symfs = symfs_with(MAP, "10000 10 early\n10010 10 la")
    local script = support.script(([[
      perf.on("sample", function(e)
        print(e.symbol)
        local map <close> = io.open(%q, "a")
        map:write "te\n"
      end)]]):format(symfs .. "/tmp/" .. MAP))
    local recording = addresses.recording { ANONYMOUS, CODE, CODE + 0x10 }
    assert.equal("early\nlate\n", support.must(("cat %s | %s -s %s --symfs %s -"):format(
      recording, support.perfscript, script, symfs)).stdout)
  end)

  it("are let go of when their process has exited, and come back for an event that was kept", function()
    local about = { ANONYMOUS, CODE, CODE + 0x10, CODE }
    for pid = addresses.PID, addresses.PID + 2000 do about[#about + 1] = addresses.exit(pid) end
    assert.equal("one\ttwo\ttrue\ttrue\n", support.lua([[
      local counters = require("perf.core").stacks.counters
      local kept, first = {}, nil
      perf.on("sample", function(e) kept[#kept + 1], first = e, first or e.callchain[1] end)
      perf.on("end", function()
        local opened = counters().binaries_opened
        print(first.symbol, kept[2].symbol, kept[3].callchain[1] == first, counters().binaries_opened > opened)
      end)]], "--symfs", symfs_with(MAP, "10000 10 one\n10010 10 two\n"), addresses.recording(about)))
  end)

  it("lead the unwinder through Python's trampolines, which keep no frame pointer", function()
    support.need(pending, "recording")
    if support.sh("python3.13 -V").status ~= 0 then pending "needs python3.13" end
    local folder = support.scratch()
    support.write(folder .. "/app.py", "def leaf(): sum(range(10**7))\ndef middle(): leaf()\nmiddle()\n")
    local pid = support.must("perf record -qN --no-bpf-event -o perf.data -k mono -e cpu-clock:u -F 499 "
      .. "--call-graph dwarf sh -c 'echo $$; exec python3.13 -X perf_jit app.py'", folder).stdout:match "%d+"
    local dump = ("/tmp/jit-%s.dump"):format(pid)
    finally(function() os.remove(dump) end)
    local folded = support.output("-s", "stackcollapse", folder .. "/perf.data")
    assert.matches(";py::middle:[^\n]*;py::leaf:", folded)
    support.write(dump, with_headers_first(support.read(dump)))
    assert.equal(folded, support.output("-s", "stackcollapse", folder .. "/perf.data"))
  end)

  it("name Node's functions from its jitdump", function()
    support.need(pending, "node", "recording")
    local folder = support.scratch()
    support.write(folder .. "/app.js",
      "function busy(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) % 1009; return x }\n"
      .. "for (let i = 0; i < 100; i++) busy(3e5)\n")
    support.must("perf record -qN --no-bpf-event -o perf.data -k mono -e cpu-clock:u node --perf-prof app.js", folder)
    assert.matches("busy", support.lua([[perf.on("sample", function(e) print(e.symbol) end)]], folder .. "/perf.data"))
  end)
end)
