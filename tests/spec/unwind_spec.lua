local assert_callers = require "callers"
local support = require "support"
local workload = require "workload"

local FP = { cc = "-fno-omit-frame-pointer", record = "-g" }

local function unwound(how) return workload.folded("--no-inline", workload.record(pending, how)) end

describe("unwinding a copy of the stack", function()
  local ROOT = "^app;_start;.*;main"

  for name, cc in pairs {
    [".eh_frame"] = "",
    [".debug_frame"] = "-fno-asynchronous-unwind-tables -fno-unwind-tables",
    ["frame pointers"] = "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer",
    ["a compressed .debug_frame"] = "-fno-asynchronous-unwind-tables -fno-unwind-tables -gz",
    ["tables too large to read at once"] = "-DLARGE_TABLES",
    ["a static binary's tables"] = "-static",
  } do
    it("reaches the root by " .. name, function()
      local weights, warnings = unwound { cc = cc }
      -- A leaf may have no frame record, which hides its caller.
      assert_callers(weights, ROOT .. (cc:find "-g0" and ".*" or ";middle"))
      assert.not_matches("deeper than", warnings)
    end)
  end

  for mode, callers in pairs {
    realigned = ROOT .. ";realigned;middle",
    computed = ROOT .. ".*;middle",
    noreturn = ROOT .. ";ends_with_call;finish;middle",
    signal = ROOT .. ";interrupted;.*;on_signal;middle",
    trampoline = ROOT .. ";interrupted[^;]*;.*;on_signal;middle",
    fiber = "^app;[^;]*;fiber;middle",
    thread = "^app;[^;]*;[^;]*;in_thread;middle",
    fork = ROOT .. ";middle",
  } do
    it("handles the workload's mode " .. mode, function()
      local weights = unwound { mode = mode }
      assert_callers(weights, callers)
      assert.equal(0, workload.weight(weights, "truncated.*leaf"))
    end)
  end

  it("stops at the interrupted function when a handler has a stack of its own", function()
    assert_callers(unwound { mode = "altstack" }, "^app;%[truncated%];[^;]*;[^;]*;on_signal;middle")
  end)

  for name, cc in pairs {
    tables = "-DSIGINFO=0",
    ["frame pointers"] = "-DSIGINFO=1 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer",
  } do
    it("unwinds a 32-bit x86 program, through a signal, by " .. name, function()
      support.need(pending, "cc", "recording")
      local folder = support.scratch()
      local build = "cc -m32 -O1 -fno-pie -no-pie -static -nostdlib -Wl,--eh-frame-hdr %s -o app %s && ./app"
      if support.sh(build:format(cc, support.quote(support.data "stacks/i386.c")), folder).status ~= 0 then
        return pending "32-bit x86 programs cannot be built or run here"
      end
      support.must("perf record -q -N -B --no-bpf-event -e cpu-clock:u --call-graph dwarf -o perf.data ./app", folder)
      assert_callers(workload.folded(folder .. "/perf.data"),
        "^app;_start;outer;interrupted;restore[_rt]*;on_signal;realigned")
    end)
  end

  it("leaves the vDSO", function()
    assert_callers(unwound { mode = "vdso" }, ROOT .. ";ask_time;.*", "[^;]*vdso[^;]*")
  end)

  for _, linker in ipairs { "bfd", "lld" } do
    it("leaves a PLT stub of ld." .. linker, function()
      support.need(pending, "ld." .. linker)
      local how = { mode = "plt", cc = "-fuse-ld=" .. linker, record = "--call-graph dwarf -F 9000" }
      assert_callers(unwound(how), ROOT .. ";call_library", "labs@plt")
    end)
  end

  it("marks a stack that outgrew its copy, and names a size that is enough", function()
    local weights, warnings = unwound { mode = "deep" }
    assert_callers(weights, "^app;%[truncated%];recurse;.*;middle")
    local size = warnings:match "%% of the stacks .* are truncated.*8192 bytes.*%-%-call%-graph dwarf,(%d+)"
    weights = unwound { mode = "deep", record = "--call-graph dwarf," .. size }
    assert_callers(weights, ROOT .. (";recurse"):rep(151) .. ";middle")
  end)

  it("marks and explains stacks whose binary is missing", function()
    local weights, warnings = workload.folded("--symfs", support.scratch(), workload.record(pending, {}))
    assert.is_true(workload.weight(weights, "^app;%[truncated%]") > 0.8 * workload.weight(weights))
    assert.matches("truncated.*symbols.lua", warnings)
  end)
end)

describe("a chain of frame pointers", function()
  it("names a caller by its call, not by what follows", function()
    local weights = unwound { cc = FP.cc, record = FP.record, mode = "noreturn" }
    assert_callers(weights, ";main;ends_with_call;finish;middle")
  end)

  it("names the kernel's frames as perf does, even one that was interrupted at its first byte", function()
    support.need(pending, "zstdcat")
    local function unpacked(name) return support.must({ "zstdcat", support.data("recordings/" .. name) }).stdout end
    local kallsyms = support.write(support.scratch() .. "/kallsyms", unpacked "system.kallsyms.zst")
    local expected = {}
    for name in unpacked("system-modules.script.txt.zst"):gmatch "\n\tffffffff%x+ ([^ +]+)" do
      expected[#expected + 1] = name
    end
    assert.is_true(#expected > 1000)
    assert.same(expected, support.lines(support.lua([[perf.on("sample", function(e)
      for _, frame in ipairs(e.callchain) do
        if frame.kernel then print(frame.symbol or "[unknown]") end
      end
    end)]], "--kallsyms", kallsyms, support.data "recordings/system-modules.data")))
  end)

  it("is marked where the kernel's limit cut it", function()
    local weights, warnings = unwound { cc = FP.cc, record = "--call-graph fp,20", mode = "deep" }
    assert_callers(weights, "^app;%[truncated%]" .. (";recurse"):rep(18) .. ";middle")
    assert.matches("stopped at 20 frames", warnings)
  end)

  it("is marked at the kernel's default limit, whoever recorded it", function()
    if support.read "/proc/sys/kernel/perf_event_max_stack" ~= "127\n" then pending "needs the default stack limit" end
    local ours = support.scratch() .. "/perf.data"
    support.output("record", "-N", "-g", "-e", "cpu-clock:u", "-o", ours, "--", workload.build(pending, FP.cc), "deep")
    for _, path in ipairs { ours, workload.record(pending, { cc = FP.cc, record = "-g", mode = "deep" }) } do
      assert_callers(workload.folded(path), "^app;%[truncated%]" .. (";recurse"):rep(125) .. ";middle")
    end
  end)

  it("is marked at a raised limit that the recording does not state", function()
    local addresses, program = require "tests.addresses", workload.build(pending, FP.cc)
    local USER, INTO_BODY = -512, 24
    local function stack_from(root)
      local chain = { USER }
      for i = 2, 200 do chain[i] = addresses.of(program, "recurse") + INTO_BODY end
      table.insert(chain, addresses.of(program, root) + INTO_BODY)
      return addresses.stack(chain)
    end
    local path = addresses.recording {
      stacks = true, arch = support.must("uname -m").stdout:match "%S+",
      addresses.mmap { path = program }, stack_from "recurse", stack_from "_start",
    }
    assert.equal("true\nfalse\n", support.lua('perf.on("sample", function(e) print(e.callchain.truncated) end)', path))
  end)

  it("is marked where --max-stack cut it, which counts no inlined frames", function()
    local weights, warnings = workload.folded("--max-stack", "2", workload.record(pending, FP))
    assert_callers(weights, "^app;%[truncated%];middle;leaf", "step")
    -- A stray sample in the C library may be cut for a reason of its own.
    assert.is_true(tonumber(warnings:match "([%d.]+)%% of the stacks" or 0) < 10)
  end)
end)

describe("arm64", function()
  local function stacks(name)
    local weights, found = workload.folded("--symfs", support.data "stacks/symfs", support.data("stacks/" .. name)), {}
    for stack in pairs(weights) do found[#found + 1] = stack end
    table.sort(found)
    return found
  end

  it("unwinds signed return addresses, code without tables and a signal frame", function()
    assert.same({
      "arm64;_start;run;bare;middle;leaf",
      "arm64;_start;run;interrupted;system_call;[vdso];on_signal;middle;leaf",
      "arm64;_start;run;middle;leaf",
    }, stacks "arm64-dwarf.data")
  end)

  it("finds the caller of a leaf in the link register", function()
    local found = stacks "arm64-fp.data"
    assert.equal(3, #found)
    for _, stack in ipairs(found) do assert.matches("^arm64;_start;run;.*middle;leaf$", stack) end
  end)
end)

describe("LBR call stacks", function()
  -- A pipe-mode recording of one sample with IP, TID, CALLCHAIN and BRANCH_STACK, by perf_event_open(2).
  local function recording(calls)
    local function record(kind, misc, body) return ("<I4I2I2"):pack(kind, misc, 8 + #body) .. body end
    local attr = ("<I4I4I8I8I8I8I8I8I8I8I8"):pack(0, 80, 0, 1000, 1 | 2 | 32 | 2048, 0, 0, 0, 0, 0, 1 | 2048)
    local sample = ("<i8I4I4 I8i8i8i8i8i8 I8"):pack(-5000, 7, 7, 5, -128, -5000, -512, 0x1004, 0xbad, calls)
    for i = 1, calls do sample = sample .. ("<I8I8I8"):pack(0x1010 + 0x1000 * i, 0x1000 * i, 0) end
    local data = ("<c8I8"):pack("PERFILE2", 16) .. record(64, 0, attr .. ("<I8"):pack(1))
      .. record(1, 2, ("<I4I4I8I8I8c8"):pack(7, 7, 0, 1 << 20, 0, "/absent")) .. record(9, 1, sample)
    return support.write(support.scratch() .. "/perf.data", data)
  end

  local PRINT = [[perf.on("sample", function(e)
    for _, frame in ipairs(e.callchain) do io.write(frame.kernel and "kernel" or ("%x"):format(frame.address), " ") end
    print(e.callchain.truncated)
  end)]]

  it("replace the user part of the chain", function()
    assert.equal("kernel 1004 2010 3010 false\n", support.lua(PRINT, recording(2)))
  end)

  it("are marked when the hardware was full", function()
    assert.matches(" 21010 true\n$", support.lua(PRINT, recording(32)))
  end)
end)
