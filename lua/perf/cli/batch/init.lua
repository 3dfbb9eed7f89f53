-- Reports on many recordings at once: decides what is out of date, and shares that among threads.
local core = require "perf.core"
local dependencies = require "perf.cli.batch.dependencies"
local failure = require "perf.runtime.failure"
local json = require "perf.json"
local options = require "perf.cli.options"
local run = require "perf.runtime.run"
local script = require "perf.runtime.script"
local site = require "perf.cli.batch.site"

---@class perf.Batch
---@field inputs perf.BatchInput[]
---@field folder string
---@field scripts string[] None means the shipped ones that apply
---@field args string[]
---@field session table<string, any>
---@field fail_if string[]
---@field jobs integer
---@field rebuild? boolean
---@field progress? fun(share: number)

local batch = {}

-- The page needs HTML; a script whose point is another format keeps it.
local function describe_script(path, declaration)
  local format = declaration.default_format or "text"
  return {
    name = script.name(path),
    path = path,
    source = script.source(path),
    format = format == "text" and "html" or format,
  }
end

local function choose_scripts(names)
  local scripts, is_taken = {}, { index = true }
  for i, name in ipairs(names) do
    local path = script.find(name)
    local declared, declaration = pcall(run.declaration, path) -- if not, each run will say why
    scripts[i] = describe_script(path, declared and declaration or {})
    if is_taken[scripts[i].name] then failure.usage(("%s: another result has this name"):format(name)) end
    is_taken[scripts[i].name] = true
  end
  for _, shipped in ipairs(names[1] and {} or script.shipped()) do
    local declaration = run.declaration(shipped.path)
    if declaration.applies ~= false then table.insert(scripts, describe_script(shipped.path, declaration)) end
  end
  return scripts
end

-- As Lua source, in a fixed order. JSON would not keep the bytes of a path.
local function serialize(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local members = {}
  for key, member in pairs(value) do members[#members + 1] = ("[%q]=%s"):format(key, serialize(member)) end
  table.sort(members)
  return "{" .. table.concat(members, ",") .. "}"
end

---@param result? perf.BatchResult
---@param request table
---@param are_unchanged fun(files: perf.Dependencies): boolean
local function is_up_to_date(result, request, are_unchanged)
  if not (result and result.stamp == request.stamp and request.input.modified) then return false end
  if result.folder ~= request.input.folder then return false end -- it goes into links and paths
  if not (result.dependencies and are_unchanged(result.dependencies)) then return false end
  for _, name in ipairs(site.files_of(result)) do
    if not core.system.stat(request.folder .. "/" .. name) then return false end
  end
  return true
end

-- The largest go first, so that no thread is left with one of them at the end.
local function work(settings, common, requests, results)
  table.sort(requests, function(a, b) return a.input.size > b.input.size end)
  local texts, bytes = {}, 0
  for i, request in ipairs(requests) do texts[i], bytes = serialize(request), bytes + request.input.size end
  local workers <close> = core.workers.new("perf.cli.batch.job", common, texts, settings.jobs)
  repeat
    local ended, done = workers:wait()
    if settings.progress and not ended then settings.progress(done / math.max(bytes, 1)) end
  until ended
  for i, request in ipairs(requests) do
    local succeeded, reply = workers:result(i)
    local result = succeeded and json.decode(assert(reply)) or site.new_result(request.input, reply or "interrupted")
    result.unwritten = not succeeded or nil
    results[request.position] = result
  end
end

---@param folder string
---@param results perf.BatchResult[]
---@param requests table[] Those that were not up to date
local function finish_site(folder, results, requests)
  local workloads, is_redone = require("perf.cli.batch.workloads").of(results), {}
  for _, request in ipairs(requests) do is_redone[results[request.position]] = true end
  for _, result in ipairs(results) do -- the index of all does not repeat what is bulky
    result.dependencies = nil
    for _, analysis in ipairs(result.analyses) do
      for _, figure in ipairs(analysis.figures) do figure.parts = nil end
    end
  end
  site.write_index(folder, results, workloads, is_redone)
  site.remove_orphans(folder, results)
end

---The files that the options name, the script's among them.
---@param settings perf.Batch
---@return string[]
local function files_read(settings)
  local files = options.files_read({ settings.session.formats }, settings.session)
  for _, word in ipairs(settings.args) do
    local path = word:match "^%-%-[^=]+=(.+)" or word
    if (core.system.stat(path) or {}).type == "file" then table.insert(files, path) end
  end
  table.sort(files)
  return files
end

---@param settings perf.Batch
---@return perf.BatchResult[] results In the order of the inputs
---@return integer skipped How many were up to date
function batch.run(settings)
  local common = {
    version = core.version,
    scripts = choose_scripts(settings.scripts),
    named = settings.scripts[1] ~= nil,
    args = settings.args,
    session = settings.session,
    fail_if = settings.fail_if,
    files_read = files_read(settings),
  }
  local text, requests, results = serialize(common), {}, {}
  local digest = core.strings.sha256(text)
  local are_unchanged = dependencies.checker()
  site.create(settings.folder)
  for position, input in ipairs(settings.inputs) do
    local request = {
      position = position,
      input = input,
      folder = settings.folder .. "/" .. input.folder,
      stamp = core.strings.sha256(digest .. serialize(input)),
      progress = settings.progress ~= nil,
    }
    local earlier = not settings.rebuild and site.earlier_result(request.folder) or nil
    if is_up_to_date(earlier, request, are_unchanged) then
      results[position] = earlier
    else
      table.insert(requests, request)
    end
  end
  work(settings, text, requests, results)
  finish_site(settings.folder, results, requests)
  return results, #results - #requests
end

return batch
