local profiles = require "profiles"
local support = require "support"
local workload = require "workload"

local recording, sample, usual = profiles.recording, profiles.sample, profiles.usual

local function counts(...) return (workload.folded("--count", ...)) end

describe("reshaping a profile", function()
  it("focuses on a function from its outermost call", function()
    assert.same({ ["app;walk;walk"] = 1, ["worker;walk;parse"] = 1 }, counts("--focus", "walk", usual()))
    assert.same({ ["app;parse"] = 2, ["worker;work;walk;parse"] = 1 },
      counts("--focus", "parse", "--focus", "wo*", usual()))
  end)

  it("charges a hidden function to its callers", function()
    assert.same({ ["app;main;parse"] = 2, ["app;main"] = 1, ["worker;work;parse"] = 1 },
      counts("--hide", "walk", usual()))
  end)

  it("hides a binary by its path or its name, and leaves out a sample with nothing else", function()
    local function python(name) return { python = name, file = "/lib/site/" .. name .. ".py" } end
    local data = recording { sample("app", 10, 1, "leaf", python "a", python "b"), sample("app", 10, 1, python "a") }
    assert.same({ ["app;b;leaf"] = 1 }, counts("--hide-binary", "a.py", data))
    assert.same({ ["app;leaf"] = 1 }, counts("--hide-binary", "/lib/*", data))
  end)

  it("takes only a star to be special", function()
    local names, events = { "operator*", "operator+", "operator[]", "a?", "ab", "App\\run" }, {}
    for i, name in ipairs(names) do events[i] = sample("app", 10, 1, name) end
    local data = recording(events)
    local meant = { ["operator\\*"] = "operator*", ["*[]"] = "operator[]", ["a?"] = "a?", ["App\\r*"] = "App\\run" }
    for pattern, name in pairs(meant) do
      assert.same({ ["app;" .. name] = 1 }, counts("--focus", pattern, data))
    end
  end)

  it("collapses direct and mutual recursion, but not frames without a name", function()
    local data = recording {
      sample("app", 10, 1, "leaf", "f", "f", "f", "main"),
      sample("app", 10, 1, "leaf", "f", "g", "f", "main"),
      sample("app", 10, 1, "g", "f", "g", "f", "main"),
      sample("app", 10, 1, 0x1000, "main", 0x2000),
    }
    assert.same({ ["app;main;f;leaf"] = 2, ["app;main;f;g"] = 1, ["app;[unknown];main;[unknown]"] = 1 },
      counts("--collapse-recursion", data))
  end)

  it("says when nothing is left", function()
    assert.matches("no samples of cpu%-clock that %-%-focus", select(2, workload.folded("--focus", "absent", usual())))
  end)

  it("works in every script", function()
    local words = { "--focus", "walk", "--collapse-recursion", usual() }
    assert.same({ walk = 2000000, ["walk;parse"] = 4000000 }, profiles.pprof_weights(table.unpack(words)))
    assert.same({ walk = 1, ["walk;parse"] = 1 }, profiles.gecko_counts(table.unpack(words)))
    assert.equal("app;walk 2000000\nworker;walk;parse 4000000\n",
      support.output("-s", "flamegraph", "--format", "folded", table.unpack(words)))
    local rows = support.report("hotspots", table.unpack(words)).hotspots
    assert.same({ 2, "walk", 2, 100 }, { #rows, rows[2]["function"], rows[2].self_ms, rows[2].total_pct })
  end)

  it("works on stacks that a script adds", function()
    assert.equal("main 3\nwork 1\n", support.lua([[
      local stacks = require("perf.profile").new("calls", { hide = { "parse", "walk" } })
      perf.on("sample", function(e) stacks:add("", e.callpath, 1) end)
      perf.on("report", function(report) stacks:report(report, { as_text = true }) end)]], usual()))
  end)
end)
