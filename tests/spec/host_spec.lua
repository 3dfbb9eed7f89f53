local streams = require "streams"
local support = require "support"

local SCHED = support.data "recordings/system-sched.data"
local PIPE = support.data "recordings/spin-pipe.data"
local SCHED_SAMPLES, PIPE_SAMPLES = 1139, 218 -- as perf counts them

local THREE = {
  { "a:one", time = 10, tid = 7, comm = "app", fields = { pid = 1, next_pid = 2 } },
  { "cpu-clock:ppp", time = 20, tid = 7, period = 5 },
  { "a:two", time = 30, tid = 8, cpu = 1, fields = { list = { 1, 2 } } },
}

local function on_three(code, ...)
  return support.lua(code, streams.write(THREE), ...)
end

local function error_of(code, path)
  local result = support.run("-s", support.script(code), path or streams.write(THREE))
  assert.equal(1, result.status)
  return result.stderr
end

describe("perf.on", function()
  it("takes names, globs, record kinds and moments, in order", function()
    assert.equal("begin 3|comm app|glob a:one|sample|clock 5|sample|glob a:two|sample|end|", on_three [[
      local function say(...) io.write(table.concat({ ... }, " "), "|") end
      perf.on("end", function() say "end" end)
      perf.on("a:*", function(e) say("glob", e.name) end)
      perf.on("cpu-clock", function(e) say("clock", e.period) end)
      perf.on("sample", function() say "sample" end)
      perf.on("comm", function(e, f) say(e.name, f.comm) end)
      perf.on("begin", function(session) say("begin", #session.events) end)]])
  end)

  it("works from inside a handler", function()
    assert.equal("20\n30\n", on_three [[
      perf.on("a:one", function() perf.on("sample", function(e) print(e.time) end) end)]])
  end)

  it("warns when nothing matches", function()
    local result = support.run("--eval", 'perf.on("a:three", print)', streams.write(THREE))
    assert.matches("no event matches a:three; the recording has a:one, cpu%-clock:ppp, a:two", result.stderr)
  end)

  it("ends at perf.stop, and still runs the end handlers", function()
    assert.equal("10\nend\n", on_three [[
      perf.on("sample", function(e) print(e.time) perf.stop() end)
      perf.on("end", function() print "end" end)]])
  end)
end)

describe("an event", function()
  it("has nil for what was not recorded", function()
    assert.equal("nil\tnil\tnil\tnil\n", on_three [[
      perf.on("cpu-clock", function(e, f) print(f, e.addr, e.branches, e.symbol) end)]])
  end)

  it("suggests the nearest key", function()
    assert.matches("no key 'tme' %(did you mean 'time'%?%)", error_of 'perf.on("sample", function(e) return e.tme end)')
    assert.matches("'fields.next_pid'", error_of 'perf.on("a:one", function(e) return e.next_pid end)')
    assert.matches("a:one has no key 'nextpid' %(did you mean 'next_pid'",
      error_of 'perf.on("a:one", function(e, f) return f.nextpid end)')
    assert.matches("did you mean 'exec'", error_of 'perf.on("comm", function(e, f) return f.exe end)')
    assert.matches("did you mean 'every'", error_of "perf.evry(1, print)")
  end)

  it("works with pairs and tostring", function()
    assert.equal("7\t30\tnil\nlist=[1, 2]\ntrue\n", on_three([[perf.on("a:two", function(e, f)
      local copy = {}
      for key, value in pairs(e) do copy[key] = value end
      print(copy.tid - 1, copy.time, copy.addr)
      print(f)
      print(tostring(e):find "a:two" ~= nil)
    end)]]))
  end)

  it("is, when kept, what it was in its handler", function()
    assert.equal("true\n", support.lua([[
      local function picture(e)
        local parts = { e.callchain:folded(), tostring(e) }
        for key, value in pairs(e) do
          parts[#parts + 1] = key .. (type(value) == "table" and #value or tostring(value))
        end
        return table.concat(parts)
      end
      local kept, session = {}, perf.open()
      for e in session:samples() do kept[e] = picture(e) end
      session:close()
      session = nil
      collectgarbage()
      local same = next(kept) ~= nil
      for e, was in pairs(kept) do same = same and picture(e) == was end
      print(same)]], "--symfs", support.data "recordings/symfs", support.data "recordings/spin-mixed.data"))
  end)

  -- Those that only read keys get a refilled table; each of these does something more.
  for _, body in ipairs {
    "keep(e)", "local alias = e keep(alias)", "kept[#kept + 1] = e", "local t = {} t.x = e keep(t.x)",
    "local t = {} t[1] = e keep(t[1])", "keep(({ e })[1])", "last = e keep(last)", "Last = e keep(Last)",
    "keep((function() return e end)())", "keep(e.time and e)", "keep(e or 0)", "keep(next { [e] = 1 })",
    "return keep(e)", "keep(spy + e)", "keep(spy .. e)", "keep(spy[e])", "local _ = spy < e",
    "keep(same(e))", "relay(1, e)", "(e.time > 0 and keep or read)(e)", "changed(e)", "keep(same(e, read(e)))",
    "local alias for _ = 1, 2 do if alias then keep(alias) end alias = e end",
    "for _, x in ipairs { e } do keep(x) end",
  } do
    it("is a fresh one for a handler that does: " .. body, function()
      assert.equal("10 20 30 ", on_three(([[
        local kept, last = {}
        local function keep(e) kept[#kept + 1] = e end
        local function same(e) return e end
        local function read(e) return e.time end
        local function relay(_, e) keep(e) end
        local changed = read
        perf.on("sample", function() changed = keep end)
        local function second(_, e) return e end
        local spy = setmetatable({}, { __add = second, __concat = second, __index = second,
          __lt = function(_, e) keep(e) end })
        perf.on("sample", function(e) %s end)
        perf.on("end", function() for _, e in ipairs(kept) do io.write(e.time, " ") end end)]]):format(body)))
    end)
  end

  it("has its fields as one value, which is the handler's f", function()
    assert.equal("true\ttrue\ntrue\n", on_three [[
      perf.on("a:one", function(e, f) print(e.fields == f, e.fields == e.fields) end)
      perf.on("end", function()
        local e, f = perf.open():samples "a:two"()
        print(e.fields == f)
      end)]])
  end)

  it("gives a handler that only reads the same values as one that keeps it", function()
    local code = [[perf.on("sched:sched_switch", function(e, f) %s
      print(e.name, e.time, e.cpu, e.pid, e.tid, e.comm, e.period, f.next_comm, f.prev_state, f.common_pid)
    end)]]
    assert.equal(support.lua(code:format "Kept = { e, f }", SCHED), support.lua(code:format "", SCHED))
  end)
end)

describe("a session", function()
  it("can be one of several, and be opened by a handler", function()
    assert.equal(("%d\t%d\n%d\n"):format(PIPE_SAMPLES, SCHED_SAMPLES, PIPE_SAMPLES), on_three(([[
      local pipe, sched = %q, %q
      local a <close>, b = perf.open(pipe), perf.open(sched)
      local from_a, from_b = a:samples(), b:samples()
      while from_b() do from_a() end
      print(a:counts().samples, b:counts().samples)
      perf.on("cpu-clock", function()
        local count = 0
        for _ in perf.open(pipe):samples "task-clock" do count = count + 1 end
        print(count)
      end)]]):format(PIPE, SCHED)))
  end)

  it("is closed once it is dropped, and its warnings are kept", function()
    local lossy = streams.write { { "lost" }, { "cpu-clock" } }
    local script = support.script(("for _ = 1, 200 do perf.open(%q):samples()() end"):format(lossy))
    local result = support.must(("ulimit -n 64; %s -s %s"):format(support.perfscript, script))
    assert.matches("1 events were lost", result.stderr)
  end)

  it("has the header", function()
    assert.equal("x86_64\t4\tsched\tsched:sched_switch\tprev_comm\tinteger\n", support.lua([[
      local session <close> = perf.open()
      local header, switch = session.header, session:find "sched:sched_switch"
      print(header.arch, header.cpus, header.command_line[2], switch, switch.fields[1].name,
        switch.fields.next_pid.shape)]], SCHED))
  end)

  it("has the place of a file's data, and none for a pipe's", function()
    local code = "local file = perf.open().header.file print(file and file.data_offset, file and file.data_size)"
    assert.equal(("%d\t%d\n"):format(("<i8i8"):unpack(support.read(SCHED), 41)), support.lua(code, SCHED))
    assert.equal("nil\tnil\n", support.lua(code, PIPE))
  end)

  it("refuses misuse clearly", function()
    assert.matches("the session is closed", error_of "local s = perf.open() s:close() s:samples()()")
    assert.matches("from its own handlers",
      error_of 'perf.on("sample", function() perf.context().session:samples()() end)')
    assert.matches("from its own handlers", error_of 'perf.on("sample", function() perf.context().session:close() end)')
    assert.matches("cannot yield", error_of 'perf.on("sample", function() coroutine.yield() end)')
    assert.matches("did you mean 'symfs'", error_of 'perf.open("x", { simfs = "/" })')
  end)

  it("can be pulled from inside a coroutine", function()
    assert.equal("10\t20\n", on_three [[
      local next_time = coroutine.wrap(function() for e in perf.open():samples() do coroutine.yield(e.time) end end)
      print(next_time(), next_time())]])
  end)
end)

describe("perf.run", function()
  it("returns the report of a script, from inside another", function()
    local inner = support.script [[
      local options = perf.script { options = { { "--times", argument = "N", type = "integer" } } }
      Count = 0
      perf.on("sample", function() Count = Count + options.times end)
      perf.on("report", function(report)
        report:table { key = "all", columns = { { "count", merge = "sum" } }, rows = { { count = Count } } }
      end)]]
    assert.equal(2 * PIPE_SAMPLES .. "\tnil\n", on_three(([[perf.on("a:one", function()
      print(perf.run(%q, %q, { args = { "--times", "2" } }).all[1].count, Count)
    end)]]):format(inner, PIPE)))
  end)
end)

describe("a script's error", function()
  it("comes with its file, line, traceback and event", function()
    local stderr = error_of '\nlocal function inner() error "boom" end\nperf.on("a:two", function() inner() end)'
    assert.matches("case.lua:2: boom", stderr)
    assert.matches("stack traceback:.*case.lua:3:", stderr)
    assert.matches("while handling a:two at 0.000000030 in :8 %(tid 8%)", stderr)
  end)

  it("is one line when it is a syntax error, or perf.fail", function()
    assert.matches("^perfscript: [^\n]*case.lua:1: [^\n]*\n$", error_of "if")
    assert.equal("perfscript: no\n", error_of 'perf.on("sample", function() perf.fail "no" end)')
  end)

  it("does not carry a terminal escape from the recording", function()
    local stderr = error_of('perf.on("sample", function(e) error(e.comm) end)',
      streams.write { { "cpu-clock", comm = "\27[2J" } })
    assert.is_nil(stderr:find "\27")
  end)
end)

describe("perf.every", function()
  -- The writer stays silent until the script has created the file `go`.
  local function behind_silent_pipe(code)
    local folder = support.scratch()
    return support.sh(("(cat %s; until [ -e go ]; do sleep 0.02; done) | %s -s %s -"):format(
      PIPE, support.perfscript, support.script(code)), folder)
  end

  it("keeps running while a pipe is silent, and stops when it is cancelled", function()
    local result = behind_silent_pipe [[
      local ticks, once, samples = 0, 0, 0
      local timer
      timer = perf.every(0.001, function() once = once + 1 timer:cancel() end)
      perf.every(0.01, function()
        ticks = ticks + 1
        if ticks == 10 then io.open("go", "w"):close() end
      end)
      perf.on("sample", function(e) samples = samples + 1 end)
      perf.on("end", function() print(ticks >= 10, once, samples) end)]]
    assert.same({ "true\t1\t" .. PIPE_SAMPLES .. "\n", "" }, { result.stdout, result.stderr })
  end)

  it("gets its turn among busy handlers, and never within one", function()
    assert.equal("true\n", support.lua([[
      local inside, ticks = false, 0
      perf.every(0.001, function() assert(not inside) ticks = ticks + 1 collectgarbage() end)
      perf.on("sample", function(e)
        inside = true
        local start = os.clock()
        repeat Kept = { e } until os.clock() > start + (ticks < 5 and 0.002 or 0)
        inside = false
      end)
      perf.on("end", function() print(ticks >= 5) end)]], SCHED))
  end)

  it("ends the run with its error", function()
    local result = behind_silent_pipe [[
      perf.every(0.01, function() io.open("go", "w"):close() error "late" end)
      perf.on("end", print)]]
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("case.lua:1: late", result.stderr)
  end)
end)

describe("Ctrl-C", function()
  it("still runs the end handlers, and says that the result is partial", function()
    local result = support.run("-s", support.script([[
      local count = 0
      perf.on("sample", function()
        count = count + 1
        if count == 5 then ]] .. support.signal "INT" .. [[ end
      end)
      perf.on("end", function() print(count) end)]]), SCHED)
    assert.same({ 0, "5\n" }, { result.status, result.stdout })
    assert.matches("the result is partial", result.stderr)
  end)

  it("lets no gate pass", function()
    local result = support.run("--fail-if", "false", SCHED, "-s",
      support.script('perf.on("sample", function()' .. support.signal "TERM" .. "end)"))
    assert.equal(1, result.status)
    assert.matches("cannot pass a partial result", result.stderr)
  end)
end)
