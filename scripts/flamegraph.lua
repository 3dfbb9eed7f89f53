local perf = require "perf"
local profile = require "perf.profile"
local flamegraph = require "perf.flamegraph"

local options = perf.script {
  summary = "Draw a flame graph, as one self-contained page or an SVG",
  options = profile.options {
    { "--diff", argument = "BASE", help = "colour each frame by its change from this earlier recording" },
    { "--normalize", help = "scale the base to the same total first" },
    { "--title", argument = "TEXT", help = "the graph's heading" },
  },
  formats = { "svg", "folded" },
  default_format = "html",
  events = { "cpu-clock" },
  record = profile.record,
  applies = profile.applies,
}

local stacks = profile.attach(options)
local base

perf.on("end", function() base = options.diff and profile.of(options.diff, stacks) end)

perf.on("report", function(report)
  flamegraph.report(report, stacks, {
    title = options.title or stacks.event and "Flame graph of " .. stacks.event,
    only = { "text", "json", "csv" },
    base = base,
    normalize = options.normalize,
  })
end)
