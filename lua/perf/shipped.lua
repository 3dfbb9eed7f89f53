-- The scripts that come with perfscript.
local run = require "perf.runtime.run"
local script = require "perf.runtime.script"

local shipped = {}

---@param name string
---@return boolean
function shipped.has(name)
  for _, each in ipairs(script.shipped()) do
    if each.name == name then return true end
  end
  return false
end

---The scripts by name; given a session, those that `perfscript report` would run on it.
---@param session? perf.Session
---@return { script: string, summary: string? }[]
function shipped.list(session)
  local list = {}
  for _, each in ipairs(script.shipped()) do
    local context = run.start(each.path)
    context:finish()
    if not session or context:applies(session) then
      list[#list + 1] = { script = each.name, summary = context.declaration.summary }
    end
  end
  return list
end

return shipped
