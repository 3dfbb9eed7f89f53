-- How a probe is written: `uprobe:BINARY:FUNCTION(name:type, ...)/TERMS/`, the same with `uretprobe` and
-- `ustore`, and `usdt:BINARY:PROVIDER:NAME`. A recorded probe has the same name, with its glob resolved and nothing
-- after it.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

local spec = {}

---@class perf.record.ProbeSpec
---@field kind "uprobe"|"uretprobe"|"ustore"|"usdt"
---@field binary string
---@field name string a function, or PROVIDER:NAME; it may be a glob
---@field list? { name: string, type: string? }[] what the arguments are to be called
---@field nothrow boolean it has that term

local FORMS = {
  uprobe = "uprobe:BINARY:FUNCTION", uretprobe = "uretprobe:BINARY:FUNCTION", ustore = "ustore:BINARY:FUNCTION",
  usdt = "usdt:BINARY:PROVIDER:NAME",
}

---@param text string
---@return boolean
function spec.is_probe(text)
  return FORMS[text:match "^(%l+):"] ~= nil
end

---Takes off the terms that any event may have, which leaves only `nothrow`.
---@param text string
---@return string probe
---@return string? terms
function spec.split_terms(text)
  local bare, terms = text:match "^(.+)/([^/]+)/$"
  local others, own = {}, ""
  for term in (terms or ""):gmatch "[^,]+" do
    if term == "nothrow" then own = "/nothrow/" else others[#others + 1] = term end
  end
  return (bare or text) .. own, others[1] and table.concat(others, ",")
end

---Parentheses that hold no `name:type` are part of a name, as in `f(int)` and `main.(*T)`.
---@param text string
---@return string
---@return { name: string, type: string? }[]?
local function split_list(text)
  local before, inside = text:match "^(.+)%(([^()]*)%)$"
  local list, has_type = {}, false
  for item in ((inside or "") .. ","):gmatch "%s*(.-)%s*," do
    local name, type = item:match "^([%a_][%w_]*)%s*:%s*([^:]+)$"
    name = name or item:match "^[%a_][%w_]*$"
    if not name then return text, nil end
    list[#list + 1], has_type = { name = name, type = type }, has_type or type ~= nil
  end
  if has_type then return before, list end
  return text, nil
end

---@param text string
---@return perf.record.ProbeSpec?
local function split(text)
  local without_terms, nothrows = spec.split_terms(text):gsub("/nothrow/$", "")
  local bare, list = split_list(without_terms)
  local kind, binary, name = bare:match "^(%l+):([^:]+):(.+)$"
  if kind == "usdt" and not name:find ":" then name = "*:" .. name end
  return FORMS[kind] and { kind = kind, binary = binary, name = name, list = list, nothrow = nothrows > 0 }
end

---@param text string of which `is_probe` holds
---@return perf.record.ProbeSpec
function spec.parse(text)
  return failure.check(split(text), ("%s: write it as %s"):format(text, FORMS[text:match "^%l+"]))
end

---What the names of its events begin with.
---@param wanted perf.record.ProbeSpec
---@return string
function spec.prefix(wanted)
  return ("%s:%s:"):format(wanted.kind, wanted.binary)
end

---Whether a recorded event is among those that a probe's spec stands for.
---@param text string
---@param event_name string
---@return boolean
function spec.matches(text, event_name)
  local wanted, kind, binary, name = split(text), event_name:match "^(%l+):([^:]+):(.+)$"
  local glob_matches = core.system.glob_matches
  return wanted ~= nil and wanted.kind == kind
    and (wanted.binary == binary or glob_matches(wanted.binary, binary))
    and (wanted.name == name or glob_matches(wanted.name, name))
end

return spec
