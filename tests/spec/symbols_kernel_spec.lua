local addresses = require "tests.addresses"
local support = require "tests.support"

local mmap, names = addresses.mmap, addresses.names

local TEXT, MOVED, MODULE = 0xffffffff81000000, 0xffffffff9a200000, 0xffffffffc0100000
local ID = ("cd"):rep(20)
local KALLSYMS = table.concat({
  "0000000000001000 A cpu_debug_store",
  "ffffffff81000000 T _text",
  "ffffffff81000000 T startup_64",
  "ffffffff81000100 t second",
  "ffffffff81000200 T _etext",
  "ffffffff81400000 T start_kernel",
  "ffffffffc0100040 t later\t[snd_hda]",
  "ffffffffc0100000 t first\t[snd_hda]\n",
}, "\n")

local function kernel(start, build_id)
  return mmap { pid = -1, path = "[kernel.kallsyms]_text", start = start, offset = start, size = 0x200,
    build_id = build_id }
end

local function module(start, path)
  return mmap { pid = -1, path = path or "/lib/modules/0/snd-hda.ko.xz", start = start, size = 0x1000 }
end

local function file_with(text) return support.write(support.scratch() .. "/kallsyms", text) end
local function unpacked(name) return support.must({ "zstd", "-dc", support.data("recordings/" .. name) }).stdout end

describe("kernel symbols", function()
  it("are perf's for a whole system with modules", function()
    support.need(pending, "zstd")
    local wanted = {}
    for place in unpacked("system-modules.script.txt.zst"):gmatch "\t(ffff%x+ %S+)" do wanted[#wanted + 1] = place end
    assert.same(wanted, support.lines(support.lua([[
      perf.on("sample", function(e)
        for _, ip in ipairs(e.ips) do
          local frame = ip >> 48 == 0xffff and e:frame_at(ip)
          if frame then print(("%x %s+0x%x"):format(ip, frame.symbol, frame.offset)) end
        end
      end)]], "--kallsyms", file_with(unpacked "system.kallsyms.zst"), support.data "recordings/system-modules.data")))
  end)

  for form, text in pairs {
    ["CRLF and a byte order mark"] = "\xef\xbb\xbf" .. KALLSYMS:gsub("^.-\n", ""):gsub("\n", "\r\n"),
    ["spaces for tabs"] = KALLSYMS:gsub("\t", "    "),
    ["tabs for spaces, and blanks around lines"] = KALLSYMS:gsub(" ", "\t\t"):gsub("\n", " \n "),
    ["no last newline"] = KALLSYMS:sub(1, -2),
  } do
    it("come from a listing with " .. form, function()
      assert.same({ { "second", "first" }, "" },
        { names({ kernel(MOVED), module(MODULE), MOVED + 0x110, MODULE + 4 }, "--kallsyms", file_with(text)) })
    end)
  end

  it("say so when their listing is compressed", function()
    local _, warnings = names({ kernel(TEXT), TEXT }, "--kallsyms", support.data "recordings/system.kallsyms.zst")
    assert.matches("compressed with zstd", warnings)
  end)

  it("follow KASLR, and modules do not", function()
    local found = addresses.describe(
      { kernel(MOVED), module(MODULE), MOVED + 1, MOVED + 0x110, MOVED + 0x400010, MODULE + 0x44 },
      "--kallsyms", file_with(KALLSYMS))
    for i, sample in ipairs(found) do found[i] = ("%s+%x %s"):format(sample.name, sample.offset, sample.dso) end
    assert.same({ "startup_64+1 [kernel.kallsyms]", "second+10 [kernel.kallsyms]", "start_kernel+10 [kernel.kallsyms]",
      "later+4 [snd_hda]" }, found)
  end)

  it("come from perf's cache, but not for a module that lay elsewhere on that boot", function()
    local home = support.scratch()
    support.must({ "install", "-D", file_with(KALLSYMS), (".debug/.build-id/cd/%s/kallsyms"):format(ID:sub(3)) }, home)
    assert.same({ "second", "later" },
      (names { home = home, kernel(MOVED, ID), module(MODULE), MOVED + 0x110, MODULE + 0x44 }))
    assert.same({ "?" }, (names { home = home, kernel(MOVED, ID), module(MODULE - 0x800), MODULE + 0x44 }))
  end)

  it("come from the copy that `perf record --kcore` made", function()
    local folder = support.scratch()
    support.must({ "install", "-D", file_with(KALLSYMS), "kcore_dir/kallsyms" }, folder)
    support.must({ "cp", addresses.recording { kernel(MOVED), MOVED + 0x110 }, "data" }, folder)
    assert.equal("second\n", support.lua([[perf.on("sample", function(e) print(e.symbol) end)]], folder))
  end)

  it("never come from a zeroed table or a missing one, which get a warning", function()
    local about = { kernel(TEXT), TEXT + 0x110 }
    local found, warnings = names(about, "--kallsyms", file_with((KALLSYMS:gsub("ffff%x+", ("0"):rep(16)))))
    assert.same({ "?" }, found)
    assert.matches("kptr_restrict", warnings)
    assert.matches("/nonexistent", support.run("--kallsyms", "/nonexistent", addresses.recording(about)).stderr)
  end)

  it("never come from a table whose kernel has another size", function()
    local other = file_with((KALLSYMS:gsub("200 T _etext", "280 T _etext")))
    local found, warnings = names({ kernel(MOVED), MOVED + 0x110 }, "--kallsyms", other)
    assert.same({ "?" }, found)
    assert.matches("another kernel", warnings)
  end)

  it("come from the running kernel only if that is the recorded one", function()
    local listing = support.sh("grep -E ' T (_text|schedule)$' /proc/kallsyms").stdout
    local text, schedule = listing:match "(ffff%x+) T _text", listing:match "(ffff%x+) T schedule"
    if not (text and schedule) then pending "needs to see the addresses in /proc/kallsyms" end
    if not support.exists "/sys/kernel/notes" then pending "needs /sys for the kernel's build-id" end
    local at = MOVED + tonumber(schedule, 16) - tonumber(text, 16)
    local release = support.must("uname -r").stdout:match "%S+"
    assert.same({ "schedule" }, (names { release = release, kernel(MOVED), at }))
    assert.same({ "?" }, (names { release = release, kernel(MOVED, ID), at }))
    assert.same({ "?" }, (names { release = release, host = "far", kernel(MOVED), at }))
    assert.same({ "?" }, (names { release = "2.6.0", kernel(MOVED), at }))
    assert.same({ "?" }, (names { kernel(MOVED), at }))
  end)

  it("come with lines from --vmlinux, unless it is another kernel's", function()
    local folder = support.scratch()
    support.write(folder .. "/main.c", "int _text(void) { return 1; }\nint work(void) { return 2; }\n")
    support.must("cc -g -O1 -nostdlib -static -Wl,--build-id,-e,work main.c -o vmlinux", folder)
    local vmlinux = folder .. "/vmlinux"
    local at = MOVED + addresses.linked(vmlinux).work - addresses.linked(vmlinux)._text
    local found = addresses.describe({ kernel(MOVED, addresses.build_id(vmlinux)), at }, "--vmlinux", vmlinux)
    assert.same({ ("work %s/main.c:2"):format(folder) }, found[1].places)
    local none, warnings = names({ kernel(MOVED, ID), at }, "--vmlinux", vmlinux)
    assert.same({ "?" }, none)
    assert.matches("vmlinux gives no names: its build-id", warnings, 1, true)
  end)

  for suffix, pack in pairs { [""] = "true", [".xz"] = "xz", [".zst"] = "zstd", [".gz"] = "gzip" } do
    it("come from a module's .ko" .. suffix, function()
      support.need(pending, pack)
      local folder = support.scratch()
      support.write(folder .. "/m.c", [[
        __attribute__((section(".init.text"))) int init(void) { return 0; }
        int one(void) { return 1; } int two(void) { return 2; }]])
      support.must(("cc -O1 -c m.c -o m.o && cp m.o m.ko && %s m.ko"):format(pack), folder)
      assert.same({ "one", "two" }, (names({ kernel(TEXT), module(MODULE, "/m.ko" .. suffix), MODULE,
        MODULE + addresses.linked(folder .. "/m.o").two }, "--symfs", folder)))
    end)
  end

  it("come from a .ko.xz of several streams, with more sections than a symbol has room to count", function()
    support.need(pending, "xz")
    local folder, lines = support.scratch(), {}
    for i = 1, 0xff10 do lines[i] = (".section .rodata.%d"):format(i) end
    support.write(folder .. "/m.s", table.concat(lines, "\n") .. "\n.section .text.last\nlast: .long 0\n")
    support.must("as m.s -o m.ko && split -n 2 m.ko && xz -0 -c xaa xab >m.ko.xz", folder)
    assert.same({ "last" }, (names({ kernel(TEXT), module(MODULE, "/m.ko.xz"), MODULE }, "--symfs", folder)))
  end)

  it("name BPF programs from the recording", function()
    assert.same({ "bpf_prog_0123_filter" },
      (names { kernel(TEXT), addresses.ksymbol(MODULE, 0x80, "bpf_prog_0123_filter"), MODULE + 8 }))
  end)

  it("go into a bundle, for their owner's eyes only", function()
    local about, bundle = { kernel(MOVED, ID), module(MODULE), MOVED + 0x110, MODULE + 0x44 }, support.scratch()
    support.output("-s", "symbols", "--bundle", bundle, "--kallsyms", file_with(KALLSYMS), addresses.recording(about))
    assert.same({ "second", "later" }, (names(about, "--symfs", bundle)))
    assert.equal("", support.must({ "find", bundle, "-type", "f", "-perm", "/077" }).stdout)
    assert.same({ "?" }, (names({ kernel(MOVED, ("ef"):rep(20)), MOVED + 0x110 }, "--symfs", bundle)))
  end)
end)
