-- Made-up timelines, for the specs of perf.timeline and of its page.
local support = require "support"

local ANY = support.data "recordings/spin-pipe.data"

-- The output of a script that fills `timeline`, and has a `group` and the styles `work` and `wait`.
local function draw(code, format)
  return support.lua([[
    perf.script { summary = "A timeline", formats = { "svg", "trace" } }
    local timeline = require("perf.timeline").new { title = "<Title>" }
    local work = timeline:style { name = "work", color = "#00ff00", busy = true, detail = "on", value = "bytes" }
    local wait = timeline:style { name = "wait", color = "#ff0000", detail = "woken by", arrow = true }
    local group = timeline:group { name = "app", pid = 5 }
    perf.on("report", function(report) timeline:report(report) end)
  ]] .. code, "--format", format, ANY)
end

-- One lane that works for a quarter of each microsecond, and waits for the rest.
local function crowded(count)
  return ([[
    local lane = group:lane { name = "busy", tid = 5 }
    for t = 0, %d * 1000 - 1, 1000 do lane:add(t, t + 250, work) lane:add(t + 250, t + 1000, wait) end
  ]]):format(count)
end

local PAIR = [[
  local first, second = group:lane { name = "zeta", tid = 5 }, group:lane { name = "</script><img src=x>\xff", tid = 6 }
  second:add(6000, 11000, work, "a\1b", 42)
  second:add(5000, 6000, wait, first)
  first:add(1000, 5500, work)
  timeline:gap(9000, 10000, "3 events lost")
]]

return { ANY = ANY, PAIR = PAIR, crowded = crowded, draw = draw }
