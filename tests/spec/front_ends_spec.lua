local support = require "support"

local PLUGIN = support.build .. "/.libs/dlfilter-lua.so"
local SCHED = support.data "recordings/system-sched.data"
local PIPE = support.data "recordings/spin-pipe.data"
-- perf might print something for this flag, though not of these recordings, so the script reads in step with it.
local IN_STEP = "--show-text-poke-events"

local function module_command(code)
  return {
    "env", "LD_PRELOAD=" .. support.sanitizer, "LUA_PATH=lua/?.lua;lua/?/init.lua;;",
    "LUA_CPATH=" .. support.build .. "/.libs/?.so;;", "lua5.4", "-e", 'local perf = require "perf" ' .. code,
  }
end

local function through_module(code) return support.sh(module_command(code)) end

local function through_plugin(perfs_words, ...)
  local words = { "perf", "script", "-f", "--dlfilter", PLUGIN, table.unpack(perfs_words) }
  for _, word in ipairs { ... } do table.move({ "--dlarg", word }, 1, 2, #words + 1, words) end
  return support.sh(words)
end

describe("the Lua module", function()
  it("pulls from a session in the stock interpreter", function()
    local result = through_module(([[
      local session <close>, count = perf.open(%q), 0
      for e in session:samples() do count = count + #e.callchain end
      print(count)]]):format(SCHED))
    assert.same({ "1139\n", "" }, { result.stdout, result.stderr })
  end)

  it("links no Lua of its own", function()
    assert.is_nil(support.must({ "readelf", "-d", support.build .. "/.libs/perf.so" }).stdout:find "liblua")
  end)

  it("runs timers, and leaves none behind at exit", function()
    -- The recording ends only when the timer has closed the other end of the FIFO.
    local folder = support.scratch()
    support.must("mkfifo go", folder)
    local script = support.script(([[
      local ticked
      perf.every(0.001, function() ticked = ticked or io.open(%q, "w"):close() end)
      perf.on("sample", function() end)
      perf.on("end", function() print(ticked) end)]]):format(folder .. "/go"))
    local result = support.sh {
      "sh", "-c", 'cat "$1" "$2" | (shift 2; exec "$@")', "sh", PIPE, folder .. "/go",
      table.unpack(module_command(("perf.run(%q, '-')"):format(script))),
    }
    assert.same({ 0, "true\n" }, { result.status, result.stdout })
  end)

  it("says how to run handlers", function()
    assert.matches("perf.run%(script, file%)", through_module('perf.on("sample", print)').stderr)
  end)
end)

describe("the plugin", function()
  local function with_perf(name, spec)
    it(name, function()
      support.need(pending, "perf", "no sanitizer")
      spec()
    end)
  end

  for script, recording in pairs {
    ["count-by-comm"] = "recordings/system-devices.data",
    ["stackcollapse"] = "recordings/system-modules.data",
    ["syscall-counts"] = "library/calls.data",
    ["timechart"] = "gil/14-pipeline-py312-sched/perf.data", -- needs switch records, which perf does not pass on
    ["gil"] = "gil/12-churn-py39-lost/perf.data",
  } do
    with_perf("gives what the program and the module give of " .. script, function()
      local path = support.data(recording)
      local expected = support.output("-s", script, path)
      assert.is_true(#expected > 50)
      assert.equal(expected, through_plugin({ "-i", path }, script).stdout)
      assert.equal(expected, through_plugin({ "-i", path, IN_STEP }, script).stdout)
      assert.equal(expected, through_module(([[
        local report = perf.run(%q, %q)
        if not report:is_empty() then report:render("text", io.stdout) end]]):format(script, path)).stdout)
    end)
  end

  with_perf("obeys perf's selection, and takes the script's and our options", function()
    assert.equal(support.output("-s", "wakeup-latency", "--format", "csv", "-C", "1", SCHED),
      through_plugin({ "--input=" .. SCHED, "-C", "1" }, "wakeup-latency", "--format=csv").stdout)
  end)

  with_perf("selects as the program does, alone, in step with perf, and as its filter", function()
    for _, selection in ipairs {
      { "-fC1" }, { "--comm", "perf" }, { "--time", "20%/2" }, { "--switch-on", "sched:sched_process_fork" },
      { "--switch-on", "sched:sched_waking", "--switch-off", "sched:sched_switch", "--show-on-off-events" },
    } do
      local expected = support.output("-s", "count-by-comm", SCHED, table.unpack(selection))
      for _, flag in ipairs { "-f", "--ns", IN_STEP } do
        assert.equal(expected, through_plugin({ "-i", SCHED, flag, table.unpack(selection) }, "count-by-comm").stdout)
      end
      assert.equal(support.must({ "perf", "script", "-f", "-i", SCHED, table.unpack(selection) }).stdout,
        through_plugin({ "-i", SCHED, table.unpack(selection) }, "--eval", "perf.filter(tostring)").stdout)
    end
  end)

  with_perf("leaves a hardware trace to perf", function()
    -- Turns feature section 16, the PMU mappings, into 18, an empty index of AUX data.
    local data = support.read(SCHED)
    local data_offset, data_size, features = string.unpack("<I8I8 xxxxxxxx xxxxxxxx I8", data, 41)
    assert.equal(1, features >> 16 & 7)
    local entry = data_offset + data_size
    for bit = 0, 15 do entry = entry + 16 * (features >> bit & 1) end
    for at, word in pairs { [72] = features ~ 5 << 16, [string.unpack("<I8", data, entry + 1)] = 0 } do
      data = data:sub(1, at) .. string.pack("<I8", word) .. data:sub(at + 9)
    end
    local path = support.write(support.scratch() .. "/perf.data", data)
    local alone = support.sh { support.perfscript, "-s", "count-by-comm", path }
    local inside = through_plugin({ "-i", path }, "count-by-comm")
    assert.matches("not decoded", alone.stderr)
    assert.same({ alone.stdout, "" }, { inside.stdout, inside.stderr })
  end)

  with_perf("can filter perf's own output", function()
    assert.equal(support.must({ "perf", "script", "-f", "-i", SCHED, "-C", "2" }).stdout,
      through_plugin({ "-i", SCHED }, "--eval", "perf.filter(function(e) return e.cpu == 2 end)").stdout)
  end)

  with_perf("has perf print too if the filter is set once the recording is open", function()
    local code = "perf.on(%q, function() perf.filter(function(e) return e.cpu == 2 end) end)"
    for _, flag in ipairs { "-Ftid,time", IN_STEP } do
      assert.equal(support.must({ "perf", "script", "-f", "-i", SCHED, "-C", "2", flag }).stdout,
        through_plugin({ "-i", SCHED, flag }, "--eval", code:format "begin").stdout)
      local too_late = through_plugin({ "-i", SCHED, flag }, "--eval", code:format "sample")
      assert.matches("before the first sample", too_late.stderr)
    end
  end)

  with_perf("gives a partial result on Ctrl-C", function()
    local code = "perf.on('begin', function()" .. support.signal "INT" .. "end) perf.on('end', print)"
    assert.matches("the result is partial", through_plugin({ "-i", SCHED }, "--eval", code).stderr)
  end)

  with_perf("keeps events right, and loads C modules", function()
    local script = support.script [[
      local kept = {}
      perf.on("sample", function(e) kept[#kept + 1] = e end)
      perf.on("end", function() print(#kept, kept[1].comm, kept[1].fields, require("lfs").currentdir ~= nil) end)]]
    assert.equal(support.output("-s", script, SCHED), through_plugin({ "-i", SCHED, IN_STEP }, script).stdout)
  end)

  with_perf("fails perf when the script fails", function()
    for _, code in ipairs { "error 'boom'", "perf.on('sample', function() error 'boom' end)",
      "perf.on('end', function() error 'boom' end)" } do
      local result = through_plugin({ "-i", SCHED, IN_STEP }, "--eval", code)
      assert.equal(1, result.status)
      assert.matches("boom", result.stderr)
    end
  end)

  with_perf("sends a pipe to the program", function()
    support.need(pending, "recording")
    local command = "perf record -q -N -e cpu-clock:u -o - true | perf script -i - --dlfilter %s --dlarg gil"
    local result = support.sh(command:format(PLUGIN))
    assert.matches("run it with perfscript", result.stderr)
  end)

  with_perf("is described by --list-dlfilters", function()
    local listing = support.must("perf script --list-dlfilters", support.build .. "/.libs").stdout
    assert.matches("dlfilter%-lua.so +Run a Lua script", listing)
  end)
end)
