local browser = require "browser"
local json = require "dkjson"
local steps = require "perf.cli.batch.steps"
local support = require "support"
local testing = require "perf.testing"

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

describe("the noise test", function()
  local NOISE = { least = 0.01, least_step = 0, false_alarms = 0.002 }

  local function starts(count, level_at, noise)
    local values, found = {}, {}
    for i = 1, count do values[i] = level_at(i) + normal() end
    for i, run in ipairs((steps.find(values, noise or NOISE))) do found[i] = run.first end
    return found
  end

  before_each(function() math.randomseed(11) end)

  it("has the chances that tables of Student's t give", function()
    for freedom, t in pairs { [1] = 12.706, [2] = 4.303, [3] = 3.182, [10] = 2.228, [121] = 1.980 } do
      assert.near(0.05, steps.chance(t, freedom), 1e-4)
    end
  end)

  it("finds a step in fewer than one steady series of a hundred", function()
    for _, count in ipairs { 2, 3, 5, 8, 20, 60 } do
      local alarms = 0
      for _ = 1, 400 do alarms = alarms + #starts(count, function() return 0 end) - 1 end
      assert.is_true(alarms < 4, count .. " values")
    end
  end)

  it("finds each step where it is", function()
    for _ = 1, 20 do
      assert.same({ 1, 8 }, starts(12, function(i) return i >= 8 and 20 or 0 end))
      assert.same({ 1, 12 }, starts(12, function(i) return i == 12 and 20 or 0 end))
      assert.same({ 1, 7, 13 }, starts(18, function(i) return i >= 7 and i < 13 and -20 or 0 end))
    end
  end)

  it("takes a value that does not last for an outlier, which hides no step", function()
    assert.same({ 1 }, starts(12, function(i) return i == 5 and 50 or 0 end))
    assert.same({ 1 }, starts(16, function(i) return (i == 5 or i == 16) and 50 or 0 end))
    assert.same({ 1, 10 }, starts(16, function(i) return i == 4 and 200 or i >= 10 and 15 or 0 end))
  end)

  it("passes over a step that is sure but small", function()
    local noise = { least = 0.01, least_step = 30, false_alarms = 0.002 }
    assert.same({ 1 }, starts(12, function(i) return i >= 8 and 20 or 0 end, noise))
  end)
end)

describe("a folder of nightly recordings", function()
  local NIGHTS = 12

  -- Each night has the given milliseconds in each function, give or take 3%, as samples of about a millisecond.
  local function nights(seed, work_on, folder)
    math.randomseed(seed)
    folder = folder or support.scratch()
    for night = 1, NIGHTS do
      local events = {}
      for _, name in ipairs { "render", "parse", "compress" } do
        for _ = 1, math.floor(work_on(night)[name] * (1 + 0.03 * normal()) + 0.5) do
          events[#events + 1] = { "cpu-clock", tid = 100 + night, comm = "app", period = 1000000,
            time = #events * 1000 + 1, callchain = { (work_on(night).names or {})[name] or name, "main" } }
        end
      end
      testing.write(("%s/night-%d.data"):format(folder, night), events)
    end
    return folder
  end

  local function site_of(folder, site)
    site = site or support.scratch()
    support.output("report", "-o", site, "-s", "hotspots", "-s", "flamegraph", folder)
    return json.decode(support.read(site .. "/index.json")), site
  end

  local function slower_parse(night)
    return { render = 300, parse = night >= 9 and 160 or 40, compress = 100 }
  end

  it("has no finding while it is steady", function()
    for seed = 1, 4 do
      local index, site = site_of(nights(seed, function() return { render = 300, parse = 40, compress = 100 } end))
      assert.same({}, index.findings)
      assert.matches("No figure has changed", support.read(site .. "/index.html"))
    end
  end)

  it("names the night and the function that became four times slower, and not the hottest", function()
    local folder = nights(1, slower_parse)
    local findings = site_of(folder).findings
    assert.equal(1, #findings)
    assert.same({ folder .. "/night-8.data", folder .. "/night-9.data" }, { findings[1].base, findings[1].recording })
    assert.near(440, findings[1].figures[1].before, 15)
    assert.near(560, findings[1].figures[1].after, 15)
    for _, row in ipairs(findings[1].rows) do assert.matches("^parse", row.name) end
    assert.near(4, findings[1].rows[1].after / findings[1].rows[1].before, 0.3)
  end)

  it("finds a function that grew while the total stayed", function()
    local findings = site_of(nights(2, function(night)
      return night >= 7 and { render = 210, parse = 160, compress = 70 } or { render = 300, parse = 40, compress = 100 }
    end)).findings
    assert.equal(1, #findings)
    assert.same({}, findings[1].figures)
    assert.matches("^parse", findings[1].rows[1].name)
  end)

  it("puts a step where its function has it, though the total rose a night early", function()
    local folder = nights(6, function(night)
      return { render = night == 8 and 420 or 300, parse = night >= 9 and 160 or 40, compress = 100 }
    end)
    local findings = site_of(folder).findings
    assert.same({ 1, folder .. "/night-9.data" }, { #findings, findings[1].recording })
    assert.equal("CPU time", findings[1].figures[1].name)
  end)

  it("finds nothing in a function that has another name every night", function()
    assert.same({}, site_of(nights(5, function(night)
      return { render = 300, parse = 40, compress = 100, names = { parse = "lambda_" .. night } }
    end)).findings)
  end)

  it("goes by when the files were written, and by their names if they were copied", function()
    local folder = nights(3, slower_parse)
    support.must("for n in $(seq 12); do touch -d \"$n days ago\" night-$n.data; done", folder)
    local finding = site_of(folder).findings[1]
    assert.same({ folder .. "/night-9.data", folder .. "/night-8.data" }, { finding.base, finding.recording })
    support.must("touch -d now *.data", folder)
    assert.equal(folder .. "/night-9.data", site_of(folder).findings[1].recording)
  end)

  it("takes a cut file for no improvement, and says why it is marked", function()
    local folder = nights(4, function() return { render = 300, parse = 40, compress = 100 } end)
    local last = folder .. "/night-12.data"
    support.write(last, support.read(last):sub(1, 9003))
    local index, site = site_of(folder)
    assert.same({}, index.findings)
    assert.matches("cut short.*is cut", support.read(site .. "/index.html"))
  end)

  it("drops the page of a finding that is gone", function()
    local folder = nights(1, slower_parse)
    local index, site = site_of(folder)
    support.must("rm night-9.data night-1?.data", folder)
    assert.same({}, site_of(folder, site).findings)
    assert.is_false(support.exists(site .. "/" .. index.findings[1].page))
  end)

  for name, open in browser.each() do
    it("leads from the finding to the differential flame graph, and filters the whole index, in " .. name, function()
      local _, site = site_of(nights(1, slower_parse))
      local page <close> = open(pending, site .. "/index.html")
      assert.matches("^Findings", page:text "main > h2")
      assert.matches("night%-9%.data.*parse.*ms → .*×", page:text ".finding")
      assert.same({ NIGHTS, 1 }, page:eval [[
        ["circle", ".step"].map((part) => document.querySelector(".series").querySelectorAll(part).length)]])

      local function first_column()
        return page:eval [[[...document.querySelectorAll(".grid")].map((grid) => [...grid.querySelectorAll("tbody a")]
          .map((link) => link.textContent.match(/\d+/)[0]).join(" "))]]
      end
      assert.equal("1 2 3 4 5 6 7 8 9 10 11 12", first_column()[1])
      page:press "Tab"
      page:type "night-1"
      page:await "document.querySelectorAll('.grid')[1].querySelectorAll('tbody tr').length === 4"
      for _, names in ipairs(first_column()) do assert.equal("1 10 11 12", names) end

      assert.is_true(page:eval "document.querySelector('.finding').offsetHeight === 0")
      page:back()
      page:eval "document.querySelector('.finding > p:last-child a').focus()"
      page:follow()
      assert.matches("Compared with .*night%-8", page:text "header")
      assert.matches("^%S+%s+%+1%d%d ms%s+parse", page:text ".flamegraph .hottest tbody")
      assert.same({}, page.errors)
    end)

    it("charts a steady series without a step or a finding, in " .. name, function()
      local _, site = site_of(nights(2, function() return { render = 300, parse = 40, compress = 100 } end))
      local page <close> = open(pending, site .. "/index.html")
      assert.matches("No figure has changed", page:text "main")
      assert.same({ true, false },
        page:eval "['.series circle', '.step, .finding'].map(s => !!document.querySelector(s))")
    end)
  end
end)
