-- Reads files that need not be there.
local core = require "perf.core"

local files = {}

---@param path string
---@return string? content
---@return string? problem
function files.read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  return file:read "a"
end

---Up to so many bytes of a plain file, or else "". Nothing else is opened: a FIFO would keep us waiting.
---@param path string
---@param amount integer|"a" "a" is all
---@return string
function files.peek(path, amount)
  local file <close> = (core.system.stat(path) or {}).type == "file" and io.open(path, "rb") or nil
  return file and file:read(amount) or ""
end

return files
