-- A worker's job: one pass of the scripts over one recording, and the files of its folder.
local core = require "perf.core"
local dependencies = require "perf.cli.batch.dependencies"
local failure = require "perf.runtime.failure"
local figures = require "perf.cli.batch.figures"
local json = require "perf.json"
local output = require "perf.runtime.output"
local page = require "perf.cli.batch.page"
local run = require "perf.runtime.run"
local site = require "perf.cli.batch.site"
local sources = require "perf.report.sources"

---@class perf.BatchRequest
---@field input perf.BatchInput
---@field folder string
---@field stamp string
---@field scripts { name: string, path: string, source: string, format: string }[]
---@field named boolean Whether the scripts were asked for, and so run on anything
---@field args string[]
---@field session table<string, any>
---@field fail_if string[]
---@field files_read string[] Those that the options name
---@field progress boolean

---@class perf.BatchAnalysis
---@field script string
---@field files string[]
---@field figures perf.KeptFigure[]
---@field warnings string[] Beside those about the recording

---@class perf.BatchResult What index.json says of a recording
---@field path string
---@field real_path string
---@field folder string
---@field modified? integer
---@field stamp? string The digest of the recording's state, the scripts and the options, if there were no errors
---@field dependencies? perf.Dependencies
---@field facts perf.Source Empty if it could not be read
---@field is_cut? boolean Its end is missing
---@field analyses perf.BatchAnalysis[]
---@field earlier_files? string[] Those of an earlier run, which errors kept this one from replacing
---@field warnings string[]
---@field errors string[]
---@field status? integer The exit status that its errors call for, if not 1
---@field unwritten? boolean It has no page

local USAGE_STATUS = 2

-- The reader's warnings that events are missing from the end.
local CUT = { "bytes of events missing", "was not finished", "is cut$", "that they held are missing" }

local function deserialize(text)
  return load("return " .. text, "=request", "t", {})()
end

local function applies(script, session)
  local context = run.start(script.path, { source = script.source, isolate = true })
  context:finish()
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
    output_path = own.temporary_path,
    input = request.input.path,
    session = request.session,
    isolate = true,
  })
  return { script = script.name, context = context, output = own, output_name = name, files = {} }
end

---@param warnings string[]
---@return true?
local function is_cut(warnings)
  for _, warning in ipairs(warnings) do
    for _, pattern in ipairs(CUT) do
      if warning:find(pattern) then return true end
    end
  end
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
  result.facts, result.warnings = sources.of(session, request.session), session:warnings()
  result.is_cut = is_cut(result.warnings)
  return session
end

local function keep_output(analysis, report)
  local own = analysis.output
  if analysis.context.format ~= "html" and not report:is_empty() then
    report:render(analysis.context.format, own.file)
  end
  local size = io.type(own.file) == "file" and own.file:seek "end" or core.system.stat(own.temporary_path()).size
  if size > 0 then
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
  analysis.write_part, analysis.figures = page.part(report, shown_warnings), figures.of(report)
  for _, expression in ipairs(request.fail_if) do
    local complaint = require "perf.report.gate"(expression, report)
    if complaint then failure.raise(complaint) end
  end
end

local function finish(analyses, request, result)
  local shown_warnings = {}
  for _, warning in ipairs(result.warnings) do shown_warnings[warning] = true end
  for i, analysis in ipairs(analyses) do
    local context, warnings = analysis.context, {}
    local report = context:report()
    context:call(write_analysis, analysis, report, request, shown_warnings)
    if context.error then
      table.insert(result.errors, ("%s: %s"):format(analysis.script, context.error.message))
      result.status = context.error.status == USAGE_STATUS and USAGE_STATUS or result.status
    end
    for _, warning in ipairs(report.warnings) do
      if not shown_warnings[warning] then table.insert(warnings, warning) end
    end
    result.analyses[i] =
      { script = analysis.script, figures = analysis.figures or {}, files = analysis.files, warnings = warnings }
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
  result.dependencies = json.object {}
  for _, path in ipairs(request.files_read) do dependencies.add(result.dependencies, path) end
  dependencies.watch_modules(result.dependencies)
  local was_read, session_or_problem = pcall(pass, request, analyses, result, set_progress)
  if core.system.interrupted() then failure.raise "interrupted" end
  site.retire(request.folder)
  if was_read then
    finish(analyses, request, result)
    dependencies.add_symbols(result.dependencies, session_or_problem) -- a report may be the first to ask for a name
  else
    result.errors[1] = tostring(session_or_problem):gsub("^" .. request.input.path:gsub("%p", "%%%0") .. ": ", "")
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
