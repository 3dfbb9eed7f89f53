-- From probes by name to events. Each event gets its number and format later, when its probes are created.
local TYPE = require("perf.format.abi").TYPE
local binaries = require "perf.record.probes.binaries"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local fields = require "perf.record.probes.fields"
local spec = require "perf.record.probes.spec"

local named = {}

---One place in one file.
---@class perf.record.Site
---@field name string of the function, or PROVIDER:NAME
---@field path string
---@field offset integer
---@field returns? boolean
---@field semaphore? integer
---@field fields perf.record.Field[]
---@field refusal? string why it cannot be probed
---@field caveat? string what the user should know

-- Closing each event takes the kernel some tens of milliseconds.
local MAX_EVENTS = 1000
local MOST_NAMES_SHOWN = 3

---@param wanted perf.record.ProbeSpec
local function finder_for(wanted)
  return require(wanted.kind == "usdt" and "perf.record.probes.usdt" or "perf.record.probes.functions")
end

---One that only lacks its namespace or its template's arguments is nearer than any misspelling.
---@param name string
---@param names string[]
---@return string
local function hint(name, names)
  local nearest
  for _, each in ipairs(names) do
    local bare = each:gsub("%b<>", "")
    if bare == name or bare:sub(-#name - 1):gsub("^[:.]", "") == name then nearest = nearest or each end
  end
  nearest = nearest or core.spelling.nearest(name, names)
  return nearest and (" (did you mean '%s'?)"):format(nearest) or ""
end

---@param wanted perf.record.ProbeSpec
---@param file? perf.record.Binary the likeliest
---@return string
local function why_missing(wanted, file)
  if not file and wanted.binary:find "[*?]" then return "say which binary and function to probe, as in ./app:parse" end
  if not file and wanted.binary:find "/" then return "there is no file " .. wanted.binary end
  if not file then
    return ("there is no library or program called %s%s"):format(wanted.binary,
      wanted.binary:find "^lib" and hint(wanted.binary, binaries.library_names()) or "")
  end
  local elf <close> = core.elf.open(file.path, file.name, file.root)
  if not elf then return file.name .. " is not an ELF file that we may read" end
  local missing = ("%s has no %s %s%s"):format(file.name, wanted.kind == "usdt" and "USDT probe" or "function",
    wanted.name, hint(wanted.name, finder_for(wanted).names(elf)))
  if wanted.kind == "usdt" then return missing end
  return missing .. (elf:describe().has_symbols and "; one that was inlined everywhere cannot be probed"
    or "; it is stripped, and no debug file was found")
end

---@param wanted perf.record.ProbeSpec
---@param target perf.record.ProbeTarget
---@return perf.record.Site[] sites those that are refused too
---@return string? reason if there are none
function named.sites(wanted, target)
  local sites, files = {}, binaries.find(wanted.binary, target)
  for _, file in ipairs(files) do
    local elf <close> = core.elf.open(file.path, file.name, file.root)
    for _, site in ipairs(elf and finder_for(wanted).sites(elf, wanted, file, target) or {}) do
      site.path, sites[#sites + 1] = file.path, site
    end
  end
  return sites, not sites[1] and why_missing(wanted, files[1]) or nil
end

---The probes of one recording.
---@class perf.record.NamedProbes
---@field package plan perf.record.Plan
---@field package events table<string, perf.record.Event> by name
local Named = {}
Named.__index = Named

---A place that is asked for twice is probed once, with the fields of both.
---@param sites perf.record.Site[]
---@param new perf.record.Site
local function add_site(sites, new)
  for _, site in ipairs(sites) do
    if site.path == new.path and site.offset == new.offset then
      for _, field in ipairs(new.fields) do fields.add(site.fields, field) end
      return
    end
  end
  sites[#sites + 1] = new
end

---One line for each thing that there is to say, however many functions a glob has matched.
---@param sites perf.record.Site[]
---@return string[]
local function remarks_on(sites)
  local remarks, names = {}, {}
  for _, site in ipairs(sites) do
    local remark = site.refusal or site.caveat
    if remark and not names[remark] then remarks[#remarks + 1], names[remark] = remark, {} end
    if remark and names[remark][#names[remark]] ~= site.name then table.insert(names[remark], site.name) end
  end
  for i, remark in ipairs(remarks) do
    local shown = math.min(#names[remark], MOST_NAMES_SHOWN)
    local more = #names[remark] > shown and (" and %d more"):format(#names[remark] - shown) or ""
    remarks[i] = ("%s%s: %s"):format(table.concat(names[remark], ", ", 1, shown), more, remark)
  end
  return remarks
end

---The events that a spec stands for. If there are none, the reason.
---@param text string
---@return perf.record.Event[]
---@return string? reason
function Named:find(text)
  local wanted, found, is_found = spec.parse(text), {}, {}
  local sites, reason = named.sites(wanted, self.plan)
  for _, site in ipairs(sites) do
    local name = spec.prefix(wanted) .. site.name
    if not site.refusal then
      self.events[name] = self.events[name] or {
        name = name, spec = name, type = TYPE.TRACEPOINT, config = 0, group = wanted.kind, modifiers = "", format = "",
        probe = {},
      }
      add_site(self.events[name].probe, site)
      if not is_found[name] then found[#found + 1], is_found[name] = self.events[name], true end
    end
  end
  if not found[1] then return {}, reason or remarks_on(sites)[1] end
  if #found > MAX_EVENTS then
    failure.raise(("cannot record %s: it matches %d functions, and the limit is %d"):format(text, #found, MAX_EVENTS))
  end
  for _, remark in ipairs(remarks_on(sites)) do self.plan:warn(spec.prefix(wanted) .. remark) end
  return found
end

---@param plan perf.record.Plan with its target settled
---@return perf.record.NamedProbes
function named.new(plan)
  return setmetatable({ plan = plan, events = {} }, Named)
end

return named
