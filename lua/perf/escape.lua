-- Keeps text from a recording as text, wherever it is written. Every result is valid UTF-8.
local core = require "perf.core"

local escape = {}

---Replaces each byte that is not UTF-8 with U+FFFD.
---@type fun(text: string): string
escape.utf8 = core.utf8

local MARKUP = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }
for byte = 1, 31 do MARKUP[string.char(byte)] = core.printable(string.char(byte)) end

---For an element's content or a quoted attribute, in HTML or XML, which forbids most control characters.
---@param text string|number
---@return string
function escape.html(text)
  text = core.utf8(text):gsub("[&<>\"'\1-\8\11-\31]", MARKUP)
  return (text:gsub("\xef\xbf[\xbe\xbf]", "\u{fffd}"))
end

---Shows control characters, newlines among them, as \xNN.
---@type fun(text: string|number): string
escape.terminal = core.printable

---A quoted JSON string that is also safe inside a <script> element.
---@param text string|number
---@return string
function escape.json(text)
  return core.json_encode(tostring(text))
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
