-- A recorded command gets the descriptors that we were started with, and no others. Lua's own files, such as a log
-- that a script has opened, would stay open in it otherwise.
local core = require "perf.core"
local system = require "perf.record.system"

local inheritance = {}

---@type table<integer, true>?
local inherited

---@return table<integer, true>
local function open_descriptors()
  local open = {}
  for _, descriptor in ipairs(system.ids "/proc/self/fd") do
    open[descriptor] = core.system.readlink("/proc/self/fd/" .. descriptor) and true -- the listing's own has gone
  end
  return open
end

---Call this before anything is opened.
function inheritance.note()
  inherited = open_descriptors()
end

function inheritance.withhold_the_rest()
  for descriptor in pairs(open_descriptors()) do
    if inherited and not inherited[descriptor] then core.record.close_on_exec(descriptor) end
  end
end

return inheritance
