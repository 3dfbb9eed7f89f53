-- Is Python's global interpreter lock the problem, and where? See docs/gil.md.
local perf = require "perf"
local gil = require "perf.gil"

local options = perf.script {
  summary = "Who holds Python's GIL, who waits for it, and in which functions",
  description = "Record and report in one step: perfscript record -s gil -- python3 app.py",
  options = {
    { "--top", argument = "N", type = "integer", minimum = 0, default = 5, help = "show this many rows of each list" },
    { "--stall", argument = "MS", type = "number", minimum = 0, default = 20,
      help = "a hold of this length, while another thread waits, is a stall" },
    { "--switch-interval", argument = "MS", type = "number", minimum = 0, default = 5,
      help = "the program's sys.getswitchinterval(), if the recording does not have it" },
  },
  formats = { "svg", "trace" },
  record = gil.record,
  applies = gil.present,
}

local DRAWN = { html = true, svg = true, trace = true }

perf.on("begin", function(session)
  if not gil.present(session) then
    perf.fail(session.path .. " has no GIL events. To record them: perfscript record -s gil -- python3 app.py")
  end
  local context, costs = perf.context(), {}
  -- On a page, the flame graphs follow the range that is selected in the timeline.
  local over_time = context.format == "html" and not context.live and require "perf.gil.over_time"() or nil
  local timeline = DRAWN[context.format] and require("perf.timeline").new { title = "Timeline" }
  local model = gil.attach(
    gil.has_places(session) and require "perf.gil.costs"(costs, gil.has_samples(session), over_time),
    timeline and require "perf.gil.lanes"(timeline))
  model:configure { stall = options.stall * 1e6, switch_interval = options.switch_interval * 1e6 }
  local top = context.live and require "perf.gil.top"(model, options.top)

  perf.on("report", function(report)
    if top and not model.ended then return top(report) end
    local profiles = over_time and over_time.profiles
    require "perf.gil.report"(report, model, costs, { top = options.top, timeline = timeline, profiles = profiles })
  end)
end)
