-- The shipped scripts, as the command line speaks of them.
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

function shipped.list()
  for _, each in ipairs(script.shipped()) do
    io.write(("%-24s %s\n"):format(each.name, require("perf.runtime.run").declaration(each.path).summary or ""))
  end
end

return shipped
