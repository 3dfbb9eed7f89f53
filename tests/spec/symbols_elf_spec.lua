local addresses = require "tests.addresses"
local support = require "tests.support"

local mmap, names = addresses.mmap, addresses.names

local PROGRAM = [[
#include <stdlib.h>
#include <string.h>
volatile long sink;
static inline __attribute__((always_inline)) void inner(long n) { sink = n * sink; }
static inline __attribute__((always_inline)) void outer(long n) { inner(n); sink++; inner(n + sink); }
static __attribute__((noinline)) void hidden(long n) { while (n--) outer(n); }
int main(int n, char **v) { hidden(labs(n)); sink = (long)free; free(getenv(v[0])); return strlen(v[0]); }
]]
local SPLIT = "objcopy --only-keep-debug app app.debug && strip app && objcopy --add-gnu-debuglink=app.debug app"

-- Builds `app` in a new folder, keeps a copy as `whole`, then runs the other commands there.
local function build(flags, commands, compiler, source)
  local folder = support.scratch()
  support.write(folder .. "/app.c", source or PROGRAM)
  support.must(("%s -O1 -g -fno-builtin -Wl,--build-id app.c -o app %s && cp app whole && %s"):format(
    compiler or "cc", flags or "", commands or "true"), folder)
  return folder .. "/app", folder
end

local function hidden_in(folder) return addresses.of(folder .. "/whole", "hidden") end

describe("ELF symbols", function()
  for _, linker in ipairs { "bfd", "lld", "mold" } do
    for _, mode in ipairs { "-pie", "-no-pie", "-static" } do
      it(("are found in a program of %s %s"):format(linker, mode), function()
        support.need(pending, "ld." .. linker)
        local app, folder = build(("-fuse-ld=%s %s"):format(linker, mode))
        local found = addresses.describe { mmap { path = app }, hidden_in(folder) + 3, addresses.of(app, "main") }
        assert.same({ "hidden", 3, app, "main" }, { found[1].name, found[1].offset, found[1].dso, found[2].name })
      end)
    end
  end

  it("come from .dynsym when that is all, and are not stretched over unnamed code", function()
    local app, folder = build("-rdynamic", "strip app")
    assert.same({ "main", "?" },
      (names { mmap { path = app }, addresses.of(folder .. "/whole", "main"), hidden_in(folder) }))
  end)

  it("choose among aliases as perf does", function()
    local app = build("", nil, nil, [[
      #define ALIAS(of) __attribute__((alias(#of)))
      static int a_local(void) { return 1; } int a_weak_and_long(void) ALIAS(a_local) __attribute__((weak));
      static int b_local_and_long(void) { return 2; } int b(void) ALIAS(b_local_and_long);
      int __c_long(void) { return 3; } int _c(void) ALIAS(__c_long);
      int d(void) { return 4; } int d_long(void) ALIAS(d);
      int (*volatile keep)(void) = a_local; int main(void) {}]])
    local about = { mmap { path = app } }
    for i, name in ipairs { "a_local", "b", "_c", "d" } do about[i + 1] = addresses.of(app, name) end
    assert.same({ "a_local", "b", "_c", "d_long" }, (names(about)))
  end)

  it("never reach beyond their size by way of a longer alias", function()
    local app = build("", nil, nil, [[
      #define FUNCTION(name, size) ".type " #name ", %function; " #name ": .size " #name ", " #size ";"
      __asm__(".text;" FUNCTION(a, 8) FUNCTION(_a, 32) ".skip 32;" FUNCTION(_b, 32) FUNCTION(b, 8) ".skip 32;"
              FUNCTION(c, 8) "_label: .skip 32;");
      int main(void) {}]])
    local a, b, c = addresses.of(app, "a"), addresses.of(app, "b"), addresses.of(app, "c")
    assert.same({ "_a", "a", "b", "_b", "c", "?" }, (names { mmap { path = app }, a + 8, a, b, b + 8, c, c + 8 }))
  end)

  it("are demangled, unless that is turned off", function()
    local plain = {
      _ZN2ns7PainterIL6Colour0EE5paintEi = "ns::Painter<(Colour)0>::paint",
      _ZN4core3fmt5write17h0123456789abcdefE = "core::fmt::write",
      _RNvNtCs1234_7mycrate3foo3bar = "mycrate::foo::bar",
      camlStdlib__List__map_482 = "Stdlib.List.map_482",
    }
    local source, mangled, wanted = { "int main(void) {}" }, {}, {}
    for name, shown in pairs(plain) do
      table.insert(source, ("int %s(void) { return %d; }"):format(name, #source))
      mangled[#mangled + 1], wanted[#wanted + 1] = name, shown
    end
    local app = build("", nil, nil, table.concat(source, "\n"))
    local about = { mmap { path = app } }
    for i, name in ipairs(mangled) do about[i + 1] = addresses.of(app, name) end
    assert.same(wanted, (names(about)))
    assert.same(mangled, (names(about, "--no-demangle")))
  end)

  it("are read from a large table as they are wanted, and not once it is overwritten", function()
    local long = ("n"):rep(3000)
    local app = build("-g0", nil, nil,
      ("void %s(void) {} void %s(void) {} int main(void) {}"):format(long, ("x"):rep(9 << 20)))
    local recording = addresses.recording { mmap { path = app }, addresses.of(app, long), addresses.of(app, "main") }
    assert.equal(long .. "\nmain\n", support.lua([[perf.on("sample", function(e) print(e.symbol) end)]], recording))
    assert.equal(long .. "\nnil\n", support.lua(([[
      perf.on("sample", function(e)
        print(e.symbol)
        local file <close> = io.open(%q, "w")
        file:write(("wrong\0"):rep(2 << 20))
      end)]]):format(app), recording))
  end)

  -- The calls in main, as the disassembler shows them, must lead to the functions that the source calls.
  for _, case in ipairs {
    { "x86_64", "" },
    { "x86_64", "-Wl,-z,now" },
    { "x86_64", "-fcf-protection -Wl,-z,ibtplt" },
    { "x86_64", "-no-pie -fno-pie" },
    { "x86_64", "-fuse-ld=lld", "ld.lld" },
    { "x86_64", "-fuse-ld=mold", "ld.mold" },
    { "aarch64", "" },
    { "aarch64", "-no-pie -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt" },
  } do
    it(("name the stubs of %s %s"):format(case[1], case[2]), function()
      local tools = case[1] .. "-linux-gnu-"
      support.need(pending, tools .. "gcc", case[3])
      local app = build(case[2], nil, tools .. "gcc")
      local load, about = addresses.loader(app), { mmap { path = app } }
      local code = support.must({ tools .. "objdump", "--disassemble=main", app }).stdout
      for target, label in code:gmatch "\t[cb]a?ll?q?%s+(%x+) <([^>]*)>" do
        if label ~= "hidden" then about[#about + 1] = load(tonumber(target, 16)) + 4 end
      end
      assert.same({ "labs@plt", "getenv@plt", "free@plt", "strlen@plt" }, (names(about)))
    end)
  end
end)

describe("inlined functions and lines", function()
  -- Every address of `hidden`, against what addr2line makes of `truth`.
  local function check(app, truth, ...)
    local start = addresses.linked(truth).hidden
    local size = tonumber(support.must({ "nm", "-S", truth }).stdout:match "%x+ (%x+) t hidden", 16)
    local load, about, command = addresses.loader(truth), { mmap { path = app } }, { "addr2line", "-afie", truth }
    for address = start, start + size - 1 do
      about[#about + 1], command[#command + 1] = load(address), ("%x"):format(address)
    end
    local found, count, deepest = addresses.describe(about, ...), 0, 0
    for answer in (support.must(command).stdout:gsub("0x%x+\n", "|")):gmatch "|([^|]+)" do
      local places = {}
      for name, place in answer:gmatch "(%S+)\n(%S+)[^\n]*\n" do
        places[#places + 1] = name .. " " .. place:gsub(":%?$", ":nil")
      end
      count, deepest = count + 1, math.max(deepest, #places)
      assert.same(places, found[count].places)
    end
    assert.same({ size, 3 }, { count, deepest })
  end

  for name, case in pairs {
    ["DWARF 5"] = { "-gdwarf-5" },
    ["DWARF 4"] = { "-gdwarf-4" },
    ["link-time optimization"] = { "-flto -gdwarf-4" },
    ["zlib sections"] = { "", "objcopy --compress-debug-sections=zlib app" },
    ["zstd sections"] = { "", "objcopy --compress-debug-sections=zstd app" },
    [".zdebug sections"] = { "", "objcopy --compress-debug-sections=zlib-gnu app" },
    ["a debug link"] = { "", SPLIT },
    ["a debug link without a build-id"] = { "-Wl,--build-id=none", SPLIT },
    ["dwz"] = { "", "cp app twin && dwz -m common -M common app twin", need = "dwz" },
    ["a .dwo file"] = { "", "cc -O1 -g -gsplit-dwarf -fno-builtin app.c -o app" },
    ["clang"] = { "-gdwarf-4", need = "clang", compiler = "clang" },
  } do
    it("are addr2line's with " .. name, function()
      support.need(pending, case.need)
      local app, folder = build(case[1], case[2], case.compiler)
      check(app, folder .. "/whole")
    end)
  end

  it("are given up, without a crash, when the file is overwritten during the run", function()
    local app, folder = build()
    local recording = addresses.recording { mmap { path = app }, hidden_in(folder), addresses.of(app, "main") }
    assert.equal("hidden\t6\nmain\tnil\n", support.lua(([[
      perf.on("sample", function(e)
        print(e.symbol, e.callchain[#e.callchain].line)
        io.open(%q, "w"):close()
      end)]]):format(app), recording))
  end)

  it("do not wait for a .dwo file that is a FIFO", function()
    local app, folder = build("-gsplit-dwarf", "for dwo in *.dwo; do rm $dwo && mkfifo $dwo; done")
    assert.same({ "hidden" }, (names { mmap { path = app }, hidden_in(folder) }))
  end)

  it("come from a debug file by build-id under --symfs", function()
    local app, folder = build()
    local id = addresses.build_id(app)
    local place = ("usr/lib/debug/.build-id/%s/%s.debug"):format(id:sub(1, 2), id:sub(3))
    support.must(("objcopy --only-keep-debug app debug && install -D debug %s && strip app"):format(place), folder)
    check("/app", folder .. "/whole", "--symfs", folder)
  end)
end)

describe("the search for a file", function()
  it("reads MiniDebugInfo beside .dynsym", function()
    support.need(pending, "xz")
    local app, folder = build("-rdynamic", "objcopy --only-keep-debug app mini && objcopy -S -K hidden mini && "
      .. "xz mini && strip app && objcopy --add-section .gnu_debugdata=mini.xz app")
    assert.same({ "hidden", "main" },
      (names { mmap { path = app }, hidden_in(folder), addresses.of(folder .. "/whole", "main") }))
  end)

  it("refuses a file with another build-id, and warns", function()
    local app, folder = build()
    local found, warnings = names { mmap { path = app, build_id = ("ab"):rep(20) }, hidden_in(folder) }
    assert.same({ "?" }, found)
    assert.matches(app .. " gives no names: its build-id", warnings, 1, true)
  end)

  it("refuses another inode without a build-id, unless --symfs vouches for the file", function()
    local app, folder = build()
    local inode = tonumber(support.must({ "stat", "-c", "%i", app }).stdout)
    local host = support.must("uname -n").stdout:match "%S+"
    assert.same({ "hidden" }, (names { host = host, mmap { path = app, inode = inode }, hidden_in(folder) }))
    for _, recorded in ipairs { inode + 1, 0 } do
      local far = { host = "far", mmap { path = app, inode = recorded }, hidden_in(folder) }
      assert.same({ "?" }, (names(far)))
      assert.matches("another host.*%-%-symfs /", (select(2, names(far))))
      assert.same({ "hidden" }, (names(far, "--symfs", "/")))
    end
    local found, warnings = names { host = host, mmap { path = app, inode = inode + 1 }, hidden_in(folder) }
    assert.same({ "?" }, found)
    assert.matches("its inode", warnings)
  end)

  it("refuses a file without a recorded build-id that is newer than the recording", function()
    local app, folder = build("", "touch -d tomorrow app")
    local found, warnings = names { mmap { path = app }, hidden_in(folder) }
    assert.same({ "?" }, found)
    assert.matches("modified after the recording", warnings)
    assert.same({ "hidden" }, (names { mmap { path = app, build_id = addresses.build_id(app) }, hidden_in(folder) }))
  end)

  it("refuses a linked debug file of another build", function()
    local app, folder = build("-Wl,--build-id=none", SPLIT .. " && cc -O0 -g app.c -o app.debug")
    local found, warnings = names { mmap { path = app }, hidden_in(folder) }
    assert.same({ "?" }, found)
    assert.matches("checksum", warnings)
  end)

  it("takes a replaced file from perf's cache, without a warning", function()
    local app, folder = build()
    local id = addresses.build_id(app)
    support.must(("install -D app .debug/.build-id/%s/%s/elf && cc -O0 -Wl,--build-id app.c -o app"):format(
      id:sub(1, 2), id:sub(3)), folder)
    local found, warnings = names { home = folder, mmap { path = app, build_id = id }, hidden_in(folder) }
    assert.same({ { "hidden" }, "" }, { found, warnings })
  end)

  it("makes do with the debug file alone", function()
    local app, folder = build()
    local id = addresses.build_id(app)
    support.must(("objcopy --only-keep-debug app debug && install -D debug .debug/.build-id/%s/%s/debug && rm app")
      :format(id:sub(1, 2), id:sub(3)), folder)
    local offset = tonumber(support.must("readelf -lW whole", folder).stdout:match "LOAD +(0x%x+)[^\n]* R E") & ~0xfff
    local map = mmap { path = app, build_id = id, start = addresses.BASE + offset, offset = offset }
    assert.same({ "hidden" }, (names { home = folder, map, hidden_in(folder) }))
  end)

  it("asks debuginfod only when told to", function()
    if not support.sh("/sbin/ldconfig -p").stdout:find "libdebuginfod%.so%.1" then pending "needs libdebuginfod" end
    local app, folder = build()
    support.must(("install -D app server/buildid/%s/debuginfo && strip app"):format(addresses.build_id(app)), folder)
    local about = { home = folder, urls = "file://" .. folder .. "/server", mmap { path = app }, hidden_in(folder) }
    assert.same({ "?" }, (names(about)))
    assert.same({ "hidden" }, (names(about, "--debuginfod")))
  end)

  it("opens nothing but regular files, and survives those that are not whole", function()
    local app, folder = build("", "mkfifo fifo && head -c 3000 app >cut && : >empty")
    for _, path in ipairs { folder .. "/fifo", folder, folder .. "/cut", folder .. "/empty", app .. ".c" } do
      assert.same({ "?" }, (names { mmap { path = path }, hidden_in(folder) }))
    end
  end)
end)

describe("symbols.lua", function()
  it("gives each binary's share, its source or the paths tried, and advice", function()
    local app, folder = build()
    local at, GONE = hidden_in(folder), 0x10000
    local report = support.report("symbols", addresses.recording {
      mmap { path = app }, mmap { path = "/nonexistent/lib.so", start = GONE, size = GONE }, at, at, at, GONE })
    local first, second = table.unpack(report.binaries)
    assert.same({ app, 75, 0, "symtab", true, app },
      { first.binary, first.samples_pct, first.unnamed, first.names, first.lines, first.source })
    assert.same({ 25, 1, "none" }, { second.samples_pct, second.unnamed, second.names })
    assert.same({ binary = second.binary, path = "/nonexistent/lib.so", result = "missing" }, report.tried[1])
    assert.equal(1, #report.advice)
    assert.matches("--symfs", report.advice[1].advice, 1, true)
  end)

  it("bundles what --symfs needs, inside the folder, and replaces nothing", function()
    local _, folder = build("", SPLIT)
    local bundle, at = support.scratch() .. "/a/b", hidden_in(folder)
    local about = { mmap { path = folder .. "/app" }, at, mmap { path = "/.." .. folder .. "/whole" }, at }
    local recording = addresses.recording(about)
    support.output("-s", "symbols", "--bundle", bundle, recording)
    support.output("-s", "symbols", "--bundle", bundle, recording)
    assert.equal("b\n", support.must({ "ls", bundle .. "/.." }).stdout)

    support.must("mv app.debug gone", folder)
    assert.equal("hidden", names(about, "--symfs", bundle)[1])

    support.write(bundle .. folder .. "/app", "mine")
    local result = support.run("-s", "symbols", "--bundle", bundle, recording)
    assert.same({ 1, "mine" }, { result.status, support.read(bundle .. folder .. "/app") })
    assert.matches("is there already", result.stderr)
  end)
end)
