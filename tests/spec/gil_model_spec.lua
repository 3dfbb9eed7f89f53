local made = require "gil_events"
local support = require "support"

local take, taken, drop, dropped = made.take, made.taken, made.drop, made.dropped
local asks, acquires, releases = made.asks, made.acquires, made.releases

local function figures(row)
  return { row.holds, row.hold_ms, row.wait_ms, row.handover_ms }
end

local function has(text, part)
  assert.is_truthy(text:find(part, 1, true), ("no '%s' in: %s"):format(part, text))
end

local function warns(report, part) has(table.concat(report.warnings, "\n"), part) end

describe("the GIL model", function()
  describe("with probes on take_gil and drop_gil", function()
    it("counts a hold from the return of one to the entry of the other", function()
      local report = made.report {
        take(0, 1), taken(1, 1), take(4, 2), drop(10, 1), taken(11, 2), dropped(13, 1), drop(19, 2), dropped(20, 2),
      }
      assert.same({ 1, 9, 1, 3 }, figures(report.thread[1]))
      assert.same({ 1, 8, 7, 1 }, figures(report.thread[2]))
      local gil, pair = report.gils[1], report.blocking[1]
      assert.same({ 85, 30, 0.4 }, { gil.held_pct, gil.contended_pct, gil.mean_waiters })
      assert.same({ 2, 1, 6 }, { pair.waiter_tid, pair.holder_tid, pair.wait_ms })
      assert.same({}, report.warnings)
    end)

    it("charges each waiter for a run of holds, from when it came until it left", function()
      local report = made.report {
        take(0, 1), taken(0, 1), take(1, 2), drop(2, 1), take(3, 1), taken(3, 1), drop(5, 1), take(6, 1), taken(6, 1),
        take(7, 3), drop(9, 1), take(10, 1), taken(10, 1), drop(14, 1), take(15, 1), taken(16, 3), drop(17, 3),
      }
      local blocked = {}
      for _, row in ipairs(report.blocking) do blocked[row.holder_tid .. ">" .. row.waiter_tid] = row.wait_ms end
      assert.same({ ["1>2"] = 1 + 2 + 3 + 4, ["1>3"] = 2 + 4, ["3>1"] = 1, ["3>2"] = 1 }, blocked)
      assert.equal(11, report.gils[1].contended_ms)
    end)

    it("infers the hold of a take_gil that has no return probe", function()
      local report = made.report {
        take(0, 1), taken(0, 1), made.take_clone(2, 2), drop(5, 1), dropped(5, 1), drop(9, 2), dropped(9, 2),
      }
      assert.same({ 1, 4, 3, 0 }, figures(report.thread[2]))
      assert.equal("inferred", report.thread[2].accuracy)
      warns(report, "no return probe")
    end)

    it("counts no hold when take_gil itself calls drop_gil", function()
      local report = made.report {
        take(0, 1), taken(0, 1), take(2, 2), drop(5, 1), dropped(5, 1), drop(6, 2), dropped(6, 2), made.exit(7, 2),
      }
      assert.same({ 0, 0, 4, 0 }, figures(report.thread[2]))
      assert.same({ nested_drop = 1 }, report.count)
      warns(report, "daemon")
    end)

    it("labels holds with an unseen release as bounds, in the verdict too", function()
      local events = { take(0, 1), taken(0, 1), take(8, 1), taken(8, 1), drop(10, 1) }
      local report = made.report(events)
      assert.same({ 10, "at most" }, { report.thread[1].hold_ms, report.thread[1].accuracy })
      assert.equal("at most", report.longest_holds[1].accuracy)
      has(made.text(events), "held at most 100%")
    end)

    it("leaves the hand-over unknown without a return probe on drop_gil", function()
      local report = made.report { take(0, 1), taken(0, 1), drop(2, 1), take(9, 1), taken(9, 1), drop(10, 1) }
      assert.same({ 2, 3, 0, nil }, figures(report.thread[1]))
      assert.same({}, report.warnings)
    end)

    it("takes PyEval_SaveThread for a release, and its call of drop_gil for the same one", function()
      local report = made.report { take(0, 1), taken(0, 1), made.save_thread(4, 1), drop(5, 1), dropped(6, 1) }
      assert.same({ 1, 4, 0, 2 }, figures(report.thread[1]))
    end)

    it("counts doubled probes once", function()
      local report = made.report {
        take(0, 1), take(0, 1), taken(1, 1), taken(1, 1), drop(5, 1), drop(5, 1), dropped(6, 1), dropped(6, 1),
      }
      assert.same({ 1, 4, 1, 1 }, figures(report.thread[1]))
      warns(report, "repeated")
    end)

    it("tells GILs apart by the gil argument, and warns of overlaps without it", function()
      local function two(a, b)
        return { take(0, 1, a), taken(0, 1), take(1, 2, b), taken(1, 2), drop(9, 1), drop(9, 2) }
      end
      local report = made.report(two({ gil = 16 }, { gil = 32 }))
      assert.same({ 2, 9, 8 }, { #report.gils, report.thread[1].hold_ms, report.thread[2].hold_ms })
      assert.same({}, report.warnings)
      warns(made.report(two()), "several GILs or none")
    end)

    it("charges a hold to the function named by the next take", function()
      local report = made.report {
        take(0, 1, { func = "(fault)" }), taken(0, 1), drop(7, 1),
        take(8, 1, { func = "work" }), taken(10, 1), drop(11, 1),
      }
      assert.equal("work", report.longest_holds[1].func)
      local work, unknown = table.unpack(report.functions)
      assert.same({ "work", 7, 2 }, { work.func, work.hold_ms, work.wait_ms })
      assert.same({ "(unknown)", 1 }, { unknown.func, unknown.hold_ms }) -- no take follows the last hold
    end)

    it("adds up a function's stacks exactly, in whatever order it finds them", function()
      local events = {}
      for i = 1, 30 do
        local release = drop(i + 0.1, 1, { func = "work" })
        release.callchain = { "caller" .. i }
        table.move({ take(i, 1), taken(i, 1), release }, 1, 3, #events + 1, events)
      end
      local functions = made.report(events).functions
      assert.same({ 1, 30, 3 }, { #functions, functions[1].holds, functions[1].hold_ms })
    end)

    it("lets no interval span lost events", function()
      local report = made.report {
        take(0, 1), taken(0, 1), drop(1, 1), take(2, 1), taken(2, 1), take(3, 2), made.lost(50), drop(51, 1),
        taken(52, 2), drop(54, 2),
      }
      assert.same({ 1, "at least" }, { report.thread[1].hold_ms, report.thread[1].accuracy })
      assert.same({ 2, 0 }, { report.thread[2].hold_ms, report.thread[2].wait_ms })
      warns(report, "lower bounds")
    end)
  end)

  describe("with probes in libc", function()
    it("measures waits through their timeouts, and blocked hand-overs", function()
      local report = made.report {
        acquires(0, 1), asks(1, 2), asks(6, 2), releases(7, 1), made.stands_back(7, 1), acquires(8, 2), asks(9, 1),
        releases(12, 2), acquires(13, 1), releases(14, 1),
      }
      assert.same({ 2, 8, 4, 2 }, figures(report.thread[1]))
      assert.same({ 1, 4, 7, 0 }, figures(report.thread[2]))
      assert.same({}, report.warnings)
    end)

    it("does not take the signal that glibc passes on after a timeout for a release", function()
      local report = made.report {
        acquires(0, 1), asks(1, 2), releases(6, 1), acquires(6, 1), releases(7, 2), asks(7, 2), releases(9, 1),
        acquires(10, 2), releases(11, 2),
      }
      assert.same({ { 2, 9, 0 }, { 1, 1, 9 } }, { figures(report.thread[1]), figures(report.thread[2]) })
      assert.same({}, report.warnings)
    end)

    it("ignores other condition variables, even at the GIL's distance", function()
      local queue, events = { cond = 0x9000 }, { acquires(0, 1) }
      for i = 1, 3000 do events[#events + 1] = releases(i / 1000, 5, { cond = 0x10000 + 256 * (i % 3) }) end
      table.move({ acquires(4, 3, queue), releases(5, 4, queue), asks(6, 3, queue), acquires(7, 2), releases(9, 2) },
        1, 5, #events + 1, events)
      local report = made.report(events)
      assert.same({ 1, 1, 2 }, { #report.gils, #report.threads, report.thread[2].hold_ms })
    end)

    it("does not take a pool of workers, whose variables are spaced like a GIL's, for one", function()
      local function pool(more) return { releases(1, 1, more), acquires(2, 1, more), releases(3, 1, more) } end
      assert.equal(1, #made.report(pool { interval = 5000 }).gils)
      assert.equal(0, #made.report(pool { interval = 0 }).gils)
      assert.equal(0, #made.report { made.stands_back(0, 2, { cond = made.COND - 88 }), table.unpack(pool()) }.gils)
    end)

    it("recovers a hold that began before the recording", function()
      local report = made.report { asks(0, 2), asks(5, 2), releases(90, 1), acquires(91, 2), releases(92, 2) }
      assert.same({ 90, 91, 90 }, { report.thread[1].hold_ms, report.thread[2].wait_ms, report.blocking[1].wait_ms })
      assert.same({}, report.warnings)
    end)

    it("reports a GIL that is never released", function()
      local state = { mutex = made.COND + 48, locked = 1, interval = 5000, func = "stuck" }
      local events = { asks(0, 2, state), asks(900, 2, state), releases(900, 3, { cond = 8 }) }
      has(made.text(events), "since before the recording began, in stuck")
      assert.equal(100, made.report(events).gils[1].held_pct)
    end)

    it("names the function of a hold that outlasts the recording", function()
      local state = { mutex = made.COND + 48, locked = 1, interval = 5000, func = "stuck" }
      local hold = made.report { acquires(0, 1), asks(1, 2, state), asks(900, 2, state) }.longest_holds[1]
      assert.same({ 900, "stuck" }, { hold.duration_ms, hold.func })
    end)

    it("takes preemption just after a release for hand-over, and during a hold for time off the CPU", function()
      local report = made.report {
        acquires(-1, 1), releases(-1, 1),
        acquires(0, 1), made.switch(2, 1, "asleep"), made.switch(8, 1, "in"), releases(10, 1),
        made.switch(10.01, 1, "preempted"), made.switch(13, 1, "in"), made.switch(15, 1, "preempted"),
        made.switch(19, 1, "in"),
      }
      assert.same({ 3, 60 }, { report.thread[1].handover_ms, report.longest_holds[1].off_cpu_pct })
    end)

    it("keeps apart processes that had the same pid", function()
      local pid = made.PID
      local report = made.report {
        acquires(0, pid), releases(1, pid), made.exit(2, pid), acquires(5, pid), releases(8, pid),
      }
      assert.same({ 2, 2 }, { #report.gils, #report.threads })
    end)

    it("folds exited threads together in a live view, and keeps the totals", function()
      local events = {}
      for i = 1, 500 do
        local ms, tid = 10 * i, 1000 + i
        table.move({ acquires(ms, tid), asks(ms + 1, 1), releases(ms + 2, tid), made.exit(ms + 2, tid),
          acquires(ms + 3, 1), releases(ms + 4, 1) }, 1, 6, #events + 1, events)
      end
      local report, hold, blocked = made.report(events, "--live"), 0, 0
      for _, row in ipairs(report.threads) do hold = hold + row.hold_ms end
      for _, row in ipairs(report.blocking) do blocked = blocked + row.wait_ms end
      assert.is_true(#report.threads <= 202 and #report.blocking <= 202)
      assert.same({ 1500, 500 }, { hold, blocked })
    end)
  end)

  describe("on any events", function()
    local CHECKER = [[
      local thread_end, gil_end, intervals = {}, {}, 0
      local function check(thread, start, stop)
        assert(stop >= start, "negative interval")
        assert(start >= (thread_end[thread] or 0), "a thread does two things at once")
        thread_end[thread], intervals = stop, intervals + 1
      end
      local function hold(thread, start, stop)
        check(thread, start, stop)
        assert(start >= (gil_end[thread.gil] or 0), "holds overlap")
        gil_end[thread.gil] = stop
      end
      require("perf.gil").attach { hold = hold, wait = check, handover = check }
      perf.on("end", function() print(intervals) end)
    ]]

    -- Three threads in each of many processes take turns properly. Then events are dropped, moved and added.
    local function damaged(steps, damage)
      local events, ms = {}, 0
      for pid = 100, 1000, 100 do
        local function add(make, tid)
          ms = ms + math.random(0, 3)
          local more = { pid = pid }
          if make == take then more.gil = math.random() < damage / 4 and 32 or 16 end
          if math.random() < damage / 2 then return end
          local moved = math.random() < damage and math.random(-9, 9) or 0
          events[#events + 1] = make(ms + moved, pid + tid, more)
        end
        for _ = 1, 40 do
          local tid = math.random(0, 2)
          for _, step in ipairs(steps) do
            add(step, tid)
            if math.random() < damage then add(steps.extra[math.random(#steps.extra)], math.random(0, 2)) end
          end
        end
      end
      return events
    end

    local function switch(ms, tid, more)
      local event = made.switch(ms, tid, ({ "in", "asleep", "preempted" })[math.random(3)])
      event.pid = more.pid
      return event
    end

    local function elsewhere(make)
      return function(ms, tid, more) return make(ms, tid, { pid = more.pid, cond = 0x9000 }) end
    end

    local SETS = {
      calls = { take, taken, drop, dropped,
        extra = { take, taken, drop, dropped, made.take_clone, made.save_thread, made.exit, switch } },
      signals = { asks, acquires, releases, made.stands_back,
        extra = { asks, acquires, releases, made.exit, switch,
          elsewhere(asks), elsewhere(acquires), elsewhere(releases) } },
    }

    for name, steps in pairs(SETS) do
      it("never raises, goes negative or lets holds overlap: " .. name, function()
        for seed = 1, 12 do
          math.randomseed(seed)
          local events = damaged(steps, seed / 12)
          for _ = 1, seed % 3 * 10 do events[#events + 1] = made.lost(math.random(3000)) end
          assert.is_true(tonumber(support.lua(CHECKER, made.write(events))) > 100, "seed " .. seed)
          local report = made.report(events)
          for _, key in ipairs { "gils", "threads", "blocking", "longest_holds" } do
            for _, row in ipairs(report[key]) do
              for column, value in pairs(row) do
                local valid = type(value) ~= "number" or value >= 0 and (value <= 100 or not column:find "_pct$")
                assert(valid, ("seed %d: %s.%s is %s"):format(seed, key, column, value))
              end
            end
          end
        end
      end)
    end
  end)
end)
