-- Every output says what its figures cover, and claims no more than the recording knows.
local support = require "support"
local testing = require "perf.testing"

describe("a report", function()
  local recording = testing.write(support.scratch() .. "/perf.data", {
    { "cpu-clock", pid = 10, tid = 10, comm = "app", callchain = { "leaf", "main" } },
    { "cpu-clock", pid = 10, tid = 11, comm = "app", callchain = { "leaf", "main" } },
  })
  local function selected(script, format)
    return support.run("-s", script, recording, "--tid", "11", "--format", format)
  end

  it("states its selection in a flame graph and in a timeline", function()
    assert.matches("Selection: --tid 11</text>", selected("flamegraph", "svg").stdout, 1, true)
    local timeline = support.script [[
      perf.script { summary = "A timeline", formats = { "svg" } }
      perf.on("report", function(report) require("perf.timeline").new():report(report) end)]]
    assert.matches("Selection: --tid 11</text>", selected(timeline, "svg").stdout, 1, true)
  end)

  it("states its selection beside a format that has no place for it, and only there", function()
    for script, format in pairs { hotspots = "csv", flamegraph = "folded", stackcollapse = "text" } do
      assert.matches("Selection: --tid 11\n", selected(script, format).stderr, 1, true)
    end
    assert.not_matches("Selection", selected("hotspots", "text").stderr)
  end)

  it("says when its format leaves the base out", function()
    local function compared(script, format)
      return support.run("-s", script, recording, "--diff", recording, "--format", format).stderr
    end
    assert.matches("does not show the base", compared("stackcollapse", "text"))
    assert.not_matches("does not show the base", compared("flamegraph", "svg"))
  end)

  it("passes no gate if its selection matches nothing", function()
    local function status(script, path, gate, ...)
      return support.run("-s", script, path, "--fail-if", gate, ...).status
    end
    local switches = support.data "recordings/system-sched.data"
    assert.equal(0, status("hotspots", recording, "headline.self_ms > 1e9", "--tid", "11"))
    assert.equal(1, status("hotspots", recording, "headline.self_ms > 1e9", "--tid", "12"))
    assert.equal(1, status("timechart", switches, "#threads > 1e9", "--comms", "mistyped"))
  end)

  it("marks a time that is only the date of the file", function()
    assert.matches("(by file date)", support.output("-s", "hotspots", "--format", "html",
      support.data "recordings/system-sched.data"), 1, true)
  end)

  it("gives waits and sleeps as unknown where --cpu hides a part of each thread's life", function()
    local path = support.data "recordings/system-sched.data"
    local thread = support.report("timechart", path, "--cpu", "0").threads[1]
    assert.is_true(thread.run_ms > 0)
    assert.same({}, { thread.runnable_ms, thread.sleep_ms, thread.blocked_ms })
    assert.is_nil(support.report("wakeup-latency", path, "--cpu", "0").tasks[1].max_delay_ms)
    assert.is_nil(support.report("task-analyzer", path, "--cpu", "0").tasks[1].max_out_in_us)
    assert.matches("cannot be told from", support.run("-s", "offcpu", path, "--cpu", "0").stderr)
  end)
end)
