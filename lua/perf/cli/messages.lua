-- What goes to the standard error. It may quote a recording, so it is escaped.
local core = require "perf.core"

local messages = {}

---@param text string
function messages.say(text)
  local escape = require "perf.escape"
  io.stdout:flush()
  io.stderr:write("perfscript: " .. text:gsub("[^\n\t]+", escape.terminal) .. "\n")
end

---@param warnings string[]
function messages.warn(warnings)
  for _, warning in ipairs(warnings) do messages.say("warning: " .. warning) end
end

---Draws a progress bar over the last one.
---@param share number from 0 to 1
---@param text string
function messages.bar(share, text)
  io.stderr:write(("\r[%-30s] %s\27[K\r"):format(("#"):rep(math.floor(math.min(share, 1) * 30)), text))
end

function messages.clear_bar()
  io.stderr:write "\27[K"
end

---Shows how far a session has read, on a terminal and once it has taken a while. Close the result to remove the bar.
---@param session_of fun(): perf.Session?
---@return table?
function messages.progress(session_of)
  if not core.system.terminal(io.stderr) then return nil end
  local is_shown = false
  local timer = require("perf.runtime.timers").every(0.25, function()
    local session = session_of()
    local counts = session and session:counts() or {}
    if counts.bytes_total then
      messages.bar(counts.bytes_read / counts.bytes_total, counts.samples .. " samples")
      is_shown = true
    end
  end)
  return setmetatable({}, {
    __close = function()
      timer:cancel()
      if is_shown then messages.clear_bar() end
    end,
  })
end

return messages
