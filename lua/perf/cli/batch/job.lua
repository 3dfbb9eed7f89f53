-- A worker's job: one pass of the scripts over one recording, and the files of its folder.
require "perf.runtime.precompiled"
local comparison = require "perf.cli.batch.comparison"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local html = require "perf.report.render.html"
local json = require "perf.json"
local output = require "perf.runtime.output"
local run = require "perf.runtime.run"
local site = require "perf.cli.batch.site"

---@class perf.BatchRequest
---@field input perf.BatchInput
---@field folder string
---@field stamp string
---@field scripts { name: string, path: string, source: string, format: string }[]
---@field named boolean Whether the scripts were asked for, and so run on anything
---@field args string[]
---@field session table<string, any>
---@field fail_if string[]
---@field progress boolean

---@class perf.BatchResult What index.json says of a recording
---@field path string
---@field folder string
---@field stamp? string The digest of all that went into a result without errors
---@field facts table<string, any>
---@field analyses { script: string, totals: table?, files: string[] }[]
---@field earlier_files? string[] Those of an earlier run, which errors kept this one from replacing
---@field warnings string[]
---@field errors string[]

local function deserialize(text)
  return load("return " .. text, "=request", "t", {})()
end

local function applies(script, session)
  local context = run.load(script.path, { source = script.source, declare_only = true, isolate = true })
  return context:applies(session) or context.error ~= nil
end

-- What a script prints, or writes in a format of its own, goes to a file beside the page.
local function start(script, request)
  local name = ("%s.output.%s"):format(script.name, script.format == "html" and "txt" or script.format)
  local own = output.open(request.folder .. "/" .. name)
  local context = run.load(script.path, {
    source = script.source,
    args = request.args,
    format = script.format,
    output = own.file,
    output_path = own.path,
    input = request.input.path,
    session = request.session,
    isolate = true,
  })
  return { script = script.name, context = context, output = own, output_name = name, files = {} }
end

local function facts_of(session)
  local header, counts, events = session.header, session:counts(), {}
  for i, event_type in ipairs(session.events) do events[i] = event_type.name end
  return {
    host = header.hostname,
    arch = header.arch,
    kernel = header.os_release,
    command = header.command_line and table.concat(header.command_line, " "),
    events = table.concat(events, ", "),
    duration_ms = counts.first_time and (counts.last_time - counts.first_time) / 1e6,
    samples = counts.samples,
    lost = counts.lost,
  }
end

-- The observer never stops early, so the counts are whole, and any error of its own is the recording's.
local function pass(request, analyses, result, set_progress)
  local session <close> = require("perf.runtime.session").open(request.input.path, request.session)
  local observer = run.load("batch", { source = "", isolate = true })
  local contexts = { observer }
  for _, script in ipairs(request.scripts) do
    if request.named or applies(script, session) then
      table.insert(analyses, start(script, request))
      table.insert(contexts, analyses[#analyses].context)
    end
  end
  if request.progress then observer:every(0.25, function() set_progress(session:counts().bytes_read or 0) end) end
  run.drive(session, contexts)
  if observer.error then error(observer.error) end
  result.facts, result.warnings = facts_of(session), session:warnings()
end

local function keep_output(analysis, report)
  local own = analysis.output
  if analysis.context.format ~= "html" and not report:is_empty() then
    report:render(analysis.context.format, own.file)
  end
  if io.type(own.file) == "file" then own.file:flush() end
  if core.system.stat(own.path).size > 0 then
    own:commit()
    table.insert(analysis.files, analysis.output_name)
  end
end

local function write_analysis(analysis, report, request, shown_warnings)
  keep_output(analysis, report)
  if not report:is_empty() then
    site.write(request.folder, analysis.script .. ".json", function(out) report:render("json", out) end)
    table.insert(analysis.files, 1, analysis.script .. ".json")
  end
  -- The markup is set aside, so that a figure which fails half way cannot spoil the page.
  local markup <close> = failure.check(io.tmpfile())
  html.body(report, markup, "h3", shown_warnings)
  failure.check(core.system.flush(markup))
  markup:seek "set"
  analysis.markup, analysis.totals = markup:read "a", comparison.totals(report)
  for _, expression in ipairs(request.fail_if) do
    if require "perf.report.gate"(expression, report) then failure.raise("failed: " .. expression) end
  end
end

local function finish(analyses, request, result)
  local shown_warnings = {}
  for _, warning in ipairs(result.warnings) do shown_warnings[warning] = true end
  for i, analysis in ipairs(analyses) do
    local context = analysis.context
    local report = context:report()
    context:call(write_analysis, analysis, report, request, shown_warnings)
    if context.error then table.insert(result.errors, ("%s: %s"):format(analysis.script, context.error.message)) end
    result.analyses[i] = { script = analysis.script, totals = analysis.totals, files = analysis.files }
  end
end

local function analyse(request, set_progress)
  local result = site.new_result(request.input)
  local analyses <close> = setmetatable({}, {
    __close = function(all)
      for _, analysis in ipairs(all) do analysis.output:close() end
    end,
  })
  failure.check(core.system.mkdir(request.folder))
  local was_read, problem = pcall(pass, request, analyses, result, set_progress)
  if core.system.interrupted() then failure.raise "interrupted" end
  site.retire(request.folder)
  if was_read then
    finish(analyses, request, result)
  else
    result.errors[1] = tostring(problem):gsub("^" .. request.input.path:gsub("%p", "%%%0") .. ": ", "")
  end
  result.stamp = not result.errors[1] and request.stamp or nil
  site.write_recording(request.folder, result, was_read and analyses or {})
  return json.encode(result)
end

local function refuse_exit()
  error("os.exit would end the whole batch; use perf.stop or perf.fail", 2)
end

---@param common string The part of a perf.BatchRequest that all jobs share, as Lua source
---@param own string The rest
---@param set_progress fun(bytes: integer)
---@return string result A perf.BatchResult as JSON
return function(common, own, set_progress)
  local request = setmetatable(deserialize(own), { __index = deserialize(common) })
  request.session.single_thread = true
  rawset(os, "exit", refuse_exit) -- this state is the job's own
  local succeeded, reply = pcall(analyse, request, set_progress)
  set_progress(request.input.size)
  return succeeded and reply or error(tostring(reply), 0)
end
