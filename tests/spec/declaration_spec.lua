local streams = require "streams"
local support = require "support"

local ONE = { { "cpu-clock" } }

-- Starts a script without settings, says what it has declared, and then lets it finish.
local function in_two_parts(code, more_settings)
  return support.lua(([[
    local run, path = require "perf.runtime.run", %q
    local started = run.start(path)
    print("declared", started.declaration.summary)
    local settings = { started = started, input = %q, %s }
    run.complete(run.load(path, settings))]]):format(support.script(code), streams.write(ONE), more_settings or ""))
end

describe("a script's top level", function()
  it("pauses at its declaration, however that is called, and runs once", function()
    assert.equal("before\ndeclared\tx\n3\n", in_two_parts([[
      io.stdout:write "before\n"
      local declare = perf["scr" .. "ipt"]
      print(declare { summary = "x", options = { { "--top", argument = "N" } } }.top)]], 'args = { "--top", "3" }'))
  end)

  it("without a declaration pauses at what needs the command line", function()
    for _, need in ipairs { "print 'after'", "io.write 'after\\n'", "perf.context().output:write 'after\\n'",
      "perf.open():close() io.stdout:write 'after\\n'" } do
      assert.equal("before\ndeclared\tnil\nafter\n",
        in_two_parts("--[[ perf.script {} ]] io.stdout:write 'before\\n' " .. need))
    end
  end)

  it("starts again if it cannot pause", function()
    assert.equal("declared\tnil\nafter\n", in_two_parts "coroutine.wrap(print) 'after'")
  end)

  it("has modules of its own while another run of it comes between", function()
    local script = support.script [[
      local state = require "state"
      perf.script {}
      state.runs = state.runs + 1
      print(state.runs, require "state" == state)]]
    support.write(script:gsub("case", "state"), "return { runs = 0 }")
    assert.equal("1\ttrue\n1\ttrue\n", support.lua(([[
      local run, path = require "perf.runtime.run", %q
      local started = run.start(path)
      run.load(path)
      run.load(path, { started = started })]]):format(script)))
  end)

  it("may not yield", function()
    assert.has_error(function() in_two_parts "coroutine.yield()" end)
  end)

  it("has named its events by the time that the input is made", function()
    local prepare = "prepare_input = function(context) print(table.unpack(run.wanted_events(context))) end"
    assert.equal("declared\tnil\na:b\tprobe_c:d__return\n", in_two_parts([[
      perf.on("a:b", print) perf.on("a:b", print) perf.on("exit", print) perf.on("sample", function() end)
      function probe_c__d__return() end
      function stat__interval() end]], prepare))
    assert.equal("declared\tnil\na:b\n", in_two_parts([[
      perf.script { options = { { "event" } }, events = function(options) return { options.event } end }]],
      prepare .. ', args = { "a:b" }'))
  end)

  it("has the input made when it opens that itself", function()
    assert.equal("declared\tnil\nmade\ncpu-clock\n",
      in_two_parts("print(perf.open():samples()().name)", "prepare_input = function() print 'made' end"))
  end)
end)

describe("a handler that matches no event", function()
  local function warning(code)
    local path = streams.write { { "sched:sched_switch", fields = {} }, { "sched:sched_waking", fields = {} } }
    return support.run("--eval", code, path).stderr
  end

  it("is mentioned in perf's form too", function()
    assert.matches("no event matches sched__sched_swich; the recording has sched:sched_switch",
      warning "function sched__sched_swich() end function trace_end() end")
  end)

  it("is mentioned beside others that match, if it looks misspelt", function()
    assert.matches("no event matches sched__sched_swich (did you mean sched__sched_switch?)",
      warning "function sched__sched_swich() end function sched__sched_waking() end", 1, true)
    assert.matches("no event matches sched:swiched_switch (did you mean sched:sched_switch?)",
      warning 'perf.on("sched:swiched_switch", print) function sched__sched_waking() end', 1, true)
    assert.equal("", warning "function irq__softirq_entry() end function sched__sched_waking() end")
  end)
end)
