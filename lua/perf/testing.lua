-- Feeds scripts made-up events. They are written as a real recording, so they pass through the real engine.
local recording = require "perf.testing.recording"

local testing = {}

---@alias perf.testing.Frame integer|string|{ python: string, file: string?, line: integer? }

---@class perf.testing.Event
---@field [1] string an event's name, or "comm", "fork", "exit", "mmap", "switch" or "lost"
---@field time? integer nanoseconds; a microsecond after the event before if not given
---@field cpu? integer
---@field pid? integer
---@field tid? integer
---@field comm? string names the thread from here on
---@field fields? table<string, any> what a handler finds in `f`
---@field period? integer
---@field ip? perf.testing.Frame an address, the name of a function, or a Python frame
---@field callchain? perf.testing.Frame[] the same, leaf first
---@field addr? integer
---@field phys_addr? integer
---@field weight? integer
---@field data_src? integer

---@class perf.testing.Events
---@field [integer] perf.testing.Event
---@field formats? table<string, string|string[]> by tracepoint: a tracefs `format` file, or C declarations
---@field arch? string
---@field hostname? string
---@field cpus? integer
---@field big_endian? boolean

local function write_file(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  assert(file:flush())
end

local function binary_beside(path)
  return (path:find "^/" and path or (os.getenv "PWD" or ".") .. "/" .. path) .. ".elf"
end

---Writes the events as a recording. Functions that they name go into a binary beside it, PATH.elf.
---@param path string
---@param events perf.testing.Events
---@return string path
function testing.write(path, events)
  local data, binary = recording.encode(events, binary_beside(path))
  write_file(path, data)
  if binary then write_file(binary_beside(path), binary) end
  return path
end

---Runs a script on the events and returns its report.
---@param script string a path, or the name of a shipped script
---@param events perf.testing.Events
---@param settings? table as for `perf.run`
---@return table report
function testing.run(script, events, settings)
  local path = os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(path)
      os.remove(binary_beside(path))
    end,
  })
  return require("perf").run(script, testing.write(path, events), settings)
end

return testing
