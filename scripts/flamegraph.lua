local perf = require "perf"
local profile = require "perf.profile"
local flamegraph = require "perf.flamegraph"

local options = perf.script {
  summary = "Draw a flame graph, as one self-contained page or an SVG",
  options = profile.options {
    { "--normalize", help = "with --diff, scale the base to the same total first" },
    { "--source", help = "put the text of the sampled source lines in the page" },
    { "--title", argument = "TEXT", help = "the graph's heading" },
  },
  formats = { "svg", "folded" },
  default_format = "html",
  events = { "cpu-clock" },
  record = profile.record,
  applies = profile.applies,
}

-- Only the page shows times and source lines.
local stacks = profile.attach(options, perf.context().format == "html" and { timed = true, detail = "address" } or {})

perf.on("report", function(report)
  report:headline(stacks:headline())
  flamegraph.report(report, stacks, {
    title = options.title or stacks.event and "Flame graph of " .. stacks.event,
    only = { "text", "json", "csv" },
    normalize = options.normalize,
    source = options.source,
  })
end)
