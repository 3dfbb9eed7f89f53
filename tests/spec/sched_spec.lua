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
end)
