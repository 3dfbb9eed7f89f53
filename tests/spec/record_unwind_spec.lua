local assert_callers = require "callers"
local support = require "support"
local workload = require "workload"

local ROOT = "^app;_start;.*;main"
local DEEP = ROOT .. (";recurse"):rep(151) .. ";middle"
local RECORD = support.quote(support.perfscript) .. " record -q -e cpu-clock:u"

-- Runs shell commands in a new folder that has the workload as ./app, and `record` for RECORD.
local function run(commands, cc)
  local program, folder = workload.build(pending, cc or ""), support.scratch()
  local result = support.must(("set -e; cp %s app; record() { %s \"$@\"; }; %s"):format(
    support.quote(program), RECORD, commands), folder)
  result.folder, result.data = folder, folder .. "/perf.data"
  return result
end

local function unwound(flags, mode, cc)
  return workload.folded("--no-inline", run(("record --call-graph %s -- ./app %s"):format(flags, mode), cc).data)
end

describe("unwinding while recording", function()
  for mode, callers in pairs {
    deep = DEEP,
    noreturn = ROOT .. ";ends_with_call;finish;middle",
    signal = ROOT .. ";interrupted;.*;on_signal;middle",
    thread = "^app;[^;]*;[^;]*;in_thread;middle",
    fork = ROOT .. ";middle",
    fiber = "^app;[^;]*;fiber;middle",
  } do
    it("stores whole stacks of the workload's mode " .. mode, function()
      assert_callers(unwound("unwind", mode), callers)
    end)
  end

  it("stores callchains that perf reads, in a small file without registers or stack memory", function()
    local recorded = run "record --call-graph unwind -- env SECRET=on-the-stack ./app"
    local stacks = support.must("perf script --no-inline -F ip,sym", recorded.folder).stdout:gsub("%s+%x+ ", ";")
    assert.matches(";leaf;middle;main;.-;_start", stacks)
    assert.not_matches("USER", support.must("perf evlist -v", recorded.folder).stdout)
    local bytes, weights = support.read(recorded.data), workload.folded("--count", recorded.data)
    -- The recording's command line has it too.
    assert.equal(select(2, bytes:gsub("%-%-call%-graph", "")), select(2, bytes:gsub("on%-the%-stack", "")))
    assert.is_true(#bytes < 1000 * workload.weight(weights) + 32768)
  end)

  it("leaves inlined functions and lines to the report", function()
    local data = run("record --call-graph unwind -- ./app").data
    assert_callers(workload.folded(data), ROOT .. ";middle;leaf", "step")
    assert.matches("middle\t" .. workload.line "the call of leaf" .. "\n", support.lua(
      [[perf.on("sample", function(e) for _, f in ipairs(e.callchain) do print(f.name, f.line) end end)]], data))
  end)

  it("keeps the parts of a sample that come before and after the stack", function()
    local data = run("record -e page-faults:u -c 1 -d --call-graph unwind -- ./app").data
    local printed = support.lua([[perf.on("page-faults:u", function(e)
      if e.comm == "app" then print(e.addr > 0, e.data_src ~= nil, e.callchain[#e.callchain].name) end
    end)]], data)
    assert.matches("true\ttrue\t_start", printed)
    assert.not_matches("false", printed)
  end)

  it("marks a stack that outgrew its copy, for perf too, and says why", function()
    local recorded = run "record --call-graph unwind,4096 -- ./app deep"
    local weights, warnings = workload.folded("--no-inline", recorded.data)
    assert_callers(weights, "^app;%[truncated%];recurse;.*;middle")
    assert.matches("deeper than the 4096 bytes.*%-%-call%-graph unwind,65528", warnings)
    assert.matches("recurse%s+%x+ %[unknown%]\n\n", support.must("perf script -F ip,sym", recorded.folder).stdout)
  end)

  it("goes on past the copy where the code keeps frame pointers", function()
    local weights = unwound("unwind,1024", "shallower", "-fno-omit-frame-pointer")
    assert_callers(weights, ";main" .. (";recurse"):rep(51) .. ";middle")
  end)

  it("keeps the sample, and says so, when it has to give up a copy", function()
    local script = support.script [[
      require("perf.record.unwinding").BACKLOG = 0
      perf.script { record = { call_graph = "unwind" } }]]
    local weights, warnings = workload.folded("--no-inline", run(("record -s %s -- ./app"):format(script)).data)
    assert_callers(weights, "^app;%[truncated%]")
    assert.matches("faster than the recorder could unwind", warnings)
  end)

  it("writes to a pipe, and feeds a live script", function()
    local piped = run "record --call-graph unwind -o - -- ./app deep >piped"
    assert_callers(workload.folded("--no-inline", piped.folder .. "/piped"), DEEP)
    local live = run "record --call-graph unwind --live -s stackcollapse -- ./app deep"
    assert.matches(";main" .. (";recurse"):rep(151) .. ";middle;leaf", live.stdout, 1, true)
  end)

  it("knows the maps of a process that was already running", function()
    local attached = run [[
      ./app endless >ready & trap "kill $!" EXIT
      until [ -s ready ]; do sleep 0.02; done
      record --call-graph unwind -p $! -- ./app]]
    assert_callers(workload.folded("--no-inline", attached.data), ROOT .. ";middle")
  end)

  it("finds a binary that only its container has", function()
    if support.sh("unshare -rm true").status ~= 0 then return pending "there are no namespaces to be had here" end
    local inside = "mount -t tmpfs none inner && cp app inner/ && cd inner && exec ./app endless >../ready"
    local recorded = run(([[
      mkdir inner; unshare -rm sh -c '%s' & trap "kill $!" EXIT
      until [ -s ready ]; do sleep 0.02; done
      record --call-graph unwind -p $! -- ./app deep; mv app inner/]]):format(inside))
    assert_callers(workload.folded("--no-inline", recorded.data), ROOT .. ";middle")
  end)

  it("is not what --call-graph dwarf does", function()
    local recorded = run "record --call-graph dwarf -F 200 -- ./app"
    assert.matches("STACK_USER.*sample_stack_user: 8192", support.must("perf evlist -v", recorded.folder).stdout)
  end)
end)
