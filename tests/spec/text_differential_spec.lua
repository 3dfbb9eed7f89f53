-- Our text against that of the installed perf, which must be 6.1: other versions lay lines out differently.
local abi = require "perf.format.abi"
local streams = require "streams"
local support = require "support"

local function need_perf(pending, ...)
  support.need(pending, "perf", ...)
  if not support.must("perf version").stdout:find " 6%.1%f[%D]" then pending "needs perf 6.1" end
end

local function compare(path, flags)
  local words = flags .. " -f -i " .. support.quote(path)
  local wanted = support.lines(support.must("perf script " .. words).stdout)
  local ours = support.lines(support.must(support.quote(support.perfscript) .. " " .. words).stdout)
  assert.is_true(#wanted > 0, "perf printed nothing for " .. flags)
  for i = 1, math.max(#wanted, #ours) do assert.equal(wanted[i], ours[i], ("line %d with %s"):format(i, flags)) end
end

describe("text of a stored recording matches perf's with", function()
  for name, cases in pairs {
    ["system-sched"] = {
      "", "--ns", "--reltime", "--deltatime --ns", "-L", "--header", "--header-only -I",
      "-F comm", "-F pid,tid,cpu", "-F time,trace,event", "-F +pid,-cpu", "-F trace:tid,misc,period", "-F +flags",
      "-F +pid -F -comm", "-F comm -F trace:tid", "-F +ipc,+callindent,+synth",
      "--show-task-events --show-mmap-events -F +misc", "--show-round-events",
      "-C 1", "-C 0,2-3", "-c sh,swapper", "--pid 163", "--tid 163,165", "-C 1 --show-task-events",
      "--time 17.9,18.0", "--time ,17.9", "--time 18.0,", "--time 10%/2", "--time 0%-10%,50%-60%", "--time 25%",
      "--switch-on sched:sched_process_fork",
      "--switch-on sched:sched_process_fork --switch-off sched:sched_migrate_task",
      "--switch-on sched:sched_process_fork --switch-off sched:sched_migrate_task --show-on-off-events",
      "-c sh --switch-on sched:sched_wakeup_new --switch-off sched:sched_switch --reltime",
    },
    ["system-modules"] = {
      "-F comm,tid,time,ip", "-F tid,ip -G", "-F ip --max-stack 3", "-F comm,tid,cpu,misc --show-switch-events",
    },
    ["spin-stat"] = { "", "--header" },
  } do
    for _, flags in ipairs(cases) do
      it(name .. " " .. flags, function()
        need_perf(pending)
        compare(support.data("recordings/" .. name .. ".data"), "--kallsyms /dev/null " .. flags)
      end)
    end
  end
end)

describe("text of a made-up recording matches perf's with", function()
  for _, arch in ipairs { "x86_64", "aarch64", "armv7l", "mips64", "ppc64le", "s390x" } do
    it("all the registers of " .. arch, function()
      need_perf(pending)
      local ABI_64, END_OF_FEATURES = 2, 32
      local attr = abi.pack_attr("<", {
        sample_period = 1, sample_type = abi.SAMPLE.TID | abi.SAMPLE.REGS_INTR, sample_regs_intr = -1,
      })
      local sample = ("<i4i4i8"):pack(1, 1, ABI_64)
      for value = 1, 64 do sample = sample .. ("<i8"):pack(value) end
      compare(streams.save(("<i8i8"):pack(abi.MAGIC, 16), streams.record("attr", attr .. ("<i8"):pack(1)),
        abi.record("<", "FEATURE", 0, ("<i8s4"):pack(abi.FEATURE.ARCH, abi.padded(arch .. "\0"))),
        abi.record("<", "FEATURE", 0, ("<i8"):pack(END_OF_FEATURES)), streams.record("sample", sample)), "-F iregs")
    end)
  end
end)

describe("text of a new recording matches perf's with", function()
  -- Static and without start files, so that every function has one name and nothing is inlined unasked.
  local PROGRAM = [[
    static volatile char pages[4096 * 20];
    static inline __attribute__((always_inline)) void touch(int page) { pages[4096 * page] = 1; }
    __attribute__((noinline)) void leaf(void) {
      for (int page = 0; page < 20; page++)
        touch(page);
    }
    __attribute__((noinline)) void middle(void) { leaf(); pages[0]++; }
    void _exit(int);
    void _start(void) { __asm__(".cfi_undefined 16"); middle(); _exit(0); }
  ]]
  local folder

  local function record(flags)
    if not folder then
      folder = support.scratch()
      support.write(folder .. "/demo.c", PROGRAM)
      support.must("cc -g -O1 -fno-omit-frame-pointer -static -nostartfiles -Wl,--eh-frame-hdr -o demo demo.c", folder)
    end
    support.must("perf record -q -N -o perf.data " .. flags .. " ./demo", folder)
    return folder .. "/perf.data"
  end

  for recorded, cases in pairs {
    ["-e page-faults:u -c 1 -d -k mono --user-regs=ip,sp"] = {
      "", "--header -I", "-F +addr,+data_src", "-F tod,ip", "-F ip,uregs", "-F ip,sym,srcline", "-F ip,sym,srccode",
      "-F ip,srcline --full-source-path", "-S leaf", "--dsos demo", "-F +pid --show-mmap-events --show-task-events",
    },
    ["-e page-faults:u -c 1 -g"] = { "", "-G", "-F +pid", "-F ip,sym --stop-bt middle", "--max-stack 2" },
    ["-e page-faults:u -c 1 --call-graph dwarf"] = { "", "--no-inline", "-F ip,sym,srcline" },
    ["-e page-faults:u -c 1 --switch-events --namespaces --buildid-mmap --data-page-size --code-page-size -W"] = {
      "-F tid,data_page_size,code_page_size,weight", "-F tid,misc --show-switch-events --show-namespace-events",
      "-F tid --show-mmap-events",
    },
    ["-e '{page-faults,minor-faults}:uS' -c 2"] = { "", "--header" },
    ["-e raw_syscalls:* -e sched:sched_process_ex*"] = { "", "-F +pid", needs = "tracepoints" },
    ["-e sched:sched_process_exit -e page-faults:u -c 1 -g"] = { "-F sw: -F trace:comm,trace", needs = "tracepoints" },
  } do
    it(recorded, function()
      need_perf(pending, "cc", cases.needs or "recording")
      if support.must("uname -m").stdout ~= "x86_64\n" then pending "needs x86-64" end
      local path = record(recorded)
      for _, flags in ipairs(cases) do compare(path, flags) end
    end)
  end
end)
