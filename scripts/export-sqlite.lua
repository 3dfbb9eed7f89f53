local perf = require "perf"

perf.script {
  summary = "Export samples, call paths and tracepoint fields to an SQLite database",
  description = "Name the database with -o.",
  formats = { "sqlite" },
  default_format = "sqlite",
  applies = false,
}

local context = perf.context()
if not context.output_path then perf.fail "name the database with -o FILE" end

local database = require "perf.export.sample_database"(context.output_path)

perf.on("sample", database.add)
perf.on("end", database.finish)
