local perf = require "perf"
local binaries = require "perf.binaries"

local options = perf.script {
  summary = "Explain where each binary's names came from, and what would give more",
  options = {
    { "--bundle", argument = "DIR", help = "copy what another machine needs for --symfs DIR" },
    { "--all", help = "list the paths tried for every binary, not only for those that lack names" },
  },
  record = require("perf.profile").record,
  applies = false,
}

local uses, bundled = binaries.attach(), nil

perf.on("end", function(session)
  if not options.bundle then return end
  local count, failures = binaries.bundle(binaries.of(session), options.bundle)
  if failures[1] then perf.fail("the bundle is incomplete: " .. table.concat(failures, "; ")) end
  bundled = count
end)

perf.on("report", function(report)
  local rows, advice, tried, lacking = {}, {}, {}, 0
  for _, binary in ipairs(binaries.of(perf.context().session)) do
    local row = uses[binary.path] --[[@as table?]]
    if row then
      row.names, row.lines, row.source = binary.names or "none", binary.lines, binaries.source(binary)
      row.build_id, row.advice = binary.build_id, binaries.advice(binary) or row.advice
      for _, attempt in ipairs((options.all or row.unnamed > 0) and binary.attempts or {}) do
        tried[#tried + 1] = { binary = binary.path, path = attempt.path, result = attempt.refusal or "used" }
      end
    end
  end
  for _, row in pairs(uses) do
    rows[#rows + 1], advice[#advice + 1] = row, row.advice and row
    if row.unnamed > 0 then lacking = lacking + 1 end
  end

  report:table {
    key = "binaries",
    rows = rows,
    sort = { "samples", "stacks" },
    columns = {
      { "samples", merge = "sum" },
      { "samples_pct", title = "share", merge = { share = "samples" } },
      { "stacks", merge = "sum", hidden = true },
      { "stacks_pct", title = "in stacks", merge = { share = "stacks", of = "samples" } },
      { "unnamed", merge = "sum", hidden = true },
      { "unnamed_pct", merge = { ratio = { "unnamed", "stacks" }, scale = 100 } },
      { "binary", merge = "key" },
      { "names" },
      { "lines" },
      { "source", title = "from" },
      { "build_id", hidden = true },
    },
  }
  report:table {
    key = "advice",
    title = "What would help",
    rows = advice,
    sort = "stacks",
    columns = { { "binary", merge = "key" }, { "stacks", merge = "sum", hidden = true }, { "advice" } },
  }
  report:table {
    key = "tried",
    title = "Paths tried",
    rows = tried,
    columns = { { "binary" }, { "result" }, { "path" } },
  }
  report:headline { key = "lacking_names", title = "Binaries that lack names", value = lacking, better = "lower" }
  if bundled then report:note(("%s holds %d files for --symfs."):format(options.bundle, bundled)) end
end)
