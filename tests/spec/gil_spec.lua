local json = require "dkjson"
local made = require "gil_events"
local support = require "support"

local function has(text, part)
  assert.is_truthy(text:find(part, 1, true), ("no '%s' in: %s"):format(part, text))
end

-- The words that name a recording, with its JIT map where perf looks for it.
local function recording(name)
  local folder, symfs = support.data("gil/" .. name), support.scratch()
  support.sh(("mkdir tmp && cp %s/perf-*.map tmp"):format(support.quote(folder)), symfs)
  return "--symfs", symfs, folder .. "/perf.data"
end

local function text(name) return support.output("-s", "gil.lua", recording(name)) end

local function truths(name)
  local list = {}
  for _, line in ipairs(support.lines(support.read(support.data("gil/" .. name .. "/TRUTH.tsv")))) do
    local tid, metric, expected, tolerance, in_trace = line:match(".-\t.-\t(.-)\t.-\t" .. ("(.-)\t"):rep(4))
    if in_trace == "yes" or in_trace == "inferred" then
      list[#list + 1] = { tid = tonumber(tid), metric = metric, expected = expected, tolerance = tonumber(tolerance) }
    end
  end
  return list
end

local function nth(rows, key, value, n)
  for _, row in ipairs(rows) do
    if row[key] == value then n = n - 1 end
    if n == 0 then return row end
  end
  return {}
end

-- How long each thread used the GIL, from its first event to its last, which is what the truth's shares are of.
local function active_ms(name)
  local printed = support.lua([[
    local first, last = {}, {}
    perf.on("sample", function(e)
      if e.name:find "^sched:" then return end
      first[e.tid] = first[e.tid] or e.time
      if not e.name:find "take_gil$" then last[e.tid] = e.time end -- a daemon thread's last request is never answered
    end)
    perf.on("end", function() for tid in pairs(first) do print(tid, (last[tid] - first[tid]) / 1e6) end end)]],
    recording(name))
  local spans = {}
  for tid, ms in printed:gmatch "(%d+)\t(%S+)" do spans[tonumber(tid)] = tonumber(ms) end
  return spans
end

-- What each expected warning must say.
local WARNINGS = {
  ["has no return probe"] = "a copy of take_gil has no return probe",
  ["most releases are unprobed"] = "drop_gil is probably inlined",
  ["events lost"] = "events were lost, so the GIL's totals are lower bounds",
}

-- A function for each metric of the truth tables, of the thread's id.
local function metrics(name, report)
  local spans, timechart = active_ms(name), nil
  local function thread(tid) return nth(report.threads, "tid", tid, 1) end
  local function hold(tid, n) return nth(report.longest_holds, "tid", tid, n) end
  local function irregular(sequence) return nth(report.irregular, "sequence", sequence, 1).count end
  local function scheduled()
    timechart = timechart or support.report("timechart", recording(name))
    return timechart.threads
  end
  return {
    gils = function() return #report.gils end,
    holds = function(tid) return thread(tid).holds or 0 end,
    hold_ms = function(tid) return thread(tid).hold_ms or 0 end,
    wait_ms = function(tid) return thread(tid).wait_ms or 0 end,
    hold_pct = function(tid) return 100 * thread(tid).hold_ms / spans[tid] end,
    wait_pct = function(tid) return 100 * thread(tid).wait_ms / spans[tid] end,
    mean_wait_ms = function(tid) return thread(tid).wait_ms / thread(tid).waits end,
    longest_hold_ms = function(tid) return thread(tid).longest_hold_ms end,
    longest_wait_ms = function(tid) return thread(tid).longest_wait_ms end,
    blocked_handover_ms = function(tid) return thread(tid).handover_ms end,
    blocked_by = function(tid) return nth(report.blocking, "waiter_tid", tid, 1).holder end,
    longest_hold_function = function(tid) return hold(tid, 1).func end,
    second_longest_hold_function = function(tid) return hold(tid, 2).func end,
    second_longest_hold_ms = function(tid) return hold(tid, 2).duration_ms end,
    longest_hold_off_cpu_ms = function(tid) return hold(tid, 1).off_cpu_pct * hold(tid, 1).duration_ms / 100 end,
    take_gil_without_return = function() return (irregular "abandoned_wait" or 0) + (irregular "nested_drop" or 0) end,
    lost_samples = function() return irregular "lost" end,
    threads = function() return #scheduled() end,
    run_ms = function(tid) return nth(scheduled(), "tid", tid, 1).run_ms end,
    runnable_ms = function(tid) return nth(scheduled(), "tid", tid, 1).runnable_ms end,
    sleeps = function(tid) return thread(tid).holds - 1 end, -- each ends one of its holds
  }
end

local function has_warning(report, expected)
  for clue, wording in pairs(WARNINGS) do
    if expected:find(clue, 1, true) then return has(table.concat(report.warnings, "\n"), wording) end
  end
  error("no wording is known for the warning that " .. expected)
end

describe("gil.lua", function()
  for _, name in ipairs(support.lines(support.must("ls -d [0-9]*", support.data "gil").stdout)) do
    it("agrees with what was measured independently in " .. name, function()
      local report = support.report("gil.lua", recording(name))
      local measures = metrics(name, report)
      for _, truth in ipairs(truths(name)) do
        local measure, label = measures[truth.metric], ("%s of %s"):format(truth.metric, truth.tid)
        if truth.metric == "expected_warning" then
          has_warning(report, truth.expected)
        elseif truth.tolerance then
          assert.near(tonumber(truth.expected), assert(measure, label)(truth.tid), truth.tolerance, label)
        else
          assert.equal(truth.expected, assert(measure, label)(truth.tid), label)
        end
      end
      for _, row in ipairs(report.threads) do
        assert.is_true(row.other_ms >= 0)
        assert.near(row.life_ms, row.hold_ms + row.wait_ms + row.handover_ms + row.other_ms, 1e-6)
      end
    end)
  end

  it("has no warning for a complete recording", function()
    for _, name in ipairs { "01-spin4-py312", "03-longhold-py312-funcarg", "07-forks-deb311-libc" } do
      assert.same({}, support.report("gil.lua", recording(name)).warnings)
    end
  end)

  it("gives the verdict that each workload was built for", function()
    has(text "01-spin4-py312", "the GIL is a bottleneck")
    has(text "03-longhold-py312-funcarg", "200 ms in sleeps_in_c.\n  For 100% of that it was off the CPU")
    local example = support.output("-s", "gil", "docs/examples/gil.data")
    has(example, "in load_catalog → json.loads.")
    has(example, "Convoy effect: requests")
    has(text "08-subinterp-conda314-libc", "interpreter 3 of 3 with its own GIL")
    has(text "10-hashing-conda314-inlined-drop", "held at most")
    has(text "11-spin2-conda314t-nogil", "the GIL is off in this free-threaded build")
    has(text "12-churn-py39-lost", "held at least")
  end)

  it("names the convoy effect, and does not take time slices for it", function()
    has(text "09-convoy-py38-unpaired-clone", "Convoy effect: ticker")
    for _, name in ipairs { "01-spin4-py312", "07-forks-deb311-libc" } do assert.is_nil(text(name):find "Convoy") end
  end)

  it("blames the machine for a stall in which the holder was preempted", function()
    has(made.text {
      made.acquires(0, 1), made.releases(0, 1), made.acquires(0, 1), made.asks(1, 2), made.switch(10, 1, "preempted"),
      made.switch(190, 1, "in"), made.releases(200, 1), made.acquires(200, 2),
    }, "For 90% of that it was waiting for a CPU")
  end)

  it("warns when the probes themselves take much of the time", function()
    local events = {}
    for i = 1, 15000 do
      events[2 * i - 1], events[2 * i] = made.acquires(i / 100, 1), made.releases(i / 100 + 0.005, 1)
    end
    has(made.report(events).warnings[1], "the probes cost at least 100%")
  end)

  it("says how to record when there are no GIL events", function()
    local result = support.run("-s", "gil.lua", made.write { { "cpu-clock", period = 1 } })
    assert.equal(1, result.status)
    has(result.stderr, "perfscript record -s gil -- python3")
  end)

  it("writes a trace in which the holds add up", function()
    local trace = json.decode(support.output("-s", "gil", "--format", "trace", recording "03-longhold-py312-funcarg"))
    local longest = { dur = 0 }
    for _, slice in ipairs(trace.traceEvents) do
      if slice.name == "holds the GIL" and slice.dur > longest.dur then longest = slice end
    end
    assert.near(200200, longest.dur, 1000)
    assert.equal("sleeps_in_c", longest.args["function"])
  end)

  it("puts a timeline and flame graphs on its page", function()
    local page = support.output("-s", "gil.lua", "--format", "html", recording "04-longhold-conda315-callchain")
    for _, part in ipairs { "GIL of python3.15 1267", "Where the GIL was held", "Where threads waited" } do
      has(page, part)
    end
    local report = support.report("gil.lua", recording "04-longhold-conda315-callchain")
    has(report.hold_stacks[1].stack, "blocker;sleeps_in_c")
  end)

  it("draws the owner for as long as the GIL was held", function()
    for _, name in ipairs { "01-spin4-py312", "09-convoy-py38-unpaired-clone", "12-churn-py39-lost" } do
      local owned_us, trace = 0, json.decode(support.output("-s", "gil", "--format", "trace", recording(name)))
      for _, slice in ipairs(trace.traceEvents) do
        if slice.cat == "GIL owner" then owned_us = owned_us + slice.dur end
      end
      assert.near(support.report("gil", recording(name)).gils[1].hold_ms, owned_us / 1000, 1e-3, name)
    end
  end)

  it("merges the results of two recordings", function()
    local paths, hold_ms = {}, 0
    for i, name in ipairs { "01-spin4-py312", "03-longhold-py312-funcarg" } do
      paths[i] = support.scratch() .. "/result.json"
      support.output("-s", "gil.lua", "-o", paths[i], recording(name))
      hold_ms = hold_ms + json.decode(support.read(paths[i])).gils[1].hold_ms
    end
    local gils = json.decode(support.output("merge", "--format", "json", table.unpack(paths))).gils
    assert.near(hold_ms, gils[1].hold_ms + gils[2].hold_ms, 1e-6)
  end)
end)

describe("gil.lua with a selection of threads", function()
  it("shows just those, with the figures that they have among all", function()
    local path = support.data "gil/03-longhold-py312-funcarg/perf.data"
    local all, chosen = support.report("gil", path), support.report("gil", "--comms", "heartbeat", path)
    assert.same(all.gils, chosen.gils)
    assert.equal(1, #chosen.threads)
    for _, thread in ipairs(all.threads) do
      if thread.comm == "heartbeat" then assert.same(thread, chosen.threads[1]) end
    end
    assert.equal("blocker", chosen.blocking[1].holder)
  end)
end)

describe("gil.lua's page", function()
  it("is the same in every run", function()
    local function page() return support.output("-s", "gil", "--format", "html", "docs/examples/gil.data") end
    local first = page()
    for _ = 1, 5 do assert.is_true(page() == first) end
  end)
end)
