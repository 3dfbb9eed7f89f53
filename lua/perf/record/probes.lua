-- Uprobes that belong to one run. In tracefs their group names the process that made them, so that runs neither
-- collide nor remove each other's; in the recording it is always "perfscript", so that scripts can name them.
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local probes = { GROUP = "perfscript" }

---@class perf.record.Probe
---@field name string
---@field path string
---@field offset integer in the file
---@field returns? boolean
---@field arguments? string fetch arguments

-- A pid means something only within its namespace, and together with its start time, since pids are reused.
local function namespace()
  return core.system.stat("/proc/self/ns/pid").inode
end

local function own_group()
  local self = assert(system.process "self")
  return ("%s_%d_%d_%d"):format(probes.GROUP, namespace(), self.pid, self.started)
end

local function is_orphan(group)
  local space, pid, started = group:match("^" .. probes.GROUP .. "_(%d+)_(%d+)_(%d+)$")
  if tonumber(space or "") ~= namespace() then return false end
  local process = system.process(pid)
  return not process or process.started ~= tonumber(started) or process.state == "Z"
end

-- Opening the file with "w" would remove every probe on the machine, and "a" needs a seek that it refuses.
local function command(control, line)
  local file <close>, message = io.open(control, "r+")
  if not file then return nil, message end
  file:write(line, "\n")
  return file:flush()
end

local function remove(control, is_unwanted)
  for group, name in (system.read(control) or ""):gmatch "[pr]:(%S+)/(%S+) %S+:0x" do
    if is_unwanted(group) then command(control, ("-:%s/%s"):format(group, name)) end
  end
end

---Removes the probes of runs that no longer live, where this user may.
function probes.sweep()
  local tracefs = system.tracefs()
  if tracefs then remove(tracefs .. "/uprobe_events", is_orphan) end
end

---A line for uprobe_events.
---@param probe perf.record.Probe
---@param group string
---@param path? string
---@return string
function probes.definition(probe, group, path)
  local kind = probe.returns and "r" or "p"
  local line = ("%s:%s/%s %s:0x%x"):format(kind, group, probe.name, path or probe.path, probe.offset)
  return probe.arguments and line .. " " .. probe.arguments or line
end

---Raises an error unless each probe can be said in one line of uprobe_events.
---@param list perf.record.Probe[]
function probes.check(list)
  for i, probe in ipairs(list) do
    local fault = not tostring(probe.name or ""):find "^[%a_][%w_]*$" and "a name of letters, digits and _"
      or type(probe.path) ~= "string" and "a path"
      or math.type(probe.offset) ~= "integer" and "an offset"
      or tostring(probe.arguments):find "[%c#]" and "arguments without control characters or #"
    if fault then failure.raise(("the script's probe %d needs %s"):format(i, fault)) end
  end
end

-- Waits for its input to close, which happens however this process ends. The kernel refuses to remove a probe
-- until the last event on it is closed, hence the attempts.
local JANITOR = [[
exec >/dev/null 2>&1; trap '' HUP INT QUIT TERM; read -r _
for attempt in 1 2 3 4 5; do
  grep -q ":$group/" "$control" || exit
  for name in $names; do echo "-:$group/$name" >>"$control"; done
  sleep 1
done]]

---@class perf.record.Probes
---@field events perf.record.Event[]
local Probes = {}
Probes.__index = Probes

function Probes:__close()
  if not self.janitor then return end
  remove(self.control, function(group) return group == self.group end)
  self.janitor:close()
end

function Probes:start_janitor(list)
  local names = {}
  for i, probe in ipairs(list) do names[i] = probe.name end
  self.janitor = assert(io.popen(("group=%s control=%s names=%s\n%s"):format(
    self.group, system.quote(self.control), system.quote(table.concat(names, " ")), JANITOR), "w"))
end

function Probes:define(probe)
  local binary <close>, message = io.open(probe.path, "rb")
  if not binary then return nil, message end
  -- The kernel splits the line at spaces and ends it at #.
  local path = probe.path:find "[%s#]" and "/proc/self/fd/" .. core.record.descriptor(binary) or probe.path
  return command(self.control, probes.definition(probe, self.group, path))
end

---Creates the probes, and fills `events`. Several probes with one name are one event.
---@param list perf.record.Probe[]
function Probes:create(list)
  if #list == 0 then return end
  local tracefs, advice = system.tracefs()
  tracefs = failure.check(tracefs, advice and "cannot set probes: " .. advice)
  self.control, self.group = tracefs .. "/uprobe_events", own_group()
  local writable <close>, refusal = io.open(self.control, "r+")
  if not writable then
    failure.raise(("cannot set probes, which takes root and a kernel with uprobes: %s"):format(refusal))
  end
  self:start_janitor(list)

  local known = {}
  for _, probe in ipairs(list) do
    local done, message = self:define(probe)
    if not done then
      failure.raise(("cannot set the probe '%s': %s"):format(probes.definition(probe, probes.GROUP), message))
    end
    if not known[probe.name] then
      known[probe.name] = assert(events.tracepoint(tracefs, self.group, probe.name))
      known[probe.name].group, known[probe.name].name = probes.GROUP, probes.GROUP .. ":" .. probe.name
      table.insert(self.events, known[probe.name])
    end
  end
end

---An empty set of probes. Closing it removes them.
---@return perf.record.Probes
function probes.new()
  return setmetatable({ events = {} }, Probes)
end

return probes
