local perf = require "perf"
local profile = require "perf.profile"

local options = perf.script {
  summary = "Fold stacks into one line each, for flame graph tools",
  description = "Prints 'comm;root;...;leaf WEIGHT'. A stack that did not reach its root starts 'comm;[truncated];'.",
  options = profile.options {
    { "--annotate", help = "end kernel, JIT and inlined frames with _[k], _[j] and _[i]" },
  },
  formats = { "folded" },
  default_format = "folded",
  events = { "cpu-clock" },
  record = profile.record,
  applies = false,
}

local stacks = profile.attach(options)

perf.on("report", function(report)
  stacks:report(report, { annotate = options.annotate, as_text = true, only = { "json", "csv", "html" } })
end)
