local perf = require "perf"

local options = perf.script {
  summary = "Export samples as JSON Lines, one object each",
  options = { { "--lines", help = "give frames their source file and line" } },
  formats = { "jsonl" },
  default_format = "jsonl",
  applies = false,
}

perf.on("begin", function(session)
  local context = perf.context()
  local lines = require "perf.export.json_lines"(session, context.output, options.lines)
  perf.on("sample", { "time" }, lines.write) -- naming a key spares the making of e
  perf.on("end", lines.flush)
  if context.live then perf.every(0.25, lines.flush) end
end)
