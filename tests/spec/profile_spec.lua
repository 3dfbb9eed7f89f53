local profiles = require "profiles"
local support = require "support"
local workload = require "workload"

local ODD, recording, sample, usual = profiles.ODD, profiles.recording, profiles.sample, profiles.usual
local decode, written = profiles.decode, profiles.written

describe("stackcollapse.lua", function()
  it("weighs by period, or counts", function()
    assert.equal("app;main;parse 4000000\napp;main;walk;walk 2000000\nworker;work;walk;parse 4000000\n",
      support.output("-s", "stackcollapse", usual()))
    assert.equal(2, workload.folded("--count", usual())["app;main;parse"])
  end)

  it("groups by process, thread or nothing", function()
    for group, root in pairs { process = "app-10;", thread = "worker-10/11;", none = "" } do
      assert.equal(4000000, workload.folded("--group", group, usual())[root .. "work;walk;parse"])
    end
  end)

  it("keeps events apart, and says which it chose", function()
    local data = recording {
      { "sched:sched_waking", comm = "app", pid = 1, callchain = { "wake" }, fields = { pid = 2 } },
      { "cpu-clock", pid = 1, period = 5, callchain = { "spin" } },
      { "page-faults", pid = 1, period = 7, callchain = { "touch" } },
    }
    local weights, warnings = workload.folded(data)
    assert.same({ ["app;spin"] = 5 }, weights)
    assert.matches("is of cpu%-clock.*page%-faults, sched:sched_waking", warnings)
    assert.same({ { ["app;touch"] = 7 }, "" }, { workload.folded("--event", "page-faults", data) })
    local result = support.run("-s", "stackcollapse", "--event", "cycles", data)
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("no event 'cycles'; it has .*page%-faults", result.stderr)
  end)

  it("keeps each name within its frame and line", function()
    local data = recording { sample(ODD:sub(1, 9), 10, 1, ODD, "main") }
    local output = support.output("-s", "stackcollapse", "--count", data)
    assert.matches("^a:<b>[^;%c]*;main;a:<b>[^;%c]* 1\n$", output)
    assert.truthy(utf8.len(output))
    assert.same({ ["[unnamed];main"] = 1 }, (workload.folded("--count", recording { sample("", 10, 1, "main") })))
  end)

  it("sorts its lines by their bytes, whichever names begin with others", function()
    local names, events, weights, expected = { "a", "a.b", "a<", "ab", "b" }, {}, {}, {}
    math.randomseed(9)
    for i = 1, 500 do
      local frames, line = {}, ""
      for depth = 1, math.random(4) do
        frames[depth] = names[math.random(#names)]
        line = ";" .. frames[depth] .. line
      end
      events[i], weights["app" .. line] = sample("app", 10, 1, table.unpack(frames)), (weights["app" .. line] or 0) + 1
    end
    for line in pairs(weights) do expected[#expected + 1] = line end
    table.sort(expected)
    for i, line in ipairs(expected) do expected[i] = line .. " " .. weights[line] end
    assert.same(expected, support.lines(support.output("-s", "stackcollapse", "--count", recording(events))))
  end)

  it("adds up to perf's periods", function()
    local data, total = workload.record(pending, { event = "page-faults:u", record = "-g" }), 0
    for period in support.must({ "perf", "script", "-G", "-F", "period", "-i", data }).stdout:gmatch "%d+" do
      total = total + period
    end
    assert.equal(total, workload.weight((workload.folded(data))))
  end)

  it("marks inlined and kernel frames when asked", function()
    local system = support.data "recordings/system-modules.data"
    assert.is_true(workload.weight(workload.folded("--annotate", system), "_%[k%]$") > 0)
    assert.is_true(workload.weight(workload.folded("--annotate", workload.record(pending, {})), "leaf;step_%[i%]$") > 0)
  end)

  it("takes an event's name with any precision", function()
    for recorded, asked in pairs { ["cpu-clock"] = "cpu-clock:ppp", ["cpu-clock:pp"] = "cpu-clock:P" } do
      local data = recording { { recorded, period = 5, callchain = { "spin" }, comm = "app" } }
      assert.same({ ["app;spin"] = 5 }, (workload.folded("--event", asked, data)))
    end
  end)

  it("adds up an event over the kinds of core", function()
    local data = recording {
      { "cpu_atom/cycles/P", period = 1, comm = "app", callchain = { "small" } },
      { "cpu_core/cycles/P", period = 9, comm = "app", callchain = { "big" } },
    }
    assert.same({ { ["app;small"] = 1, ["app;big"] = 9 }, "" }, { workload.folded(data) })
    assert.same({ ["app;big"] = 9 }, (workload.folded("--event", "cpu_core/cycles/P", data)))
    assert.matches("Hot spots of cycles:P\n", support.output("-s", "hotspots", data))
  end)

  it("merges", function()
    local function result(data) return written("result.json", "-s", "stackcollapse", "--format", "json", data) end
    local first, second = result(usual()), result(recording { sample("app", 9, 1, "parse", "main") })
    assert.matches("^app;main;parse 5000000\n", support.output("merge", "--format", "folded", first, second))
  end)
end)

describe("every profile script", function()
  local SCRIPTS = { "flamegraph", "hotspots", "stackcollapse", "export-pprof", "export-gecko" }

  it("says when a recording has no stacks", function()
    local flat = recording { { "cpu-clock", ip = "leaf" } }
    for _, script in ipairs(SCRIPTS) do
      assert.matches("cpu%-clock was recorded without call stacks", support.run("-s", script, flat).stderr)
      assert.equal("", support.run("-s", script, usual()).stderr)
    end
  end)

  it("records whole stacks of code without frame pointers", function()
    local folder, program = support.scratch(), workload.build(pending, "-fomit-frame-pointer")
    for _, script in ipairs(SCRIPTS) do
      support.must({ support.perfscript, "record", "-q", "-s", script, "--", program }, folder)
      local weights = workload.folded(folder .. "/perf.data")
      local in_leaf = workload.weight(weights, ";leaf")
      assert.is_true(in_leaf > 0 and workload.weight(weights, ";main;.*middle;leaf") > 0.9 * in_leaf, script)
    end
  end)
end)

describe("a profile by binary", function()
  it("has one frame for each run of calls within one", function()
    assert.equal("app\t[perf.data.elf]\t6000000\nworker\t[perf.data.elf]\t4000000\n", support.lua([[
      local stacks = require("perf.profile").attach { detail = "binary" }
      perf.on("end", function()
        for group, stack, weight in stacks:stacks() do print(group, stack, weight) end
      end)]], usual()))
  end)
end)

describe("hotspots.lua", function()
  it("counts a recursive function once in its total", function()
    local found = {}
    for i, row in ipairs(support.report("hotspots", usual()).hotspots) do
      found[i] = { row["function"], row.self_ms, row.self_pct, row.total_ms, row.total_pct }
    end
    assert.same({
      { "parse", 8, 80, 8, 80 },
      { "walk", 2, 20, 6, 60 },
      { "main", 0, 0, 6, 60 },
      { "work", 0, 0, 4, 40 },
    }, found)
  end)

  it("keeps groups apart", function()
    local found = {}
    for _, row in ipairs(support.report("hotspots", "--group", "comm", usual()).hotspots) do
      if row["function"] == "walk" then found[row.group] = { row.self_ms, row.total_ms } end
    end
    assert.same({ app = { 2, 2 }, worker = { 0, 4 } }, found)
  end)

  it("ranks binaries and lines", function()
    local data = workload.record(pending, {})
    local binary = support.report("hotspots", "--by", "binary", data).hotspots[1]
    assert.matches("/app$", binary.binary)
    assert.is_true(binary.self_pct > 80)
    local total = 0
    for _, row in ipairs(support.report("hotspots", "--by", "line", data).hotspots) do
      if row["function"] == "middle" and row.line == workload.line "the call of leaf" then total = row.total_pct end
    end
    assert.is_true(total > 80)
  end)
end)

describe("export-pprof.lua", function()
  it("writes a compressed profile.proto", function()
    assert.equal("", profiles.pprof(usual())[6][1])
    assert.same({ ["main;parse"] = 4000000, ["main;walk;walk"] = 2000000, ["work;walk;parse"] = 4000000 },
      profiles.pprof_weights(usual()))
  end)

  it("has the stacks of stackcollapse, inlined functions and all", function()
    local data = workload.record(pending, {})
    for _, hidden in ipairs { "nothing", "leaf", "step" } do
      assert.same(workload.folded("--group", "none", "--hide", hidden, data),
        profiles.pprof_weights("--hide", hidden, data))
    end
  end)

  it("lists samples as they first came, with their counts and weights", function()
    local events, expected, found = {}, {}, {}
    for i = 1, 100 do
      expected[i] = string.char(2, i)
      events[i] = { "page-faults", pid = 1, period = i, callchain = { "f" .. i } }
      events[100 + i] = { "page-faults", pid = 1, period = 0, callchain = { "f" .. i } }
    end
    for i, message in ipairs(profiles.pprof(recording(events))[2]) do
      found[i] = decode(message)[2][1]
    end
    assert.same(expected, found)
  end)

  it("makes the program the first mapping", function()
    local data = workload.record(pending, { mode = "thread" })
    local profile = profiles.pprof(data)
    assert.matches("/app$", profile[6][decode(profile[3][1])[5][1] + 1])
  end)

  it("is read by go tool pprof", function()
    support.need(pending, "go")
    local function top(data, flag)
      local path = written("out.pb.gz", "-s", "export-pprof", data)
      return support.must({ "go", "tool", "pprof", "-top", flag, path }).stdout
    end
    assert.matches("2ms +20.00%% +100%% +6ms +60.00%% +walk\n", top(usual(), "-flat"))
    assert.matches("4ms +40.00%% +40.00%% +4ms +40.00%% +parse\n", top(usual(), "-tagfocus=comm=worker"))
    local hot_line = "step [^\n]*workload.c:" .. workload.line "the hot line" .. " %(inline%)"
    assert.matches(hot_line, top(workload.record(pending, {}), "-lines"))
  end)
end)

describe("export-gecko.lua", function()
  it("gives each thread its samples, with their times and stacks", function()
    local found = {}
    for i, each in ipairs(profiles.gecko_samples(usual())) do
      local frames = table.concat(each.frames, ","):gsub(" %(in perf.data.elf%)", ""):gsub(",", " ")
      found[i] = ("%s %d %.3f %s"):format(each.thread.name, each.thread.tid, each.time, frames)
    end
    assert.same({
      "app 10 0.000 parse main",
      "app 10 0.001 walk walk main",
      "app 10 0.002 parse main",
      "worker 11 0.003 parse walk work",
    }, found)
  end)

  it("keeps every sample in order when they do not fit in memory", function()
    local events, times = {}, {}
    for i = 1, 20000 do events[i] = { "cpu-clock", pid = 1, tid = 1 + i % 2, time = 1000 * i } end
    for time in support.output("-s", "export-gecko", recording(events)):gmatch "%[0,([%d.]+),0%]" do
      times[#times + 1] = math.floor(time * 1000 + 0.5)
    end
    assert.equal(20000, #times)
    for i, time in ipairs(times) do assert(time == (i <= 10000 and 2 * (i - 1) or 2 * (i - 10001) + 1)) end
  end)
end)
