local support = require "support"

local function source(name) return support.data("probes/" .. name) end

local folder

-- Builds a program once, in the folder where the specs run.
local function build(name, ...)
  support.need(pending, (...))
  folder = folder or support.scratch()
  local words = { ... }
  table.move({ "-o", name }, 1, 2, #words + 1, words)
  if not support.exists(folder .. "/" .. name) then support.must(words, folder) end
end

local function perfscript(...)
  return support.sh({ support.perfscript, ... }, folder)
end

local function need_uprobes() require "uprobes"(pending) end

-- What a one-liner prints of a command that must succeed.
local function traced(code, ...)
  need_uprobes()
  local result = perfscript("record", "-q", "--eval", code, "--", ...)
  assert.equal(0, result.status, result.stderr)
  return result.stdout, result.stderr
end

-- The values of some fields, a line for each hit.
local function hits(probe, names, ...)
  return traced(("perf.on(%q, function(_, f) print(%s) end)"):format(probe, (names:gsub("[%w_]+", "f.%0"))), ...)
end

local function listed(pattern)
  local result = perfscript("-l", pattern)
  return result.stdout .. result.stderr
end

describe("a probe on a function", function()
  for name, compiler in pairs {
    plain = { "cc", "-g" }, optimized = { "cc", "-g", "-O2" }, fixed = { "cc", "-g", "-O2", "-no-pie" },
    clang = { "clang", "-g", "-O2" },
  } do
    it("has its parameters and its result by DWARF: " .. name, function()
      build(name, compiler[1], source "calls.c", table.unpack(compiler, 2))
      local code = ([[local at = "probe:./%s:"
        perf.on("u" .. at .. "parse_text", function(_, f) print(f.text, f.delta, f.small, f.arg1) end)
        perf.on("uret" .. at .. "parse_text", function(_, f) print(f.retval) end)
        perf.on("u" .. at .. "parse_large", function(_, f) print(f.seed) end)
        perf.on("u" .. at .. "many", function(_, f) print(f.arg0, f.f, f.g, f.last) end)
        perf.on("u" .. at .. "reshaped", function(_, f) print(f.constant, f.n, f.arg2) end)]]):format(name)
      assert.equal("größe\t-7\t200\t-7\n-8\n42\n1\t6\t7\t-9\n7\t11\t11\n7\t21\t21\n", traced(code, "./" .. name))
    end)
  end

  before_each(function() build("app", "cc", "-g", "-O2", source "calls.c") end)

  it("is the same in -e, in a declaration and in a later run on the recording", function()
    need_uprobes()
    local sum = 'local n = 0 perf.on(%q, function(_, f) n = n + f.n end) perf.on("end", function() print(n) end)'
    assert.equal(0, perfscript("record", "-e", "uprobe:./app:twice", "-o", "e.data", "./app").status)
    assert.equal("5050\n", perfscript("--eval", sum:format "uprobe:./app:tw*", "e.data").stdout)
    assert.matches("uprobe:./app:twice: .* n=1 ", perfscript("e.data").stdout)
    assert.equal("5050\n", traced('perf.script { events = { "uprobe:./app:twice" } } ' .. sum:format "sample", "./app"))
  end)

  it("is chosen by a script's options", function()
    need_uprobes()
    local script = support.script [[local options = perf.script { options = { { "--at", argument = "NAME" } } }
      perf.on("uprobe:./app:" .. options.at, function(e) print(e.name) end)]]
    assert.equal("uprobe:./app:parse_text\nuprobe:./app:parse_large\n",
      perfscript("record", "-q", "-s", script, "--at", "parse*", "./app").stdout)
  end)

  it("takes names and types from a list, and fires once for two lists", function()
    assert.equal("/no/such/file\n0\n-1\n", traced([[
      perf.on("uprobe:libc:open(path:string)", function(_, f) print(f.path) end)
      perf.on("uprobe:libc:open(_:pointer, flags:int)", function(_, f) print(f.flags) end)
      perf.on("uretprobe:libc:open(fd:int)", function(_, f) print(f.fd) end)]], "./app"))
    assert.matches("there is no type 'text'", listed "uprobe:libc:open(path:text)")
  end)

  it("uses the debug file of a stripped program", function()
    support.need(pending, "objcopy")
    build("split", "cc", "-g", "-O1", source "calls.c")
    support.must("objcopy --only-keep-debug split split.debug", folder)
    support.must("objcopy --strip-all --add-gnu-debuglink=split.debug split; mv split.debug away", folder)
    assert.matches("it is stripped, and no debug file was found", listed "uprobe:./split:parse_large")
    support.must("mv away split.debug", folder)
    assert.equal("42\n", hits("uprobe:./split:parse_large", "seed", "./split"))
  end)

  it("finds a library of the program's own by its short name, behind a wrapper", function()
    support.must(([[mkdir -p own; cc -shared -fPIC -g -Dmain=run %s -o own/libshop.so.1 -Wl,-soname,libshop.so.1
      echo 'int run(int, char **); int main(int n, char **w) { return run(n, w); }' >client.c
      cc client.c own/libshop.so.1 -Wl,-rpath,'$ORIGIN/own' -o client
      cc client.c own/libshop.so.1 -o bare]]):format(source "calls.c"), folder)
    assert.equal("42\n", hits("uprobe:libshop:parse_large", "seed", "sh", "-c", "./client; true"))
    assert.equal("42\n", hits("uprobe:shop:parse_large", "seed", "env", "LD_LIBRARY_PATH=own", "./bare"))
  end)

  it("is on the version of an indirect function that this processor runs", function()
    assert.matches("children\n", (hits("uprobe:libc:strlen(text:string)", "text", "printf", "%.0s%s", "", "children")))
  end)

  it("sees every call of a process whose children come and go", function()
    assert.equal(("1\n"):rep(8), hits("uprobe:./app:twice", "n", "./app", "children"))
  end)

  -- Starts a command that ends by running the program for ever, and prints the first hit in it.
  local function first_hit(command, afterwards, probe)
    need_uprobes()
    local code = ("perf.on(%q, function(_, f) print(f.n) perf.stop() end)"):format(probe)
    return support.sh(([[%s & p=$!; until grep -q running /proc/$p/comm; do sleep 0.05; done; %s
      %s record -q --live -p $p --eval %s; kill $p]]):format(
      command, afterwards, support.perfscript, support.quote(code)), folder).stdout
  end

  it("is in the file that a process runs, though it has been replaced", function()
    assert.equal("500\n", first_hit("cp app running; ./running forever", "rm running; cp /bin/true running",
      "uprobe:./running:twice"))
  end)

  it("is in the file that a process sees in its container", function()
    if support.sh("unshare -m true").status ~= 0 then return pending "needs a mount namespace" end
    support.must("mkdir -p inside", folder)
    for _, binary in ipairs { "running", folder .. "/inside/running" } do
      assert.equal("500\n", first_hit(
        "unshare -m sh -c 'mount -t tmpfs none inside; cp app inside/running; exec inside/running forever'", "",
        ("uprobe:%s:twice"):format(binary)))
    end
  end)

  it("is listed with its fields", function()
    assert.matches("^uprobe:./app:parse_large\n.*\nuprobe:./app:parse_text\n[^\n]*text:string, delta:s32, small:u8",
      listed "uprobe:./app:parse*")
    assert.equal("uretprobe:./app:parse_text\n    retval:s32, sp:x64\n", listed "uretprobe:./app:parse_t*")
  end)

  it("sees what a function stores through a pointer", function()
    local code = [[local into
      perf.on("uprobe:./app:halve", function(_, f) into = f.half end)
      perf.on("ustore:./app:halve", function(_, f) if f.address == into then print(f.value) end end)]]
    assert.equal("21\n", traced(code, "./app"))
  end)

  it("says so if the command never runs its file", function()
    local _, warnings = hits("uprobe:./app:twice", "n", "sh", "-c", "cp app other; ./other")
    assert.matches("the probes in ./app could not fire, since the command never ran /.*/app\n", warnings)
    assert.equal("", select(2, hits("uprobe:./app:twice", "n", "sh", "-c", "ln app linked; ./linked")))
  end)

  it("suggests the nearest name", function()
    assert.matches("has no function twcie %(did you mean 'twice'%?%)", listed "uprobe:./app:twcie")
    assert.matches("there is no file ./ap\n", listed "uprobe:./ap:twice")
    assert.matches("did you mean 'libresolv'", listed "uprobe:libresolve:open")
    assert.matches("write it as uprobe:BINARY:FUNCTION", listed "uprobe:twice")
  end)

  it("is not put on a return that would crash the program", function()
    assert.matches("refused: it uses its return address", listed "uretprobe:libc:_setjmp")
    local _, warnings = hits("uretprobe:./app:_*", "sp", "./app")
    assert.matches("_start: it has no return address", warnings)
  end)
end)

describe("a probe in C++", function()
  for name, compiler in pairs { gnu = { "g++", "-O2" }, slow = { "g++", "-O0" }, llvm = { "clang++", "-O2" } } do
    it("sees the returns of a function that also throws: " .. name, function()
      build(name, compiler[1], compiler[2], "-g", source "throws.cc")
      assert.equal("40\n42\n44\n46\n48\n", hits(("uretprobe:./%s:shop::check"):format(name), "retval", "./" .. name))
    end)
  end

  before_each(function() build("gnu", "g++", "-O2", "-g", source "throws.cc") end)

  it("is on all overloads, each with its own fields, or on one", function()
    assert.equal("tea\n99\n", traced([[perf.on("uprobe:./gnu:shop::price", function(e, f)
      print(e.type.fields.item and f.item or f.cents) end)]], "./gnu"))
    assert.equal("99\n", hits("uprobe:./gnu:shop::price(int)", "cents", "./gnu"))
    assert.matches("did you mean 'shop::price'", listed "uprobe:./gnu:price")
  end)

  it("needs the user's word for a return that only the kernel can see", function()
    assert.matches("refused: it may end by jumping.*/nothrow/", listed "uretprobe:./gnu:shop::forward")
    assert.equal("99\n", hits("uretprobe:./gnu:shop::forward/nothrow/", "retval", "./gnu"))
  end)
end)

describe("a return probe on a C function that ends in a tail call", function()
  local function refusal(probe, ...) return perfscript("record", "-e", probe, "--", ...).stderr end

  before_each(function()
    build("forwards", "cc", "-O2", "-g", source "forwards.c")
    build("libforwards.so", "cc", "-O2", "-g", "-shared", "-fPIC", source "forwards.c")
    build("forwarded", "cc", "-DCLIENT", source "forwards.c", "./libforwards.so")
  end)

  it("is refused where an exception may pass through", function()
    build("sorts", "g++", "-O2", source "sorts.cc")
    if listed "uretprobe:libc:qsort":find "sp:" then return pending "needs a qsort that ends in a tail call" end
    assert.matches("crash the program, since sorts handles exceptions", refusal("uretprobe:libc:qsort", "./sorts"))
    assert.matches("since %S+ starts other programs", refusal("uretprobe:libc:qsort", "sh", "-c", "./sorts"))
  end)

  it("is refused in a program that links C++, loads code or switches stacks", function()
    for flag, reason in pairs {
      ["-lstdc++"] = "libstdc.* handles exceptions", ["-udlopen"] = "loads code", ["-uswapcontext"] = "switches stacks",
    } do
      build("with" .. flag, "cc", "-O2", source "forwards.c", "-Wl,--no-as-needed", flag)
      assert.matches("refused: .*" .. reason, listed(("uretprobe:./with%s:forward"):format(flag)))
    end
  end)

  it("works in a plain program behind a wrapper, and in its library", function()
    assert.equal("-1\n", hits("uretprobe:./forwards:forward", "retval", "sh", "-c", "./forwards; true"))
    assert.equal("-1\n", hits("uretprobe:./libforwards.so:forward", "retval", "./forwarded"))
  end)

  it("works anywhere on a function that runs none of the program's code", function()
    for _, name in ipairs { "malloc", "realloc", "aligned_alloc", "strlen", "stat", "pthread_mutex_lock" } do
      assert.matches("retval:", listed("uretprobe:libc:" .. name))
    end
  end)

  it("takes the user's word in perf.on_call too", function()
    assert.equal("-1\n", traced([[perf.on_call("uprobe:./libforwards.so:forward/nothrow/",
      function(_, exit) print(exit.fields.retval) end)]], "env", "./forwarded"))
  end)
end)

describe("a probe without DWARF", function()
  before_each(function() build("untyped", "cc", "-O1", source "calls.c") end)

  it("says how to give the type of a value that may be a negative int", function()
    local _, warnings = hits("uretprobe:./untyped:parse_text", "retval", "./untyped")
    assert.matches("If it is the int -8, record uretprobe:./untyped:parse_text(retval:int)", warnings, 1, true)
    _, warnings = hits("uprobe:./untyped:parse_text", "arg1", "./untyped")
    assert.matches("If it is the int -7, record uprobe:./untyped:parse_text(_, arg1:int)", warnings, 1, true)
    assert.same({ "-8\n", "" }, { hits("uretprobe:./untyped:parse_text(retval:int)", "retval", "./untyped") })
    assert.same({ "-7\n", "" }, { hits("uprobe:./untyped:parse_text(_, arg1:int)", "arg1", "./untyped") })
    assert.same({ "200\n", "" }, { hits("uprobe:./untyped:parse_text", "arg2", "./untyped") })
  end)

  it("has the types of the C library's functions", function()
    support.need(pending, "objcopy")
    support.must("mkdir -p lean; objcopy -R .note.gnu.build-id -R .gnu_debuglink $(cc -print-file-name=libc.so.6) "
      .. "lean/libc.so.6", folder)
    assert.equal("uretprobe:lean/libc.so.6:open\n    retval:s32, sp:x64\n", listed "uretprobe:lean/libc.so.6:open")
    assert.matches("arg0:s32, arg1:x64, arg2:s32, ", listed "uprobe:lean/libc.so.6:openat")
  end)

  it("has them as the C library's headers do", function()
    local libc = require "perf.record.probes.libc"
    local program = { "#define _GNU_SOURCE\n#include <type_traits>\n#include <string>\n#include <cstdio>" }
    for header in ([[dirent fcntl fnmatch malloc netdb poll pthread sched semaphore signal spawn stdlib string time
      unistd sys/epoll sys/eventfd sys/file sys/inotify sys/ioctl sys/mman sys/resource sys/socket sys/stat sys/statfs
      sys/statvfs sys/time sys/timerfd sys/uio sys/wait]]):gmatch "%S+" do
      program[#program + 1] = ("#include <%s.h>"):format(header)
    end
    program[#program + 1] = [[
      template <class T> void show() {
        if constexpr (std::is_void_v<T>) printf(" 0");
        else printf(" %s%zu", std::is_signed_v<T> ? "-" : "", sizeof(T));
      }
      template <class R, class... P> void show(R (*)(P...)) { show<R>(); (show<P>(), ...); puts(""); }
      template <class R, class... P> void show(R (*)(P..., ...)) { show<R>(); (show<P>(), ...); puts(""); }
      int main() {]]
    local expected = {}
    for name in support.must("nm -D --defined-only $(cc -print-file-name=libc.so.6)").stdout:gmatch " (%a[%w_]*)@@" do
      local signature = libc.signature(name, string.packsize "T")
      if signature then
        program[#program + 1] = ('printf("%s"); show(%s);'):format(name, name)
        for _, type in ipairs { signature.result, table.unpack(signature) } do
          name = ("%s %s%d"):format(name, type.kind == "signed" and "-" or "", type.size)
        end
        expected[#expected + 1] = name .. "\n"
      end
    end
    support.write(folder .. "/headers.cc", table.concat(program, "\n") .. "}")
    build("headers", "g++", "-std=c++17", "-w", "headers.cc")
    assert.is_true(#expected > 150)
    assert.equal(table.concat(expected), support.must("./headers", folder).stdout)
  end)
end)

describe("a probe in Go", function()
  it("fires once for each call, and is refused on a return", function()
    support.need(pending, "go")
    folder = folder or support.scratch()
    support.must({ "go", "build", "-o", "gopher", source "main.go" }, folder)
    local refused = perfscript("record", "-e", "uretprobe:./gopher:main.descend", "./gopher")
    assert.matches("Go moves its stacks", refused.stderr)
    assert.equal(("%d\n"):format(3000 * 3001 // 2), traced([[local sum = 0
      perf.on("uprobe:./gopher:main.descend", function(_, f) sum = sum + f.depth end)
      perf.on("end", function() print(sum) end)]], "./gopher"))
  end)
end)

describe("a USDT probe", function()
  before_each(function() build("markers", "cc", "-O2", source "markers.c") end)

  it("has its arguments from registers, memory and constants, at each of its places", function()
    assert.equal("-1\t1099511627776\t-5\ttea\n3\t4\t1\tcake\n",
      hits("usdt:./markers:shop:sale(a, b, c, item:string)", "arg0, b, arg2, item", "./markers"))
    assert.equal("-12\n", hits("usdt:./markers:count", "arg0", "./markers"))
  end)

  it("has its semaphore raised", function()
    assert.equal("200\n", hits("usdt:./markers:shop:guarded", "arg0", "./markers"))
  end)

  it("is listed, and suggested", function()
    assert.equal("usdt:./markers:shop:guarded\n    arg0:u8\n", listed "usdt:./markers:shop:g*")
    assert.matches("did you mean 'shop:sale'", listed "usdt:./markers:shop:sales")
  end)
end)

describe("the decoder of return instructions", function()
  for library, objdump in pairs { ["$(cc -print-file-name=libm.so.6)"] = "objdump",
    ["$(aarch64-linux-gnu-gcc -print-file-name=libm.so.6)"] = "aarch64-linux-gnu-objdump" } do
    it("agrees with " .. objdump, function()
      support.need(pending, objdump, library:match "%((%S+)")
      local path, is_return, count = support.must("realpath " .. library).stdout:gsub("\n", ""), {}, 0
      for address in support.must({ objdump, "-d", "--no-show-raw-insn", path }).stdout:gmatch "(%x+):\t[%a ]-ret" do
        is_return[tonumber(address, 16)] = true
      end
      local functions = support.lua([[local elf = require("perf.core").elf.open(...)
        for _, each in ipairs(elf:functions "*") do
          local returns = {}
          for _, exit in ipairs(each.size > 0 and elf:exits(each.offset, each.size) or {}) do
            returns[#returns + 1] = exit.is_return and exit.at or nil
          end
          print(each.address, each.size, table.concat(returns, " "))
        end]], "--", path)
      for address, size, found in functions:gmatch "(%d+)\t(%d+)\t([^\n]*)" do
        local expected = {}
        for at = 0, tonumber(size) - 1 do expected[#expected + 1] = is_return[tonumber(address) + at] and at or nil end
        assert.equal(table.concat(expected, " "), found, address)
        count = count + #expected
      end
      assert.is_true(count > 1000)
    end)
  end
end)

describe("the decoder of stores", function()
  it("has the registers of arm64, by DWARF's numbers", function()
    build("calls-arm64", "aarch64-linux-gnu-gcc", "-O2", source "calls.c")
    -- halve() is given its pointer in x1, and works in x0.
    assert.equal("1\t0\t1\n", support.lua([[local elf = require("perf.core").elf.open(...)
      local halve = elf:functions "halve"[1]
      local stores = elf:stores(halve.offset, halve.size)
      print(#stores, stores[1].value, stores[1].pointer)]], "--", folder .. "/calls-arm64"))
  end)
end)

describe("a script's own probe", function()
  it("is refused for an unknown key", function()
    local script = support.script [[perf.script { record = { probes = function()
      return { { name = "work", path = "/bin/true", offset = 0, ret = true } } end } }]]
    assert.matches("has the key 'ret', which is none of .*returns",
      support.sh({ support.perfscript, "record", "-s", script, "true" }, support.scratch()).stderr)
  end)
end)

describe("-l", function()
  it("lists tracepoints with their fields", function()
    support.need(pending, "tracepoints")
    assert.matches("sched:sched_switch\n    [^\n]*pid_t next_pid", listed "sched:sched_s*")
    assert.matches("^sched:sched_switch\n", listed "sched_swit*")
  end)
end)

describe("latency", function()
  it("says how many calls it leaves out because they threw", function()
    need_uprobes()
    build("gnu", "g++", "-O2", "-g", source "throws.cc")
    local result = perfscript("record", "-q", "-s", "latency", "--function", "./gnu:shop::check", "./gnu")
    assert.matches("\nshop::check%S* +5 .*Left out: 5 of the calls", result.stdout)
  end)
end)
