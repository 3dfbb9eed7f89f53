-- `-l PATTERN`: what can be recorded under a name or a glob, with the fields.
local escape = require "perf.escape"
local failure = require "perf.runtime.failure"
local fields = require "perf.record.probes.fields"
local lists = require "perf.runtime.lists"
local spec = require "perf.record.probes.spec"

---@alias perf.Listed { name: string, details: string }

---@param pattern string
---@param pid? integer
---@return perf.Listed[]
---@return string? reason
local function probes(pattern, pid)
  local wanted, listed = spec.parse(pattern), {}
  local sites, reason = require("perf.record.probes.named").sites(wanted, { pids = pid and { pid } })
  for i, site in ipairs(sites) do
    local details = site.refusal and "refused: " .. site.refusal or fields.describe(site.fields)
    listed[i] = { name = spec.prefix(wanted) .. site.name, details = details }
  end
  return listed, reason
end

---@param pattern string
---@return perf.Listed[]
---@return string? reason
local function kernel_events(pattern)
  local listed, find = {}, require("perf.record.events").find
  local events, reason = find(pattern)
  if not events[1] and not pattern:find ":" then events = find("*:" .. pattern) end
  for i, event in ipairs(events) do
    local declarations = {}
    for declaration in (event.format or ""):gmatch "\tfield:%s*(.-);" do
      if not declaration:find " common_" then declarations[#declarations + 1] = declaration:gsub("^__%l+_loc ", "") end
    end
    listed[i] = { name = event.name, details = table.concat(declarations, ", ") }
  end
  return listed, reason
end

---@param pattern string
---@param pid? integer the process whose libraries are meant
return function(pattern, pid)
  local listed, reason = (spec.is_probe(pattern) and probes or kernel_events)(pattern, pid)
  if not listed[1] then failure.raise(("%s: %s"):format(pattern, reason)) end
  local entries = {}
  for _, each in ipairs(listed) do
    local entry = escape.terminal(each.name) .. "\n" .. (each.details ~= "" and "    " .. each.details .. "\n" or "")
    entries[#entries + 1] = entry
  end
  table.sort(entries)
  io.write(table.concat(lists.unique(entries)))
end
