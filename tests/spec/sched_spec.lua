-- The scheduler model, on made-up events whose truth is known by construction.
local json = require "dkjson"
local recording = require("library").recording
local support = require "support"

local MS = 1000000
local RUNNABLE, PREEMPTED, SLEEPING, BLOCKED, DEAD, ZOMBIE, IDLE = 0, 0x100, 1, 2, 0x10, 0x20, 0x80

local function event(name, ms, cpu, tid, fields)
  return { name, time = math.floor(ms * MS), cpu = cpu, pid = tid, tid = tid, fields = fields }
end

local function switch(ms, cpu, prev, state, next, seen_as)
  return event("sched:sched_switch", ms, cpu, seen_as or prev, {
    common_pid = prev, prev_comm = "t" .. prev, prev_pid = prev, prev_state = state,
    next_comm = "t" .. next, next_pid = next,
  })
end

local function wake(ms, cpu, waker, tid, flags)
  return event("sched:sched_waking", ms, cpu, waker, { pid = tid, comm = "t" .. tid, common_flags = flags or 0 })
end

local function record(ms, cpu, tid, what)
  return event("switch", ms, cpu, tid, { out = what ~= "in", preempted = what == "preempted" })
end

local function life(kind, ms, tid, parent)
  return event(kind, ms, 0, kind == "fork" and parent or tid, { pid = tid, tid = tid, ppid = parent, ptid = parent })
end

local LIST_STRETCHES = [[
  local sched, hooks, found = require "perf.sched", { wakers = true }, {}
  for _, state in ipairs(sched.STATES) do
    hooks[state] = function(thread, start, stop)
      local waker = state == "runnable" and thread.woken and thread.waker
      found[#found + 1] = { tid = thread.tid, state = state, start = start, stop = stop, cpu = thread.cpu,
        waker = waker and (waker.tid or waker) or nil }
    end
  end
  sched.attach(hooks)
  perf.on("end", function() print(require("perf.json").encode(found)) end)]]

local function stretches(events, ...)
  return json.decode(support.lua(LIST_STRETCHES, recording(events), ...))
end

-- Each thread's stretches as "running 1-2, sleeping 2-5", in milliseconds.
local function lives(events, ...)
  local texts = {}
  for _, s in ipairs(stretches(events, ...)) do
    local text = ("%s %g-%g%s"):format(s.state, s.start / MS, s.stop / MS, s.waker and " by " .. s.waker or "")
    texts[s.tid] = texts[s.tid] and texts[s.tid] .. ", " .. text or text
  end
  return texts
end

describe("the scheduler model", function()
  it("follows every state, and who woke whom", function()
    assert.same({
      [7] = "running 1-2, blocked 2-4, runnable 4-5 by 8, running 5-6, sleeping 6-8, runnable 8-9 by interrupt, "
        .. "running 9-10",
      [8] = "running 2-5, runnable 5-6, running 6-9, sleeping 9-10",
    }, lives {
      switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, BLOCKED, 8), wake(4, 0, 8, 7), switch(5, 0, 8, PREEMPTED, 7),
      switch(6, 0, 7, SLEEPING, 8), wake(8, 0, 8, 7, 0x08), switch(9, 0, 8, IDLE, 7), switch(10, 0, 7, ZOMBIE, 0),
    })
  end)

  it("takes an old kernel's idle worker for sleeping, and a killable wait for blocked", function()
    local found = lives {
      switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, 0x402, 8), switch(3, 0, 8, 0x82, 9), switch(4, 0, 9, DEAD, 0),
    }
    assert.equal("running 1-2, sleeping 2-4", found[7])
    assert.equal("running 2-3, blocked 3-4", found[8])
  end)

  it("tells a parked thread from a dead one of an old kernel", function()
    local function life_with(letter)
      local fields = { "char prev_comm[16]", "int prev_pid", "long prev_state", "char next_comm[16]", "int next_pid" }
      fields.print = ('"%%s", __print_flags(REC->prev_state, "|", { 64, "%s" })'):format(letter)
      return lives {
        formats = { ["sched:sched_switch"] = fields },
        switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, 64, 8), switch(4, 0, 8, SLEEPING, 0),
      }[7]
    end
    assert.equal("running 1-2, sleeping 2-4", life_with "P")
    assert.equal("running 1-2", life_with "x")
  end)

  it("goes on with a leader whose id another thread took in an exec", function()
    assert.equal("running 1-2, running 4-5, sleeping 5-9", lives {
      record(1, 0, 7, "in"), life("exit", 2, 7, 1), record(3, 0, 8, "in"),
      event("comm", 4, 0, 7, { pid = 7, tid = 7, comm = "new", exec = true }), record(5, 0, 7, "out"),
      record(9, 1, 9, "in"),
    }[7])
  end)

  it("credits the last slice of a thread that has lost its id", function()
    assert.same({ [7] = "running 1-3" },
      lives { switch(1, 0, 0, RUNNABLE, 7), life("exit", 2, 7, 1), switch(3, 0, 7, DEAD, 0, -1) })
  end)

  it("takes both edges from switch records, and the reason from the tracepoint", function()
    assert.same({ [7] = "running 1-2.5, blocked 2.5-5, running 5-6, runnable 6-8, running 8-9" }, lives {
      record(1, 0, 7, "in"), switch(2, 0, 7, BLOCKED, 99), record(2.5, 0, 7, "out"), record(5, 1, 7, "in"),
      record(6, 1, 7, "preempted"), record(8, 1, 7, "in"), life("exit", 9, 7, 1),
    })
  end)

  it("says unknown, and warns, where a return to the CPU was not recorded", function()
    local events = { switch(1, 0, 7, SLEEPING, 0), switch(5, 0, 7, SLEEPING, 99), switch(6, 0, 7, SLEEPING, 0) }
    assert.same({ [7] = "unknown 1-5, unknown 5-6" }, lives(events))
    assert.matches("5.0 ms .* unknown.*%-%-switch%-events", support.report("timechart", recording(events)).warnings[1])
  end)

  it("does not trust a run across lost events", function()
    assert.equal("unknown 1-6", lives {
      switch(1, 0, 0, RUNNABLE, 7), event("lost", 5, 0, 7, { count = 9 }), switch(6, 0, 7, SLEEPING, 0),
    }[7])
  end)

  it("leaves out a parent that was not recorded", function()
    local found = lives {
      life("fork", 0, 7, 3), record(1, 0, 7, "in"), wake(2, 0, 7, 3), life("exit", 3, 7, 3),
    }
    assert.same({ [7] = "running 1-3" }, found)
  end)

  it("sees a wake-up that overtakes the switch", function()
    assert.equal("running 1-2, runnable 2-3 by 8, running 3-4", lives {
      switch(1, 0, 0, RUNNABLE, 7), switch(1, 1, 0, RUNNABLE, 8), wake(1.999, 1, 8, 7), switch(2, 0, 7, SLEEPING, 0),
      switch(3, 0, 0, RUNNABLE, 7), switch(4, 0, 7, DEAD, 0),
    }[7])
  end)

  it("keeps apart two threads with one tid", function()
    local rows = support.report("timechart", recording {
      switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, DEAD, 8), life("fork", 3, 7, 8), switch(4, 0, 8, DEAD, 7),
      switch(7, 0, 7, DEAD, 0),
    }).threads
    assert.same({ 7, 3, 1 }, { rows[1].tid, rows[1].run_ms, rows[1].runnable_ms })
    assert.same({ 7, 1, 0 }, { rows[3].tid, rows[3].run_ms, rows[3].runnable_ms })
  end)

  it("matches the kernel's ids to those of a pid namespace", function()
    local waking = wake(3, 1, 8, 5007)
    waking.fields.common_pid = 5008
    assert.equal("running 1-2, blocked 2-3, runnable 3-4 by 8, running 4-5", lives {
      record(1, 0, 7, "in"), record(1, 1, 8, "in"), switch(2, 0, 5007, BLOCKED, 0, 7), record(2, 0, 7, "out"), waking,
      record(4, 0, 7, "in"), life("exit", 5, 7, 1),
    }[7])
  end)

  it("cuts runs at the edges of --time", function()
    assert.same({ [7] = "running 2-3, sleeping 3-5", [8] = "running 3-5" }, lives({
      event("comm", 0.5, 0, 8, { pid = 8, tid = 8, comm = "t8" }),
      switch(1, 0, 0, RUNNABLE, 7), switch(3, 0, 7, SLEEPING, 8), switch(9, 0, 8, SLEEPING, 0),
    }, "--time", "0.002,0.005"))
  end)

  local function random_events(with_records)
    local events, states = {}, { RUNNABLE, PREEMPTED, SLEEPING, SLEEPING, BLOCKED, DEAD }
    for ms = 1, 1500 do
      local cpu, a, b, dice = math.random(0, 2), math.random(0, 6), math.random(0, 6), math.random(100)
      events[ms] = dice <= 2 and life("fork", ms, a + 1, b)
        or dice <= 4 and life("exit", ms, a + 1, b)
        or dice <= 6 and event("lost", ms, cpu, a, { count = 1 })
        or dice <= 30 and wake(ms, cpu, a, b)
        or dice <= 70 and with_records and record(ms, cpu, a, ({ "in", "in", "out", "preempted" })[math.random(4)])
        or switch(ms, cpu, a, states[math.random(#states)], b)
    end
    return events
  end

  local function assert_disjoint(list)
    table.sort(list, function(a, b) return a.start < b.start or a.start == b.start and a.stop < b.stop end)
    for i = 2, #list do assert(list[i].start >= list[i - 1].stop, json.encode { list[i - 1], list[i] }) end
  end

  it("never overlaps a thread's stretches or a CPU's runs, whatever the events", function()
    for seed = 1, 8 do
      math.randomseed(seed)
      local events, owners = random_events(seed % 2 == 0), {}
      local found = stretches(events)
      assert.is_true(#found > 300)
      for _, s in ipairs(found) do
        assert.is_true(s.stop >= s.start)
        for _, owner in ipairs { "thread " .. s.tid, s.state == "running" and "cpu " .. s.cpu or nil } do
          owners[owner] = owners[owner] or {}
          table.insert(owners[owner], s)
        end
      end
      for _, list in pairs(owners) do assert_disjoint(list) end
    end
  end)

  it("lets no script fail, whatever the events", function()
    for seed = 1, 2 do
      math.randomseed(seed)
      local path = recording(random_events(seed == 2))
      for script in ("timechart offcpu wakeup-latency task-analyzer sched-migration export-trace"):gmatch "%S+" do
        assert.is_true(#support.output("-s", script, path) > 200)
      end
    end
  end)

  it("keeps histograms of lengths that hold what the hooks are given", function()
    math.randomseed(1)
    for _, path in ipairs { recording(random_events(true)), support.data "recordings/system-sched.data" } do
      local compared = support.lua([[
        local sched, memo = require "perf.sched", require "perf.models.memo"
        local heard = memo(function() return memo(function() return { lengths = perf.histogram() } end) end)
        local function hear(thread, kind, start, stop)
          local of = heard[thread][kind]
          if stop - start > (of.lengths:max() or -1) then of.longest_at = start end
          of.lengths:add(stop - start)
        end
        local function hook(thread, start, stop, next)
          local state = thread.state
          if not next and not (state == "running" and thread.exit_time) then return end
          hear(thread, state, start, stop)
          if state == "runnable" and thread.woken then hear(thread, "woken", start, stop) end
          if state == "running" and thread.left_at then hear(thread, "off_cpu", thread.left_at, start) end
          if state == "running" then thread.left_at = stop end
        end
        local kinds = { "running", "runnable", "sleeping", "woken", "off_cpu" }
        local model = sched.attach { running = hook, runnable = hook, sleeping = hook, lengths = kinds }
        perf.on("end", function()
          local count, encode = 0, require("perf.json").encode
          for _, thread in ipairs(model.threads) do
            for _, kind in ipairs(kinds) do
              local kept, of = thread.lengths[kind] or perf.histogram(), heard[thread][kind]
              assert(encode(kept:buckets()) == encode(of.lengths:buckets()) and kept:sum() == of.lengths:sum())
              assert(kept:min() == of.lengths:min() and thread.longest_at[kind] == of.longest_at)
              count = count + kept:count()
            end
          end
          print(count)
        end)]], path)
      assert.is_true(tonumber(compared) > 200)
    end
  end)

  it("lists a thread's keys with pairs", function()
    local path = recording { switch(1, 0, 0, RUNNABLE, 7), switch(3, 0, 7, SLEEPING, 0) }
    assert.equal("7\t2000000\t1\tmine\n", support.lua([[
      local model = require("perf.sched").attach { running = function(thread) thread.own = "mine" end }
      perf.on("end", function()
        local keys = {}
        for key, value in pairs(model.threads[1]) do keys[key] = value end
        print(keys.tid, keys.running, keys.runs, keys.own)
      end)]], path))
  end)
end)

describe("timechart, on made-up events,", function()
  local function slices(events, ...)
    local found = {}
    local trace = json.decode(support.output("-s", "timechart", "--format", "trace", recording(events), ...))
    for _, e in ipairs(trace.traceEvents) do
      if e.ph ~= "M" then
        found[e.cat or e.name] = found[e.cat or e.name] or {}
        table.insert(found[e.cat or e.name], { e.ts, e.dur, e.args })
      end
    end
    return found
  end

  it("draws idle states and frequencies", function()
    local function power(name, ms, state) return event("power:" .. name, ms, 0, 0, { cpu_id = 1, state = state }) end
    local found = slices {
      power("cpu_frequency", 1, 800000), power("cpu_idle", 2, 3), power("cpu_idle", 4, 0xffffffff),
      power("cpu_frequency", 5, 2400000), power("cpu_idle", 6, 0xffffffff),
    }
    assert.same({ { 2000, 2000, { state = "C3" } } }, found["idle C3"])
    assert.same({ { 1000, nil, { MHz = 800 } }, { 5000, nil, { MHz = 2400 } } }, found["CPU 1 frequency"])
  end)

  it("reads the older power events", function()
    assert.same({ { 2000, 1000, { state = "C2" } } }, slices {
      event("power:power_start", 2, 1, 0, { type = 1, state = 2 }), event("power:power_end", 3, 1, 0, { dummy = 0 }),
    }["idle C2"])
  end)

  local RUNS = {
    switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, DEAD, 8), switch(6, 0, 8, DEAD, 0),
    event("lost", 8, 0, 0, { count = 12 }),
  }

  it("marks lost events from the CPU's last switch", function()
    assert.same({ { 6000, nil, { duration_ns = 2 * MS } } }, slices(RUNS)["12 events lost on CPU 0"])
  end)

  it("names a pid that is used again after its last process", function()
    local events = { switch(1, 0, 0, RUNNABLE, 8) }
    for i = 1, 20 do
      table.move({
        life("fork", 10 * i, 7, 8), switch(10 * i + 1, 0, 8, SLEEPING, 7),
        event("comm", 10 * i + 2, 0, 7, { pid = 7, tid = 7, comm = "job" .. i }), switch(10 * i + 3, 0, 7, DEAD, 8),
      }, 1, 4, #events + 1, events)
    end
    assert.matches('"pid":7,"name":"process_name","args":{"name":"job20"}',
      support.output("-s", "timechart", "--format", "trace", recording(events)), 1, true)
  end)

  it("highlights by length or by name", function()
    assert.same({ { 2000, 4000, { CPU = 0 } } }, slices(RUNS, "-T", "--highlight", "2ms").highlighted)
    assert.same({ { 2000, 4000, { CPU = 0 } } }, slices(RUNS, "-T", "--highlight", "2000000").highlighted)
    assert.same({ { 1000, 1000, { CPU = 0 } } }, slices(RUNS, "-T", "--highlight", "t7").highlighted)
  end)

  it("chooses lanes with -P, -T and -p", function()
    assert.is_nil(slices(RUNS, "-P").running)
    assert.equal(2, #slices(RUNS, "-P")["on CPU"])
    assert.is_nil(slices(RUNS, "-T")["on CPU"])
    assert.same({ { 1000, 1000, { CPU = 0 } } }, slices(RUNS, "-p", "t7").running)
    assert.same({ { 2000, 4000, { CPU = 0 } } }, slices(RUNS, "-p", "8").running)
    assert.matches("no thread matches", support.run("-s", "timechart", "-p", "nobody", recording(RUNS)).stderr)
  end)

  it("shows a thread that never switches, from the first sign of it", function()
    local report = support.report("timechart", recording {
      switch(1, 0, 0, RUNNABLE, 7), event("cpu-clock", 2, 1, 8), switch(3, 0, 7, SLEEPING, 0), wake(4, 2, 9, 7),
      event("cpu-clock", 5, 1, 8), switch(10, 0, 0, RUNNABLE, 7),
    })
    local run_ms = {}
    for _, row in ipairs(report.threads) do run_ms[row.tid] = row.run_ms end
    assert.same({ [7] = 2, [8] = 8, [9] = 6 }, run_ms)
  end)

  it("does not claim to know blocked time from switch records alone", function()
    local row = support.report("timechart", recording {
      record(1, 0, 7, "in"), record(2, 0, 7, "out"), record(5, 0, 7, "in"), life("exit", 6, 7, 1),
    }).threads[1]
    assert.same({ 2, 3 }, { row.run_ms, row.off_cpu_ms, row.blocked_ms })
  end)
end)

describe("--pid, --tid and --comms", function()
  local SCHED = support.data "recordings/system-sched.data"

  for script, key in pairs {
    timechart = "threads", ["wakeup-latency"] = "tasks", ["task-analyzer"] = "tasks", ["sched-migration"] = "tasks",
  } do
    it("leave " .. script .. " with the same row for the chosen thread, and no other", function()
      local wanted = {}
      for _, row in ipairs(support.report(script, SCHED)[key]) do
        if row.comm == "gunzip" then wanted[#wanted + 1] = row end
      end
      assert.equal(1, #wanted)
      for _, flag in ipairs { "--pid=173", "--tid=173", "--comms=gunzip" } do
        local report = support.report(script, SCHED, flag)
        assert.same(wanted, report[key])
        assert.same({}, report.warnings)
      end
    end)
  end

  local TURNS = {
    switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, PREEMPTED, 8), event("cpu-clock", 3, 0, 8),
    switch(6, 0, 8, SLEEPING, 7), event("cpu-clock", 6.5, 0, 7), switch(7, 0, 7, DEAD, 0), switch(9, 0, 0, RUNNABLE, 8),
  }

  it("choose the waits that offcpu counts", function()
    local places = support.report("offcpu", recording(TURNS), "--tid", "7").places
    assert.same({ 1, "runnable", 4 }, { #places, places[1].state, places[1].time_ms })
  end)

  it("choose the threads that export-trace writes", function()
    local found = {}
    for _, e in ipairs(json.decode(support.output("-s", "export-trace", recording(TURNS), "--tid", "7")).traceEvents) do
      assert.are_not.equal(8, e.tid)
      if e.tid == 7 and e.ph ~= "M" then found[#found + 1] = ("%s %g"):format(e.name, e.ts) end
    end
    table.sort(found)
    assert.same({ "cpu-clock 6500", "runnable 2000", "running 1000", "running 6000" }, found)
  end)

  it("are said to match nothing", function()
    assert.matches("no thread matches", support.run("-s", "wakeup-latency", "--tid", "9", recording(TURNS)).stderr)
  end)
end)

describe("offcpu", function()
  local function with_stack(sample, ...)
    sample.callchain, sample.comm = { ... }, "app"
    return sample
  end

  local function folded(...)
    return support.lines(support.output("-s", "offcpu", "--format", "folded", recording {
      record(1, 0, 7, "in"),
      with_stack(event("cpu-clock", 2, 0, 7), "parse", "main"),
      with_stack(event("cpu-clock", 3, 0, 7), "parse", "main"),
      with_stack(switch(4, 0, 7, BLOCKED, 0), "load", "main"), record(4, 0, 7, "out"), record(9, 0, 7, "in"),
      with_stack(event("cpu-clock", 10, 0, 7), "sum", "main"),
      with_stack(switch(11, 0, 7, SLEEPING, 0), "nap", "main"), record(11, 0, 7, "out"), record(31, 0, 7, "in"),
      life("exit", 32, 7, 1),
    }, ...))
  end

  it("charges each wait to the stack that began it", function()
    assert.same({ "app;main;load;[blocked or runnable] 5000000", "app;main;nap;[sleeping or runnable] 20000000" },
      folded())
    assert.same({ "app;main;load;[blocked or runnable] 5000000" }, folded("--state", "blocked"))
  end)

  it("shares the time on the CPU among the samples with --wall", function()
    assert.same({
      "app;main;load;[blocked or runnable] 5000000", "app;main;nap;[sleeping or runnable] 20000000",
      "app;main;parse;[running] 4000000", "app;main;sum;[running] 2000000",
    }, folded "--wall")
  end)
end)

describe("sched-migration", function()
  it("measures run queues", function()
    local report = support.report("sched-migration", recording {
      switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, PREEMPTED, 8),
      event("sched:sched_migrate_task", 4, 1, 0, { pid = 7, comm = "t7", orig_cpu = 0, dest_cpu = 1 }),
      switch(5, 1, 0, RUNNABLE, 7), switch(6, 1, 7, DEAD, 0), switch(11, 0, 8, DEAD, 0),
    })
    local function facts(cpu) return { cpu.mean_length, cpu.max_length, cpu.overloaded_ms, cpu.moved_in } end
    assert.same({ { 1.2, 2, 2, 0 }, { 0.2, 1, 0, 1 } }, { facts(report.cpus[1]), facts(report.cpus[2]) })
    assert.same({ { from_cpu = 0, to_cpu = 1, migrations = 1 } }, report.routes)
  end)
end)

describe("where a wake-up is missing,", function()
  local function report(script, woken_at)
    local events = {
      record(1, 0, 7, "in"), record(2, 0, 7, "out"), record(9, 1, 7, "in"), record(10, 1, 7, "out"),
      formats = { ["sched:sched_migrate_task"] = { "pid_t pid", "int orig_cpu", "int dest_cpu" } },
    }
    if woken_at then table.insert(events, 3, wake(woken_at, 1, 8, 7)) end
    return support.report(script, recording(events))
  end

  it("the wait for a CPU is unknown, not 0", function()
    assert.equal(3, report("timechart", 6).threads[1].runnable_ms)
    assert.is_nil(report("timechart").threads[1].runnable_ms)
    assert.matches("lacks 1 wake%-ups", report("timechart").warnings[1])
    assert.equal(1, report("wakeup-latency", 6).tasks[1].delays)
    assert.is_nil(report("wakeup-latency").tasks[1].delays)
    assert.is_nil(report("sched-migration").cpus[1].mean_length)
  end)

  it("from a recording of whole CPUs, that one sleep is unknown", function()
    local path = recording {
      switch(1, 0, 0, RUNNABLE, 7), switch(2, 0, 7, SLEEPING, 0), wake(4, 0, 0, 7), switch(5, 0, 0, RUNNABLE, 7),
      switch(6, 0, 7, SLEEPING, 0), switch(10, 0, 0, RUNNABLE, 7), switch(11, 0, 7, BLOCKED, 0),
      switch(19, 0, 0, RUNNABLE, 7), switch(20, 0, 7, ZOMBIE, 0),
    }
    local row, off_cpu_ms = support.report("timechart", path).threads[1], {}
    assert.same({ 4, 1, 2, 0, 12 }, { row.run_ms, row.runnable_ms, row.sleep_ms, row.blocked_ms, row.unknown_ms })
    for _, place in ipairs(support.report("offcpu", path).places) do off_cpu_ms[place.state] = place.time_ms end
    assert.same({ runnable = 1, sleeping = 2, ["sleeping or runnable"] = 4, ["blocked or runnable"] = 8 }, off_cpu_ms)
  end)

  it("migrations are counted from the runs, since their events may be missing too", function()
    assert.equal(1, report("sched-migration").tasks[1].migrations)
  end)
end)
