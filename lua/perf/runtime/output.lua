-- The files that perfscript writes. Each takes its name only when it is whole, so that a failed run leaves the old
-- one intact. engine/base/draft.h and place.h say what makes that safe for root.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

---@class perf.Output
---@field file file*
---@field temporary_path? fun(): string names the file for what cannot write to `file`; nil for a stream
---@field package name string as the user gave it
---@field package draft? perf.Draft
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
  local magic = core.system.magic(path)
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
end

---@param is_partial? boolean then it does not replace an earlier file
function Output:commit(is_partial)
  local spares_earlier = is_partial and self.temporary_path and core.system.stat(self.name)
  if spares_earlier then check_replaceable(core.system.realpath(self.name) .. ".partial", self.inputs) end
  local ok, problem = true, nil ---@type boolean?, string?
  if io.type(self.file) == "file" then ok, problem = core.system.flush(self.file) end
  if ok and self.file ~= io.stdout and io.type(self.file) == "file" then ok, problem = self.file:close() end
  if not ok then failure.raise(("cannot write %s: %s"):format(self.name, problem)) end
  if self.draft then failure.check(self.draft:install(spares_earlier and ".partial" or "")) end
  self:close()
  if spares_earlier then
    failure.raise(("interrupted: %s is unchanged, and %s.partial has the result"):format(self.name, self.name))
  end
end

---Gives the file its name at once, and leaves it open.
function Output:install()
  if self.draft then failure.check(self.draft:install "") end
end

---Discards the file, unless it was committed or installed.
function Output:close()
  if self.file ~= io.stdout and io.type(self.file) == "file" then self.file:close() end
  if self.draft then self.draft:close() end
  self.draft = nil
end
Output.__close = Output.close

local EVERYONE, OWNER_ONLY = tonumber("666", 8), tonumber("600", 8)

---@param path string
---@param kind perf.DraftKind
---@param mode integer
---@param inputs? string[]
---@return perf.Output
local function new(path, kind, mode, inputs)
  local draft = failure.check(core.drafts.begin(path, kind, mode))
  local self = { name = path, draft = draft, file = failure.check(draft:open()), inputs = inputs or {} }
  if not draft:is_stream() then
    function self.temporary_path() return failure.check(draft:temporary_path()) end
  end
  return setmetatable(self, Output)
end

---A result. If it replaces a file, it keeps that file's owner and mode.
---@param path? string the standard output if not given, or "-"
---@param inputs? string[] files that it must not replace; nor does it ever replace a recording
---@return perf.Output
function output.open(path, inputs)
  if not path or path == "-" or path == "/dev/stdout" then
    return setmetatable({ file = io.stdout, name = "the output" }, Output)
  end
  check_replaceable(path, inputs or {})
  return new(path, "replaces", EVERYONE, inputs)
end

---A recording, which only its owner may read. A file that has the name is kept as NAME.old.
---@param path string
---@return perf.Output
function output.recording(path)
  return new(path, "keeps old", OWNER_ONLY)
end

---A file that replaces nothing. Its folders are made if they are missing.
---@param path string
---@param mode? integer before the umask
---@return perf.Output
function output.new_file(path, mode)
  return new(path, "is new", mode or EVERYONE)
end

return output
