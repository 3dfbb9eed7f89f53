-- What a script prints would spoil a report in JSON, CSV or HTML. But a script without a report may print such a
-- document itself, and which of the two it is shows only at the end. Until then its printing is held here.
local core = require "perf.core"
local escape = require "perf.escape"
local failure = require "perf.runtime.failure"

local printed = {}

local BLOCK_SIZE = 1 << 16
local OF_REPORTS = { json = true, csv = true, html = true, svg = true, folded = true }

---@class perf.Printed
---@field file file* The script may close it
---@field package reader file*
local Printed = {}
Printed.__index = Printed

---@param format string
---@param default_format? string the script's
---@return perf.Printed? nil if the script may print straight to the output
function printed.hold(format, default_format)
  if format == "text" or format == default_format and not OF_REPORTS[format] then return nil end
  local has_room, path = pcall(os.tmpname)
  if not has_room then return nil end -- most scripts print nothing, and must work with a read-only /tmp
  local self = { file = failure.check(io.open(path, "wb")), reader = failure.check(io.open(path, "rb")) }
  os.remove(path)
  rawset(_G, "print", core.printing.print_to(self.file)) -- for the script's modules
  return setmetatable(self, Printed)
end

---@param self perf.Printed
local function rewind(self)
  if io.type(self.file) == "file" then
    local flushed, problem = core.system.flush(self.file)
    self.file:close()
    failure.check(flushed, ("cannot hold what the script prints: %s"):format(problem))
  end
  self.reader:seek "set"
end

---@return "nothing"|"json"|"markup"|"text"
function Printed:kind()
  rewind(self)
  local first = (self.reader:read(BLOCK_SIZE) or ""):match "%S"
  self.reader:seek("set", math.max(self.reader:seek "end" - BLOCK_SIZE, 0))
  if first == "<" and self.reader:read "a":find ">%s*$" then return "markup" end
  return not first and "nothing" or first:find "[{[]" and "json" or "text"
end

---@param destination file*
function Printed:pass_to(destination)
  rewind(self)
  local reader <close> = self.reader
  for block in reader:lines(BLOCK_SIZE) do destination:write(block) end
end

---Makes it the content of a report's page.
---@param report perf.Report
function Printed:show_in(report)
  report:figure {
    html = function(out)
      rewind(self)
      local reader <close> = self.reader
      out:write '<pre class="printed">'
      for line in reader:lines() do out:write(escape.html(line), "\n") end
      out:write "</pre>"
    end,
  }
end

---It is not lost when the run fails.
function Printed:__close()
  if io.type(self.reader) == "file" then pcall(self.pass_to, self, io.stderr) end
end

return printed
