-- The files of a batch: a folder for each recording, whose index.json says what is in it, and an index of all.
local json = require "perf.json"

local site = {}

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

---@param input perf.BatchInput
---@param problem? string
---@return perf.BatchResult
function site.new_result(input, problem)
  return {
    path = input.path,
    folder = input.folder,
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
  local file <close> = io.open(folder .. "/index.json", "rb")
  local result = file and json.decode(file:read "a" or "")
  return type(result) == "table" and type(result.analyses) == "table" and result or nil
end

---@param result perf.BatchResult
---@return string[]
function site.files_of(result)
  local files = { "index.html", table.unpack(result.earlier_files or {}) }
  for _, analysis in ipairs(result.analyses) do table.move(analysis.files, 1, #analysis.files, #files + 1, files) end
  return files
end

---Writes a recording's page, then removes what an earlier run wrote and this one did not, unless this one failed.
---@param folder string
---@param result perf.BatchResult
---@param analyses table[]
function site.write_recording(folder, result, analyses)
  local earlier, is_current = site.earlier_result(folder), {}
  site.write(folder, "index.html", function(out)
    require("perf.cli.batch.page").write(out, folder, result, analyses)
  end)
  for _, name in ipairs(site.files_of(result)) do is_current[name] = true end
  for _, name in ipairs(earlier and site.files_of(earlier) or {}) do
    if not is_current[name] and result.errors[1] then
      result.earlier_files = result.earlier_files or {}
      table.insert(result.earlier_files, name)
    elseif not is_current[name] and not name:find "/" then
      os.remove(folder .. "/" .. name)
    end
  end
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

---@param folder string
---@param results perf.BatchResult[]
function site.write_index(folder, results)
  write_json(folder, { format_version = 1, recordings = results })
  site.write(folder, "index.html", function(out) require("perf.cli.batch.comparison").write(out, results) end)
end

return site
