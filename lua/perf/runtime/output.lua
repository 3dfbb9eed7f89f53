-- A file that takes its name only when it is whole, so that a failed run leaves the old one intact.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

---@class perf.Output
---@field file file*
---@field path? string what it is called until it is committed
---@field package name string as the user gave it
---@field package target? string
---@field package inputs string[]
local Output = {}
Output.__index = Output

local output = {}

---@param a string
---@param b string
---@return boolean
function output.same_file(a, b)
  local first, second = core.system.stat(a), core.system.stat(b)
  return first and second and first.device == second.device and first.inode == second.inode or false
end

---@param path string
---@return boolean
function output.is_recording(path)
  local file <close> = io.open(path, "rb")
  local magic = file and file:read(8)
  return magic == "PERFILE2" or magic == "2ELIFREP" or magic == "PERFFILE"
end

---@param path string
---@param inputs string[]
local function check_replaceable(path, inputs)
  if (core.system.stat(path) or {}).type ~= "file" then return end
  for _, input in ipairs(inputs) do
    if output.same_file(path, input == "-" and "/dev/stdin" or input) then
      failure.usage(path .. " is an input, and would be overwritten")
    end
  end
  -- The parts of a --threads recording have none.
  local header = (core.system.realpath(path) or ""):gsub("/data%.%d+$", "/data")
  if output.is_recording(path) or output.is_recording(header) then
    failure.usage(path .. " is a recording, and would be overwritten")
  end
  failure.check(io.open(path, "ab")):close() -- a rename would not mind that it is read-only
end

---@param is_partial? boolean then it does not replace an earlier file
function Output:commit(is_partial)
  local earlier = is_partial and self.target and core.system.stat(self.target) and self.name
  if earlier then
    self.target = self.target .. ".partial"
    check_replaceable(self.target, self.inputs)
  end
  local ok, problem = true, nil ---@type boolean?, string?
  if io.type(self.file) == "file" then ok, problem = core.system.flush(self.file) end
  if ok and self.file ~= io.stdout and io.type(self.file) == "file" then ok, problem = self.file:close() end
  if ok and self.target then ok, problem = os.rename(self.path, self.target) end
  if not ok then failure.raise(("cannot write %s: %s"):format(self.name, problem)) end
  self.target = nil
  if earlier then
    failure.raise(("interrupted: %s is as it was, and %s.partial has the result"):format(earlier, earlier))
  end
end

---Discards the file, unless it was committed.
function Output:close()
  if self.file ~= io.stdout and io.type(self.file) == "file" then self.file:close() end
  if self.target then os.remove(self.path) end
  self.target = nil
end
Output.__close = Output.close

---@param path? string the standard output if not given, or "-"
---@param inputs? string[] files that it must not replace; nor does it ever replace a recording
---@return perf.Output
function output.open(path, inputs)
  if not path or path == "-" or path == "/dev/stdout" then
    return setmetatable({ file = io.stdout, name = "the output" }, Output)
  end
  local status = core.system.stat(path)
  if status and status.type ~= "file" then
    return setmetatable({ file = failure.check(io.open(path, "wb")), name = path }, Output)
  end
  check_replaceable(path, inputs or {})

  local self = setmetatable({ name = path, target = core.system.realpath(path) or path, inputs = inputs or {} }, Output)
  self.path = failure.check(core.system.create_beside(self.target))
  self.file = failure.check(io.open(self.path, "wb"))
  return self
end

return output
