-- What gil.lua concludes from made-up events: stalls, yields, convoys, crowds and silent probes.
local made = require "gil_events"

local asks, acquires, releases, switch = made.asks, made.acquires, made.releases, made.switch

local function add(events, ...)
  return table.move({ ... }, 1, select("#", ...), #events + 1, events)
end

-- The first hold shows which condition variables are a GIL.
local function begun(...) return add({ acquires(0, 1), releases(0, 1) }, ...) end

describe("a stall", function()
  local function stalls(hold_ms, asked_at, ...)
    local events = begun(acquires(0, 1), asks(asked_at, 2), releases(hold_ms, 1), acquires(hold_ms, 2))
    local gil = made.report(add(events, releases(999, 2)), ...).gils[1]
    return { gil.stalls, gil.verdict == "stalls" }
  end

  it("is one hold of 20 ms while another thread waits", function()
    assert.same({ 1, true }, stalls(20, 2))
    assert.same({ 0, false }, stalls(19, 0))
    assert.same({ 1, true }, stalls(12, 0, "--stall", "10"))
  end)

  it("is not a long hold that ends as soon as another thread asks", function()
    assert.same({ 0, false }, stalls(500, 495))
  end)

  it("is blamed on what its waiters saw, not on the function in which it ended", function()
    local function seeing(ms, func) return asks(ms, 2, { interval = 5000, func = func }) end
    local report = made.report(begun(acquires(0, 1), seeing(1, "power"), seeing(6, "power"), seeing(31, "power"),
      releases(32, 1, { func = "log_request" }), acquires(32, 2)))
    assert.same({ "power", "power" }, { report.stalls[1].func, report.functions[1].func })
    assert.equal(32, report.functions[1].hold_ms)
  end)
end)

describe("a thread that was made to yield", function()
  -- Two spinning threads, each preempted for 10 ms as it yields, and woken 1 ms late.
  local function spinning(how)
    local events = begun()
    for turn = 0, 9 do
      local at, holder, other = 1 + 16 * turn, 1 + turn % 2, 2 - turn % 2
      add(events, acquires(at, holder), switch(at + 9, other, "in"), asks(at + 9, other), releases(at + 15, holder),
        switch(at + 15, holder, how))
    end
    return made.report(events).gils[1]
  end

  it("wants the GIL while it is preempted", function()
    assert.near(100 * (6 + 9 * 16) / 160, spinning("preempted").contended_pct, 1e-6)
  end)

  it("does not if it went to sleep in a call of its own", function()
    assert.near(100 * 60 / 160, spinning("asleep").contended_pct, 1e-6)
  end)
end)

describe("a convoy", function()
  it("is named in a pool whose threads take turns at computing, among many short waits", function()
    local events = begun()
    for turn = 0, 29 do
      local at, worker, server = 1 + 20 * turn, 1 + turn % 3, 1 + (turn + 1) % 3
      add(events, acquires(at, worker), asks(at, server), releases(at + 5, worker), acquires(at + 5, server),
        releases(at + 5.1, server))
      for short = 6, 15 do
        add(events, acquires(at + short, worker), asks(at + short, server), releases(at + short + 0.1, worker),
          acquires(at + short + 0.1, server), releases(at + short + 0.2, server))
      end
    end
    assert.matches("Convoy effect: .* 10 times %(3 threads suffer this%)", made.text(events))
  end)
end)

describe("a crowd of waiters", function()
  it("has a bounded table of pairs, which still adds up to all the waiting", function()
    local THREADS, events = 200, begun(acquires(0, 1))
    for tid = 2, THREADS do add(events, asks(0, tid)) end
    for tid = 1, THREADS do
      local at = 15 * tid - 14 * (tid % 2) -- short holds and long ones, in turns
      add(events, releases(at, tid), acquires(at, tid + 1))
    end
    local report, waited, blamed = made.report(events), 0, 0
    for _, row in ipairs(report.threads) do waited = waited + row.wait_ms end
    for _, row in ipairs(report.blocking) do blamed = blamed + row.wait_ms end
    assert.near(waited, blamed, 1e-3)
    assert.is_true(#report.blocking <= 1000 + THREADS)
  end)
end)

describe("probes that go silent", function()
  local function starts_threads(events, from_ms)
    for tid = 10, 14 do add(events, made.fork(from_ms + 20 * (tid - 10), 1, tid)) end
    return events
  end

  it("give no all-clear, and no hold that lasts to the end", function()
    local report = made.report(starts_threads(begun(acquires(1, 1)), 100))
    assert.same({ "unknown", "at least" }, { report.gils[1].verdict, report.gils[1].accuracy })
    assert.matches("went silent after 100 ms while it kept running", report.warnings[1])
    assert.equal(0, report.longest_holds[1].duration_ms)
  end)

  it("are noticed one at a time: when only the holds, or only the waits, are missing", function()
    local without_holds, without_waits = begun(), begun()
    for turn = 1, 20 do
      local at, tid = 5 * turn, 1 + turn % 2
      add(without_holds, asks(at, 3 - tid), made.stands_back(at + 4.9, tid))
      add(without_waits, acquires(at, tid), releases(at + 4.8, tid), made.stands_back(at + 4.9, tid))
    end
    add(without_waits, asks(200, 1))
    for _, events in ipairs { without_holds, without_waits } do
      local report = made.report(events)
      assert.equal("unknown", report.gils[1].verdict)
      assert.matches("went silent", table.concat(report.warnings))
    end
  end)

  it("are not a holder that sleeps again and again in C", function()
    local events = begun(acquires(1, 1), asks(2, 2))
    for ms = 3, 200 do
      add(events, switch(ms, 1, "asleep"), switch(ms + 0.9, 1, "in"), switch(ms + 0.9, 2, "asleep"))
    end
    assert.equal(1, made.report(events).gils[1].stalls)
  end)

  it("are not those that fire again", function()
    assert.same({}, made.report(add(starts_threads(begun(), 100), acquires(900, 1), releases(901, 1))).warnings)
  end)
end)

describe("probes on arm64", function()
  it("find the GIL past a mutex of 48 bytes in glibc, and of 40 in musl", function()
    for libc, distance in pairs { ["/lib/libc.so.6"] = 96, ["/lib/ld-musl-aarch64.so.1"] = 88 } do
      local taking = acquires(1, 1)
      taking.fields.cond = made.COND + distance
      local mapping = { "mmap", pid = made.PID, fields = { start = 0x400000, size = 4096, path = libc } }
      assert.equal(2, made.report { arch = "aarch64", mapping, taking, releases(3, 1) }.gils[1].hold_ms)
    end
  end)
end)
