-- The files of a batch: a folder for each recording, whose index.json says what is in it, and an index of all.
-- Nothing is replaced or removed unless an index.json says that a batch wrote it.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local files = require "perf.runtime.files"
local json = require "perf.json"
local lists = require "perf.runtime.lists"

local site = {}

local ENOENT = 2
local PAGE_START = 1 << 10

---@param folder string
---@param name string
---@param write fun(out: file*)
function site.write(folder, name, write)
  local output <close> = require("perf.runtime.output").open(folder .. "/" .. name)
  write(output.file)
  output:commit()
end

local function write_json(folder, value)
  site.write(folder, "index.json", function(out) out:write(json.encode(value), "\n") end)
end

---@param folder string
---@param list string The member that every such index has
---@return table?
local function read_index(folder, list)
  local index = json.decode(files.peek(folder .. "/index.json", "a"))
  return type(index) == "table" and type(index[list]) == "table" and index or nil
end

---@param folder string
---@param names string[]
local function remove_files(folder, names)
  for _, name in ipairs(names) do
    if not name:find "/" then core.system.remove(folder .. "/" .. name) end
  end
end

---Makes the site's folder, unless that has someone else's index.
---@param folder string
function site.create(folder)
  local is_ours = read_index(folder, "recordings") ~= nil
  local function check(name, holds)
    local path = folder:gsub("/*$", "/", 1) .. name
    if core.system.stat(path) and not holds then
      failure.usage(path .. " was not written by `perfscript report`, and would be overwritten")
    end
  end
  local page_start = files.peek(folder .. "/index.html", PAGE_START)
  check("index.html", is_ours and require("perf.cli.batch.index_page").is_one(page_start))
  check("index.json", is_ours)
  failure.check(core.system.mkdir(folder))
end

---@param input perf.BatchInput
---@param problem? string
---@return perf.BatchResult
function site.new_result(input, problem)
  return {
    path = input.path,
    real_path = input.real_path,
    folder = input.folder,
    modified = input.modified,
    facts = json.object {},
    analyses = {},
    warnings = {},
    errors = { problem },
  }
end

---What an earlier run left in a recording's folder.
---@param folder string
---@return perf.BatchResult?
function site.earlier_result(folder)
  return read_index(folder, "analyses")
end

---@param result perf.BatchResult
---@return string[]
function site.files_of(result)
  local names = { "index.html", table.unpack(result.earlier_files or {}) }
  for _, analysis in ipairs(result.analyses) do lists.append(names, analysis.files) end
  return names
end

---@param earlier string[]
---@param current string[]
---@return string[]
local function left_over(earlier, current)
  local is_current, names = {}, {}
  for _, name in ipairs(current) do is_current[name] = true end
  for _, name in ipairs(earlier) do names[#names + 1] = not is_current[name] and name or nil end
  return names
end

---Writes a recording's page, then removes what an earlier run wrote and this one did not, unless this one failed.
---@param folder string
---@param result perf.BatchResult
---@param analyses table[]
function site.write_recording(folder, result, analyses)
  local earlier = site.earlier_result(folder)
  site.write(folder, "index.html", function(out)
    require("perf.cli.batch.page").write(out, folder, result, analyses)
  end)
  local old = left_over(earlier and site.files_of(earlier) or {}, site.files_of(result))
  if result.errors[1] then result.earlier_files = old[1] and old or nil else remove_files(folder, old) end
  write_json(folder, result)
end

---Marks a folder as out of date before its files change, in case this run never completes them.
---@param folder string
function site.retire(folder)
  local earlier = site.earlier_result(folder)
  if not (earlier and earlier.stamp) then return end
  earlier.stamp = nil
  write_json(folder, earlier)
end

---Removes the pages of recordings that no longer exist. Those of one that this run was just not given stay.
---@param folder string
---@param results perf.BatchResult[]
function site.remove_orphans(folder, results)
  local current = {}
  for i, result in ipairs(results) do current[i] = result.folder end
  for _, name in ipairs(left_over(core.system.list(folder) or {}, current)) do
    local path = folder .. "/" .. name
    local earlier = name:find "%-%x+$" and site.earlier_result(path) or {}
    local recording = tostring(earlier.real_path)
    local is_its_folder = require("perf.cli.batch.inputs").folder_for(recording) == name
    if is_its_folder and select(3, core.system.stat(recording)) == ENOENT then
      remove_files(path, site.files_of(earlier))
      remove_files(path, { "index.json" })
      core.system.remove(path) -- which fails if someone has put a file of their own there
    end
  end
end

---A page is kept from an earlier run if both of its recordings' results were.
---@param folder string
---@param workloads perf.Workload[]
---@param is_redone table<perf.BatchResult, true>
---@return string[] names
local function write_change_pages(folder, workloads, is_redone)
  local change_page, names = require "perf.cli.batch.change_page", {}
  for _, workload in ipairs(workloads) do
    for _, finding in ipairs(workload.findings) do
      change_page.name(finding)
      local is_stale = is_redone[finding.last_before.result] or is_redone[finding.first_after.result]
      if finding.page and (is_stale or not core.system.stat(folder .. "/" .. finding.page)) then
        site.write(folder, finding.page, function(out) change_page.write(out, folder, finding) end)
      end
      names[#names + 1] = finding.page
    end
  end
  return names
end

---@param folder string
---@param results perf.BatchResult[]
---@param workloads perf.Workload[]
---@param is_redone table<perf.BatchResult, true>
function site.write_index(folder, results, workloads, is_redone)
  local earlier = read_index(folder, "files")
  local pages = write_change_pages(folder, workloads, is_redone)
  local findings = require("perf.cli.batch.findings").as_data(workloads)
  write_json(folder, { format_version = 1, recordings = results, findings = findings, files = pages })
  site.write(folder, "index.html", function(out)
    require("perf.cli.batch.index_page").write(out, results, workloads)
  end)
  remove_files(folder, left_over(earlier and earlier.files or {}, pages))
end

return site
