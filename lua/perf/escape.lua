-- Keeps text from a recording as text, wherever it is written. Every result is valid UTF-8.
local core = require "perf.core"

local escape = {}

---Replaces each NUL, and each byte that is not UTF-8, with U+FFFD.
---@type fun(text: string): string
escape.utf8 = core.strings.utf8

---For an element's content or a quoted attribute, in HTML or XML, which forbids most control characters.
---@type fun(text: string|number): string
escape.html = core.strings.markup

---Shows control characters, newlines among them, as \xNN.
---@type fun(text: string|number): string
escape.terminal = core.strings.printable

---A quoted JSON string that is also safe inside a <script> element.
---@param text string|number
---@return string
function escape.json(text)
  return core.json.encode(tostring(text))
end

---A file's name as part of a link.
---@param name string
---@return string
function escape.url(name)
  return (name:gsub("[^%w._-]", function(c) return ("%%%02X"):format(c:byte()) end))
end

---One field of CSV. A spreadsheet takes a leading apostrophe to mean text, and so runs no formula.
---@param text string
---@return string
function escape.csv(text)
  text = escape.terminal(text):gsub("^ *[=+%-@]", "'%0")
  return text:find '[",;]' and '"' .. text:gsub('"', '""') .. '"' or text
end

return escape
