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
local function jitdump(order, records, padding)
  local parts = { (order .. "I4I4I4I4I4I4I8I8"):pack(0x4a695444, 1, 40, 62, padding or 0, 7, 0, 0) }
  for index, code in ipairs(records) do
    if code.lines then
      local body = (order .. "I8I8"):pack(code.at, #code.lines)
      for _, line in ipairs(code.lines) do
        body = body .. (order .. "I8I4xxxxz"):pack(code.at + line[1], line[2], line[3])
      end
      parts[#parts + 1] = (order .. "I4I4I8"):pack(2, 16 + #body, code.time) .. body
    end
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
  it("come from a map, except at an address that has had two names", function()
    local symfs = symfs_with(MAP,
      "10000 100 old\nnonsense\n0x10100 0x20 JS:*f /a b.js:1\n10000 80 new\n10200 0 empty\n10300 8 last\n10300 10 last")
    local found, warnings = addresses.describe(
      { ANONYMOUS, CODE, CODE + 0x90, CODE + 0x11f, CODE + 0x120, CODE + 0x200, CODE + 0x300 }, "--symfs", symfs)
    assert.equal("/tmp/" .. MAP, found[1].dso)
    for i, each in ipairs(found) do found[i] = each.name end
    assert.same({ "?", "old", "JS:*f /a b.js:1", "?", "?", "last" }, found)
    assert.matches("several functions have had its address", warnings)
  end)

  for form, text in pairs {
    ["CRLF and a byte order mark"] = "\xef\xbb\xbf10000 10 a b\r\n10010 10 c\r\n",
    ["carriage returns"] = "10000 10 a b\r10010 10 c\r",
    ["other spacing"] = "  10000\t10   a b \n\n\t0X10010 0x10\tc\t",
  } do
    it("come from a map with " .. form, function()
      local symfs = symfs_with(MAP, text)
      assert.same({ { "a b", "c" }, "" }, { names({ ANONYMOUS, CODE, CODE + 0x10 }, "--symfs", symfs) })
    end)
  end

  it("of a forked child come from its own map, then from its ancestors'", function()
    local parent, child, grandchild = addresses.PID, addresses.PID + 1, addresses.PID + 2
    local symfs = symfs_with(MAP, "10000 10 inherited\n10010 10 the parent's\n")
    support.write(("%s/tmp/perf-%d.map"):format(symfs, child), "10010 10 the child's\n")
    assert.same({ "inherited", "the child's", "inherited", "the child's", "the parent's" }, (names({ ANONYMOUS,
      addresses.fork(child, parent), addresses.fork(grandchild, child), sample(CODE, 1, child),
      sample(CODE + 0x10, 1, child), sample(CODE, 1, grandchild), sample(CODE + 0x10, 1, grandchild), CODE + 0x10,
    }, "--symfs", symfs)))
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
      assert.same({ "?", "?", "?", "first" }, (names(about, "--symfs", symfs)))
      about.monotonic = true
      assert.same({ "?", "first", "second", "first" }, (names(about, "--symfs", symfs)))
    end)
  end

  for runtime, about in pairs { ["a jitdump"] = { shift = 0 }, ["V8's"] = { shift = 0x40, padding = 0xdeadbeef } } do
    it("have the lines that " .. runtime .. " gives, unless those are garbled", function()
      local shift = about.shift
      local symfs = symfs_with("jit-7.dump", jitdump("<", {
        { name = "f", at = CODE, size = 0x100, time = 1,
          lines = { { shift + 4, 7, "a.js" }, { shift + 0x20, 9, "\xff" }, { shift + 0x80, 2, "b.js" } } },
        { name = "g", at = CODE + 0x100, size = 0x100, time = 1, lines = { { shift, 7, "\xc0\x8d\1" } } },
        { moves = 1, at = CODE + 0x200, size = 0x100, time = 1 },
      }, about.padding))
      local found = addresses.describe(
        { MARKER, ANONYMOUS, CODE, CODE + 0x1f, CODE + 0x20, CODE + 0xff, CODE + 0x100, CODE + 0x204 },
        "--symfs", symfs)
      for i, each in ipairs(found) do found[i] = each.places[1] end
      assert.same({ "f nil:nil", "f a.js:7", "f a.js:9", "f b.js:2", "g nil:nil", "f a.js:7" }, found)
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

  describe("in /tmp", function()
    local pid = addresses.PID + io.open "/proc/self/stat":read "n"
    local path = ("/tmp/perf-%d.map"):format(pid)
    local about = { mmap { path = "//anon", start = CODE, pid = pid }, sample(CODE, 1, pid) }

    before_each(function() support.write(path, "10000 10 f\n") end)
    after_each(function() os.remove(path) end)

    local function assert_refused(why)
      local found, warnings = names(about)
      assert.same({ "?" }, found)
      assert.matches(why, warnings)
    end

    it("are believed if they can be the process's own", function()
      assert.same({ { "f" }, "" }, { names(about) })
    end)

    it("are refused if they are older than the process", function()
      support.must { "touch", "-d", "2001-01-01", path }
      assert_refused "older than the process.*%-%-symfs"
    end)

    it("are refused if they are another user's", function()
      if support.sh { "chown", "12345", path }.status ~= 0 then pending "needs root" end
      assert_refused "belongs to another user"
    end)

    it("are refused, and stay out of a bundle, if they are a link or no map", function()
      local bundle = support.scratch()
      local function assert_not_bundled(why)
        assert_refused(why)
        support.output("-s", "symbols", "--bundle", bundle, addresses.recording(about))
        assert.equal("", support.must { "ls", bundle }.stdout)
      end
      support.write(path, "a secret\n")
      assert_not_bundled "no lines of the form"
      support.must { "ln", "-sf", support.write(support.scratch() .. "/private", "10000 10 f\n"), path }
      assert_not_bundled "is a link"
    end)

    it("are no more readable in a bundle than they were", function()
      for _, mode in ipairs { "600", "644" } do
        local bundle = support.scratch()
        support.must { "chmod", mode, path }
        support.must(("umask 0; %s -s symbols --bundle %s %s"):format(support.perfscript, bundle,
          addresses.recording(about)))
        assert.equal(mode .. "\n", support.must { "stat", "-c%a", bundle .. path }.stdout)
      end
    end)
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
