-- perf's handler names. Where perf has Python, the same handlers in both languages must print the same.
local support = require "support"
local testing = require "perf.testing"

local function recording(name) return support.data("recordings/" .. name .. ".data") end
local function made_up(events) return testing.write(support.scratch() .. "/perf.data", events) end
local function run(code, ...) return support.lines(support.lua(code, ...)) end

local PYTHON_START = [[
import os, sys
sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
from perf_trace_context import *
from Core import *
def show(*values): print(*(str(v).lower() if type(v) is bool else "nil" if v is None else v for v in values), sep="\t")
]]

local function same_as_python(pending, path, python, lua)
  support.need(pending, "perf")
  if not support.sh("perf script -s lang 2>&1").stdout:find "Python" then pending "needs a perf with Python" end
  local script = support.write(support.scratch() .. "/case.py", PYTHON_START .. ("\n" .. python):gsub("\n      ", "\n"))
  local wanted = support.lines(support.must({ "perf", "script", "-f", "-i", path, "-s", script }).stdout)
  assert.is_true(#wanted > 1)
  assert.same(wanted, run(lua, path))
end

describe("perf's handlers get what Python's do:", function()
  it("tracepoints", function()
    same_as_python(pending, recording "system-sched", [[
      def trace_begin(): show("begin")
      def trace_end(): show("end")
      def sched__sched_switch(name, context, cpu, secs, nsecs, pid, comm, chain, a, b, c, state, e, f, g):
        show(name, cpu, secs, nsecs, pid, comm, len(chain), a, b, c, state, e, f, g, common_flags(context),
          common_pc(context), flag_str(name, "prev_state", state & 255))
      def sched__sched_waking(name, context, cpu, secs, nsecs, pid, comm, chain, a, b, c, d, sample):
        show(name, a, b, c, d, sample["ev_name"], sample["sample"]["time"], len(sample["raw_buf"]))
      def trace_unhandled(name, context, fields):
        show(name, *sorted(key + "=" + str(fields[key]) for key in fields if key != "common_callchain"))
    ]], [[
      function trace_begin() print "begin" end
      function trace_end() print "end" end
      function sched__sched_switch(name, context, cpu, secs, nsecs, pid, comm, chain, a, b, c, state, e, f, g)
        print(name, cpu, secs, nsecs, pid, comm, #chain, a, b, c, state, e, f, g, common_flags(context),
          common_pc(context), flag_str(name, "prev_state", state & 255))
      end
      function sched__sched_waking(name, context, cpu, secs, nsecs, pid, comm, chain, a, b, c, d, sample)
        print(name, a, b, c, d, sample.ev_name, sample.sample.time, #sample.raw_buf)
      end
      function trace_unhandled(name, context, fields)
        local list = {}
        for key, value in pairs(fields) do
          if key ~= "common_callchain" then list[#list + 1] = key .. "=" .. value end
        end
        table.sort(list)
        print(name, table.unpack(list))
      end
    ]])
  end)

  it("symbol_str", function()
    same_as_python(pending, recording "system-devices", [[
      def irq__softirq_entry(name, context, cpu, secs, nsecs, pid, comm, chain, vec):
        show(symbol_str(name, "vec", vec), symbol_str(name, "vec", 99), flag_str("no", "such", 1))
      def trace_unhandled(name, context, fields): pass
    ]], [[
      function irq__softirq_entry(name, context, cpu, secs, nsecs, pid, comm, chain, vec)
        print(symbol_str(name, "vec", vec), symbol_str(name, "vec", 99), flag_str("no", "such", 1))
      end
    ]])
  end)

  it("samples and context switches", function()
    same_as_python(pending, recording "system-modules", [[
      def process_event(d):
        s = {key: -1 if value == 0xffffffff else value for key, value in d["sample"].items()}
        show(d["ev_name"], d["comm"], "%x" % s["ip"], len(d["brstack"]), d["uregs"], s["values"][0][1],
          *[s[key] for key in "pid tid cpu time period addr weight cpumode datasrc datasrc_decode".split()],
          *["%x" % node["ip"] for node in d["callchain"] ])
      def context_switch(*arguments): show(*arguments)
    ]], [[
      function process_event(d)
        local s, list = d.sample, {}
        for key in ("pid tid cpu time period addr weight cpumode datasrc datasrc_decode"):gmatch "%S+" do
          list[#list + 1] = s[key]
        end
        for _, node in ipairs(d.callchain) do list[#list + 1] = ("%x"):format(node.ip) end
        print(d.ev_name, d.comm, ("%x"):format(s.ip), #d.brstack, d.uregs, s.values[1][2], table.unpack(list))
      end
      context_switch = print
    ]])
  end)

  it("counts", function()
    same_as_python(pending, recording "spin-stat", [[
      globals()["stat__page-faults"] = show
      def stat__interval(time): show(time)
    ]], "stat__page_faults, stat__interval = print, print")
  end)
end)

describe("perf's handlers", function()
  it("name the frames of a callchain, also after the run", function()
    local path = made_up { { "cpu-clock", pid = 7, tid = 8, callchain = { "leaf", "main" } } }
    assert.same({ "leaf\t8\t2\tleaf\tmain\ttrue\ttrue" }, run([[
      local kept
      function process_event(d) kept = d end
      function trace_end()
        local keys = {}
        for key in pairs(kept) do keys[key] = true end
        local leaf, main = kept.callchain[1], kept.callchain[2]
        print(kept.symbol, kept.sample.tid, #kept.callchain, leaf.sym.name, main.sym.name,
          leaf.sym.start + leaf.sym_off < leaf.sym["end"], keys.comm and keys.dso and keys.sample)
      end
    ]], path))
  end)

  it("give common_pid as the thread, and arrays from 1", function()
    local path = made_up { { "raw_syscalls:sys_enter", pid = 7, tid = 8, fields = { args = { 5, 6 }, id = 0 } } }
    assert.same({ "8\t7\t5\tread" }, run([[
      function raw_syscalls__sys_enter(_, context, _, _, _, common_pid, _, _, args, id)
        print(common_pid, context.pid, args[1], syscall_name(id))
      end
    ]], path))
  end)

  it("have their helpers", function()
    assert.same({ "    1.000000002\t1\t2\tENOENT\tD\tIRQS_OFF | HARDIRQ\t1\t5\t3.0\t3\t4" }, run([[
      function trace_begin()
        local time, stats, tree = nsecs(1, 2), {}, autodict()
        for _, value in ipairs { 1, 5, 3 } do add_stats(stats, "key", value) end
        tree.a.b = 4
        local min, max, mean, count = table.unpack(stats.key)
        print(nsecs_str(time), nsecs_secs(time), nsecs_nsecs(time), strerror(-2), taskState(2), trace_flag_str(9),
          min, max, mean, count, tree.a.b)
      end
    ]], recording "system-sched"))
  end)

  it("define the names of values in the order of the events and their fields", function()
    local format = { "int z", "int y", "int x", print = '"%s %s %s", __print_symbolic(REC->z, { 1, "one" }), '
      .. '__print_flags(REC->y, "|", { 2, "two" }), __print_symbolic(REC->x, { 3, "three" })' }
    assert.same({
      "a__b\tz\t1\tone", "a__b\ty\t|", "a__b\ty\t2\ttwo", "a__b\tx\t3\tthree",
      "a__a\tz\t1\tone", "a__a\ty\t|", "a__a\ty\t2\ttwo", "a__a\tx\t3\tthree",
    }, run("define_flag_field, define_flag_value, define_symbolic_value = print, print, print\n"
      .. "function trace_end() end",
      made_up { formats = { ["a:a"] = format, ["a:b"] = format }, { "a:b" }, { "a:a" } }))
  end)

  it("find the source of a sample", function()
    local lines = run([[
      function process_event(d)
        if d.symbol == "compute" then print(perf_sample_srcline(perf_script_context)) end
      end
    ]], "--symfs", support.data "recordings/symfs", recording "spin-pipe")
    assert.is_true(#lines > 0)
    for _, line in ipairs(lines) do assert.near(10, tonumber(line:match "spin%.c\t(%d+)$"), 2) end
  end)
end)

describe("-g lua", function()
  local function generate(path)
    local folder = support.scratch()
    support.must({ support.perfscript, "-g", "lua", path }, folder)
    return folder .. "/perf-script.lua", folder
  end

  it("writes a script that prints every sample", function()
    local path = recording "system-devices"
    local text = support.output("-s", (generate(path)), path)
    assert.equal(#support.lines(support.output("-F", "event", path)) + 2, #support.lines(text))
    assert.matches("irq__softirq_entry[^\n]* vec=SCHED\n", text)
  end)

  it("copes with names that Lua does not allow", function()
    local path = made_up { { "xhci-hcd:odd", fields = { ["end"] = 1, print = 2, context = 3 } }, { "cpu-clock" } }
    local text = support.output("-s", (generate(path)), path)
    assert.matches("context=3, end=1, print=2\ncpu%-clock", text)
  end)

  it("never overwrites", function()
    local script, folder = generate(recording "system-sched")
    support.write(script, "mine")
    local result = support.sh({ support.perfscript, "-g", "lua", recording "system-sched" }, folder)
    assert.same({ 1, "mine" }, { result.status, support.read(script) })
    assert.matches("File exists", result.stderr)
  end)
end)
