local profiles = require "profiles"
local support = require "support"
local workload = require "workload"

local MS = 1000000

local function native(pid, tid, name, time)
  return { "cpu-clock", pid = pid, tid = tid, time = time, period = MS, callchain = { name } }
end

local function python(pid, tid, name, ms)
  local frames = { { python = name, file = "app.py", line = 7 }, { python = "<module>", file = "app.py", line = 1 } }
  return { "python:stack", pid = pid, tid = tid, period = (ms or 1) * MS, callchain = frames, fields = {} }
end

-- Milliseconds by stack. A profile that has both kinds of sample warns of nothing.
local function folded(events, ...)
  local weights, warnings = workload.folded("--group", "none", profiles.recording(events), ...)
  assert.equal("", warnings)
  for stack, weight in pairs(weights) do weights[stack] = weight / MS end
  return weights
end

local MIXED = {
  native(10, 10, "startup"),
  python(10, 10, "App.run", 2), native(10, 10, "eval"), native(10, 10, "eval"),
  native(20, 20, "compile"),
}

describe("a profile with Python stacks", function()
  it("has them in place of their threads' native samples, and other processes as they are", function()
    assert.same({ startup = 1, ["<module>;App.run"] = 2, compile = 1 }, folded(MIXED))
    assert.same(folded(MIXED), folded(MIXED, "--event", "cpu-clock"))
  end)

  it("shows the interpreter with --native", function()
    assert.same({ startup = 1, eval = 2, compile = 1 }, folded(MIXED, "--native"))
  end)

  it("keeps a library's own threads, and counts no Python thread's start twice", function()
    assert.same({ ["<module>;main"] = 1, ["<module>;work"] = 1, blas = 3 }, folded {
      python(10, 10, "main"),
      native(10, 11, "eval"), native(10, 12, "blas"), python(10, 11, "work"),
      native(10, 12, "blas", 500 * MS), { "exit", pid = 10, tid = 12, fields = { tid = 12 } }, native(10, 13, "blas"),
    })
  end)

  it("goes back to native samples after an exec or an exit", function()
    for _, ending in ipairs { { "comm", pid = 10, fields = { comm = "cc", exec = true } }, { "exit", pid = 10 } } do
      assert.same({ ["<module>;main"] = 1, after = 1 },
        folded { python(10, 10, "main"), native(10, 10, "eval"), ending, native(10, 10, "after") })
    end
    local renamed = { "comm", pid = 10, fields = { comm = "worker" } }
    assert.same({ ["<module>;main"] = 1 }, folded { python(10, 10, "main"), renamed, native(10, 10, "eval") })
  end)

  it("needs no other event", function()
    assert.same({ ["<module>;main"] = 3 }, folded { python(10, 10, "main", 3) })
    assert.same({ ["<module>;App.run"] = 2 }, folded(MIXED, "--event", "python:stack"))
    local only = profiles.recording { python(10, 10, "main") }
    assert.matches("no native samples", select(2, workload.folded("--native", only)))
  end)

  it("takes no other event about Python for a profile, but the GIL's holder if there is nothing else", function()
    local thread, holder = { "python:thread", pid = 10, fields = { name = "main" } }, python(10, 10, "hold", 2)
    holder[1] = "python:gil_holder"
    assert.same({ ["<module>;main"] = 1 }, folded { thread, python(10, 10, "main") })
    assert.equal(2, support.report("hotspots", profiles.recording { thread, holder }).hotspots[1].self_ms)
  end)

  it("is not mixed into an event that counts something else", function()
    local fault = { "page-faults", pid = 10, period = MS, callchain = { "touch" } }
    assert.same({ touch = 1 }, folded({ python(10, 10, "main"), fault }, "--event", "page-faults"))
  end)

  it("reaches every script", function()
    local data = profiles.recording(MIXED)
    local row = support.report("hotspots", "--by", "line", data).hotspots[1]
    assert.same({ "App.run", "app.py", 7, 2, 50 }, { row["function"], row.file, row.line, row.self_ms, row.self_pct })
    assert.same({ startup = MS, ["<module>;App.run"] = 2 * MS, compile = MS }, profiles.pprof_weights(data))
    assert.matches("<title>App.run %(2.000 ms, 50.00%%%)", support.output("-s", "flamegraph", "--format", "svg", data))
    -- The Firefox Profiler gives every sample one weight.
    assert.same({ startup = 1, ["<module>;App.run"] = 2, compile = 1 }, profiles.gecko_counts(data))
    assert.same({ startup = 1, eval = 2, compile = 1 }, profiles.gecko_counts("--native", data))
  end)
end)

describe("a recorded Python program", function()
  it("has the CPU time that it spent in each function, and in all", function()
    support.need(pending, "python3", "recording")
    local folder = support.scratch()
    local spent = support.must({ support.perfscript, "record", "-q", "-s", "stackcollapse", "--report", "folded", "--",
      "timeout", "100", "python3", support.data "profiles/timed.py" }, folder).stdout
    local weights = workload.folded(folder .. "/perf.data")
    assert.near(400, workload.weight(weights, ";<module>;App.serve;burn$") / MS, 80)
    assert.near(200, workload.weight(weights, ";Thread.run;worker;burn$") / MS, 60)
    assert.near(tonumber(spent), workload.weight(weights, "^python") / MS, 0.25 * spent)
    assert.equal(0, workload.weight(workload.folded("--native", folder .. "/perf.data"), "App.serve"))
  end)

  it("has its waits charged to the Python functions that waited", function()
    support.need(pending, "python3", "tracepoints")
    local folder = support.scratch()
    support.write(folder .. "/app.py", table.concat({
      "import queue, threading, time", "def consume(): jobs.get()", "def nap(): time.sleep(0.3)",
      "def doze(): time.sleep(0.6)", "jobs = queue.Queue()", "threading.Thread(target=consume).start()",
      "nap(); doze(); jobs.put(1)",
    }, "\n"))
    support.must({ support.perfscript, "record", "-s", "offcpu", "--", "timeout", "100", "python3", "app.py" }, folder)
    local function asleep(...)
      local ms = {}
      for _, row in ipairs(support.report("offcpu", "--state", "sleeping", folder .. "/perf.data", ...).places) do
        ms[row.place or ""] = row.time_ms
      end
      return ms
    end
    local ms = asleep()
    assert.is_true(ms.nap >= 290 and ms.doze >= 590 and ms["consume → queue.Queue.get"] >= 590)
    assert.is_nil(asleep "--native".nap)
  end)
end)
