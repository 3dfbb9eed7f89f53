-- One run of the recorder, from starting the command to removing the probes.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local file = require "perf.record.file"
local format = require "perf.record.format"
local machine = require "perf.record.machine"
local messages = require "perf.cli.messages"
local opening = require "perf.record.opening"
local probes = require "perf.record.probes"

local record = {}

-- How long a command has to end after Ctrl-C, which it gets too, and then after SIGTERM.
local GRACE_MS = 1500

-- For how long after a spoiled attempt to attach others are made.
local ATTACH_PATIENCE_S = 0.5

---@class perf.record.Outputs
---@field path? string a file to write
---@field pipe? file* where to write in pipe format
---@field live? boolean

---@class perf.record.Totals
---@field samples? integer unless the events were counted
---@field lost integer by the kernel
---@field dropped integer because the pipe's reader was slow
---@field size? integer of the file
---@field command? string what became of it

---@class perf.record.Recording
---@field plan perf.record.Plan
---@field probes perf.record.Probes
---@field file perf.record.File
---@field python? perf.record.Python
---@field live_path? string for a session to open
local Recording = {}
Recording.__index = Recording

-- A thread that starts while the events are being opened inherits all, some or none of them, and nothing says which.
-- Closing them takes the inherited ones away too, so the way to be sure is an attempt during which none started.
function Recording:attach()
  local plan, deadline = self.plan, nil
  repeat
    if self.recorder then self.recorder:close() end
    plan.threads = plan:list_threads(self.child_pid)
    self.recorder = opening.recorder(plan)
    if #plan.events == 0 then return end
    opening.open(plan, self.recorder)
    if plan.no_inherit or not plan:has_new_threads() then return end
    deadline = deadline or core.timers.now() + ATTACH_PATIENCE_S
  until core.timers.now() > deadline or core.system.interrupted()
  plan:warn "the process starts threads all the time, and those that started while attaching may be missed"
end

function Recording:open_events()
  local plan = self.plan
  self.probes:create(plan.probes)
  plan.events = table.move(plan.events, 1, #plan.events, #self.probes.events + 1, self.probes.events)
  if #plan.events == 0 and not self.python then failure.raise("the script has chosen nothing to record") end
  self:attach()
  if self.python then self.recorder:draw_from(self.python:join(plan)) end
end

function Recording:open_outputs(outputs)
  local events, snapshot = self.plan.events, machine.snapshot(self.plan)
  local features = machine.features(self.plan, snapshot.binaries)
  if outputs.path then
    self.file:begin(outputs.path, events, features, snapshot)
    self.recorder:save_to(self.file.handle)
  end
  if outputs.pipe or outputs.live then
    local head = format.pipe_head(events) .. format.feature_records(events, features) .. table.concat(snapshot.records)
    if outputs.live then
      self.live_path = self.recorder:feed_live(head)
    else
      self.recorder:feed_to(outputs.pipe, head)
    end
  end
end

---@param outputs perf.record.Outputs
function Recording:start(outputs)
  local plan = self.plan
  probes.sweep()
  -- The command comes first, so that it inherits nothing of ours: no descriptors, no raised limits.
  self.python = plan.python and require("perf.record.python").new(plan)
  if plan.command then
    local variables = self.python and self.python.variables or {}
    self.child, self.child_pid = core.record.spawn_held(plan.command, variables, outputs.pipe == io.stdout)
  end
  self:open_events()
  self:open_outputs(outputs)
  if core.system.interrupted() then failure.raise("interrupted before the recording began") end
  messages.warn(plan.warnings)

  if self.python then self.python:start(self.child_pid) end
  self.recorder:start(self.child and { self.child_pid } or plan.pids or {}, plan.counting and plan.interval_ms or nil)
  if not plan.starts_at_exec then self.recorder:enable() end
  if self.child then
    self.child:release()
    self.running = true
  end
  if outputs.path then self.file:install() end
end

---Waits for the target to end, or for Ctrl-C.
function Recording:wait()
  self.recorder:wait()
end

function Recording:end_command()
  if not self.running then return nil end
  self.running = false
  local how, detail = self.child:wait(GRACE_MS)
  if not how then
    self.child:terminate()
    how, detail = self.child:wait(GRACE_MS)
  end
  return how == "exit" and ("exited with status %d"):format(detail)
    or how == "signal" and "was ended by signal " .. detail
    or ("is still running, as process %d"):format(self.child_pid)
end

---Stops, completes the file, and ends the command.
---@return perf.record.Totals
function Recording:finish()
  local totals = self.recorder:stop()
  if totals.file_error then
    failure.raise(("cannot write %s: %s. What it holds so far can be read"):format(self.file.path, totals.file_error))
  elseif totals.feed_error then
    failure.raise("cannot write the recording: " .. totals.feed_error)
  end
  totals.size = self.file.handle and self.file:finish(totals.binaries)
  if self.plan.counting then totals.samples = nil end
  totals.command = self:end_command()
  return totals
end

function Recording:__close()
  local _ <close> = self.file
  local _ <close> = self.probes
  if self.recorder then self.recorder:close() end
  if self.python then self.python:close() end
  if self.child then self.child:dismiss() end
  self:end_command()
end

---A recording that has not started. Whatever happens, closing it leaves no probe and no command behind.
---@param plan perf.record.Plan
---@return perf.record.Recording
function record.new(plan)
  return setmetatable({ plan = plan, probes = probes.new(), file = file.new() }, Recording)
end

return record
