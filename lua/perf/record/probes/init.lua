-- Uprobes that belong to one run. In tracefs their group names the process that made them, so that runs neither
-- collide nor remove each other's; in the recording it is "perfscript" or the probe's kind, so that scripts can
-- name them.
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local fields = require "perf.record.probes.fields"
local lists = require "perf.runtime.lists"
local plain = require "perf.runtime.plain"
local same_file = require("perf.runtime.output").same_file
local system = require "perf.record.system"

local probes = { GROUP = "perfscript" }

---@class perf.record.Probe
---@field name string
---@field path string
---@field offset integer in the file
---@field returns? boolean
---@field arguments? string fetch arguments
---@field semaphore? integer the offset in the file of a counter that the kernel is to raise

local KEYS = { "name", "path", "offset", "returns", "arguments", "semaphore" }
local MAX_NAME_LENGTH = 50 -- the kernel's is 63, and a number may be added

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
  if probe.semaphore then line = ("%s(0x%x)"):format(line, probe.semaphore) end
  return probe.arguments and line .. " " .. probe.arguments or line
end

---@param probe table
---@return any
local function unknown_key(probe)
  local is_known = {}
  for _, key in ipairs(KEYS) do is_known[key] = true end
  for key in pairs(probe) do
    if not is_known[key] then return key end
  end
end

---Raises an error unless each probe can be said in one line of uprobe_events.
---@param list perf.record.Probe[]
function probes.check(list)
  for i, probe in ipairs(list) do
    if type(probe) ~= "table" then failure.raise(("the script's probe %d is not a table"):format(i)) end
    local unknown = unknown_key(probe)
    if unknown then
      failure.raise(("the script's probe %d has the key '%s', which is none of %s"):format(
        i, unknown, table.concat(KEYS, ", ")))
    end
    local fault = not tostring(probe.name or ""):find "^[%a_][%w_]*$" and "a name of letters, digits and _"
      or type(probe.path) ~= "string" and "a path"
      or math.type(probe.offset) ~= "integer" and "an offset"
      or math.type(probe.semaphore or 0) ~= "integer" and "an offset as its semaphore"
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
    self.group, system.quote(self.control), system.quote(table.concat(lists.unique(names), " ")), JANITOR), "w"))
end

function Probes:define(probe)
  local binary <close>, message = io.open(probe.path, "rb")
  if not binary then return nil, message end
  -- The kernel splits the line at spaces and ends it at #.
  local path = probe.path:find "[%s#]" and "/proc/self/fd/" .. core.record.descriptor(binary) or probe.path
  return command(self.control, probes.definition(probe, self.group, path))
end

---A name for tracefs that says which function it is, and that no other event has.
---@param wish string
---@param is_taken table<string, true>
---@return string
local function free_name(wish, is_taken)
  local stem = wish:gsub("[^%w_]+", "_"):gsub("^%d", "_%0"):sub(1, MAX_NAME_LENGTH)
  local name, number = stem, 1
  while is_taken[name] do name, number = stem .. "_" .. number, number + 1 end
  is_taken[name] = true
  return name
end

---Adds the probes of the events that were asked for by name. Places whose fields differ, such as overloads, cannot be
---one event to the kernel, so they become several of one name.
---@param wanted perf.record.Event[]
---@param list perf.record.Probe[]
---@return table<string, perf.record.Event> events by their names in tracefs
local function add_named(wanted, list)
  local by_name, is_taken = {}, {}
  for _, probe in ipairs(list) do is_taken[probe.name] = true end
  for i = 1, #wanted do
    local event, names = wanted[i], {}
    for _, site in ipairs(event.probe or {}) do
      local shape = fields.describe(site.fields) .. tostring(site.returns)
      if not names[shape] then
        local own = next(names) and plain(event) or event
        if own ~= event then table.insert(wanted, own) end
        names[shape] = free_name(site.name, is_taken)
        by_name[names[shape]] = own
      end
      list[#list + 1] = {
        name = names[shape], path = site.path, offset = site.offset, returns = site.returns, semaphore = site.semaphore,
        arguments = fields.arguments(site.fields),
      }
    end
  end
  return by_name
end

---A script's optional probes are left out for a user who may set none.
---@param wanted perf.record.Event[]
local function drop_optional(wanted)
  for i = #wanted, 1, -1 do
    if wanted[i].probe and wanted[i].optional then table.remove(wanted, i) end
  end
end

---@return boolean
local function are_allowed()
  local control <close> = io.open((system.tracefs() or "") .. "/uprobe_events", "r+")
  return control ~= nil
end

---@return string tracefs
function Probes:open_control()
  local tracefs, advice = system.tracefs()
  tracefs = failure.check(tracefs, advice and "cannot set probes: " .. advice)
  self.control, self.group = tracefs .. "/uprobe_events", own_group()
  local writable <close>, refusal = io.open(self.control, "r+")
  if not writable then
    failure.raise(("cannot set probes, which takes root and a kernel with uprobes: %s"):format(refusal))
  end
  return tracefs
end

---Creates a script's own probes, whose events go to `self.events`. Several with one name are one event.
---@param declared perf.record.Probe[]
---@param wanted perf.record.Event[] those among them that are probes by name are created too, and completed
function Probes:create(declared, wanted)
  local list = lists.copy(declared)
  if not are_allowed() then drop_optional(wanted) end
  local named = add_named(wanted, list)
  if #list == 0 then return end
  local tracefs = self:open_control()
  self:start_janitor(list)

  local is_known = {}
  for _, probe in ipairs(list) do
    local done, message = self:define(probe)
    if not done then
      failure.raise(("cannot set the probe '%s': %s"):format(probes.definition(probe, probes.GROUP), message))
    end
    local event = not is_known[probe.name] and assert(events.tracepoint(tracefs, self.group, probe.name))
    if event and named[probe.name] then
      named[probe.name].config, named[probe.name].format = event.config, event.format
    elseif event then
      event.group, event.name = probes.GROUP, probes.GROUP .. ":" .. probe.name
      table.insert(self.events, event)
    end
    is_known[probe.name] = true
  end
end

---A wrapper may run another copy of a program than the one that was probed, and the probe is then silent.
---@param wanted perf.record.Event[]
---@param mapped table<string, any> by the paths of the files that were run
---@return string[] warnings one for each BINARY of which no file was run
function probes.never_run(wanted, mapped)
  local function was_run(path)
    if mapped[path] then return true end
    for other in pairs(mapped) do
      if same_file(path, other) then return true end
    end
    return false
  end
  local warnings, is_checked = {}, {}
  for _, event in ipairs(wanted) do
    local binary = event.probe and not event.optional and event.name:match "^%l+:([^:]+)"
    if binary and not is_checked[binary] then
      local is_run = false
      for _, site in ipairs(event.probe) do is_run = is_run or was_run(site.path) end
      warnings[#warnings + 1] = not is_run
        and ("the probes in %s could not fire, since the command never ran %s"):format(binary, event.probe[1].path)
        or nil
      is_checked[binary] = true
    end
  end
  return warnings
end

---An empty set of probes. Closing it removes them.
---@return perf.record.Probes
function probes.new()
  return setmetatable({ events = {} }, Probes)
end

return probes
