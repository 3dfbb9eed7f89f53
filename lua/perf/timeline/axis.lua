-- What the axes are marked with: lanes' labels, lengths of time as people read them, and round times.
local escape = require "perf.escape"

local axis = {}

local UNITS = { { 1e9, "s" }, { 1e6, "ms" }, { 1e3, "µs" } }

---Text without control characters, cut to so many characters.
---@param text string
---@param room integer
---@return string
function axis.label(text, room)
  text = escape.terminal(text)
  return utf8.len(text) > room and text:sub(1, utf8.offset(text, room) - 1) .. "…" or text
end

---@param ns number
---@return string
function axis.duration(ns)
  for _, unit in ipairs(UNITS) do
    if ns >= unit[1] then return ("%.4g %s"):format(ns / unit[1], unit[2]) end
  end
  return ("%.0f ns"):format(ns)
end

---A time as perf prints it and `--time` takes it.
---@param ns integer
---@return string
function axis.timestamp(ns)
  return ("%d.%06d"):format(ns // 1000000000, ns % 1000000000 // 1000)
end

---The smallest of 1, 2, 5, 10, 20 and so on that is at least `ns`.
---@param ns number
---@return number
function axis.step(ns)
  local power = 10 ^ math.floor(math.log(math.max(ns, 1), 10))
  for _, factor in ipairs { 1, 2, 5 } do
    if power * factor >= ns then return power * factor end
  end
  return power * 10
end

return axis
