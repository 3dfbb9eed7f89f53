-- One run of the recorder, from starting the command to removing the probes.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local failure = require "perf.runtime.failure"
local features_of = require "perf.record.features"
local files = require "perf.record.file"
local inheritance = require "perf.record.inheritance"
local lists = require "perf.runtime.lists"
local messages = require "perf.cli.messages"
local open_files = require "perf.record.open_files"
local opening = require "perf.record.opening"
local probes = require "perf.record.probes"
local sleepers = require "perf.record.sleepers"
local take_snapshot = require "perf.record.snapshot"
local unwinding = require "perf.record.unwinding"

local record = {}

-- How long a command has to end after Ctrl-C, which it gets too, and then after SIGTERM.
local GRACE_MS, POLL_MS = 1500, 100

-- How long to keep trying to attach, when each attempt is spoiled by a thread that starts meanwhile.
local ATTACH_PATIENCE_S = 0.5

---@class perf.record.Outputs
---@field path? string a file to write
---@field pipe? file* where to write in pipe format
---@field live? boolean
---@field has_report? boolean this process will read the file once it is finished

---@class perf.record.Totals: perf.core.RecorderTotals
---@field size? integer of the file
---@field unsaved? string[] warnings about what its names need and could not be kept
---@field command? string what became of it
---@field status? integer the command's, if it ended by itself

---@class perf.record.Recording
---@field plan perf.record.Plan
---@field probes perf.record.Probes
---@field file perf.record.File
---@field keeper? perf.core.Keeper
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
  self.probes:create(plan.probes, plan.events)
  plan.events = lists.append(self.probes.events, plan.events)
  if #plan.events == 0 and not self.python then failure.raise("the script has chosen nothing to record") end
  self:attach()
  if self.python then self.recorder:draw_from(self.python:join(plan)) end
  if open_files.are_wanted(plan) then table.insert(plan.events, open_files.event(plan)) end
  if sleepers.are_wanted(plan) then table.insert(plan.events, sleepers.event(plan)) end
end

function Recording:open_outputs(outputs)
  local plan, snapshot = self.plan, take_snapshot(self.plan)
  local features = features_of(plan, snapshot.binaries)
  if plan.unwinds then self.recorder:unwind(table.concat(snapshot.records), unwinding.BACKLOG, outputs.has_report) end
  if open_files.are_wanted(plan) then snapshot:add(open_files.records(plan)) end
  if sleepers.are_wanted(plan) then snapshot:add(sleepers.records(plan)) end
  if outputs.pipe or outputs.live then
    local head = encode:pipe_head(plan.events) .. encode:feature_records(plan.events, features)
      .. table.concat(snapshot.records)
    if outputs.live then
      self.live_path = self.recorder:feed_live(head)
    else
      self.recorder:feed_to(outputs.pipe, head)
    end
  end
  if outputs.path then
    features[abi.FEATURE.COMPRESSED] = plan.compression and encode:compression(plan.compression, 1)
    self.file:begin(outputs.path, plan.events, features, snapshot)
    self.recorder:save_to(self.file.handle)
    self.keeper = core.keeper.start(self.file.handle, plan.keeping, plan.unwinds and outputs.has_report)
  end
end

function Recording:start_draining()
  local plan = self.plan
  local room = plan.max_size and self.file.handle and math.max(plan.max_size - self.file.handle:seek "end", 1)
  self.recorder:start(self.child and { self.child_pid } or plan.tids or plan.pids or {}, {
    count_interval_ms = plan.counting and plan.interval_ms or nil, compression = plan.compression,
    delay_ms = plan.delay_ms, duration_ms = plan.duration_ms, max_size = room,
    starts_at_exec = plan.starts_at_exec, inherits = not plan.no_inherit, keeps_its_doings = not plan.wakeups,
  })
  if not plan.delay_ms then self.recorder:enable_delayed() end
end

---@param outputs perf.record.Outputs
function Recording:start(outputs)
  local plan = self.plan
  probes.sweep()
  -- The command comes first, so that it inherits nothing of ours: no descriptors, no raised limits.
  self.python = plan.python and require("perf.record.python").new(plan)
  if plan.command then
    local variables = self.python and self.python.variables or {}
    inheritance.withhold_the_rest()
    self.child, self.child_pid = core.command.spawn_held(plan.command, variables, outputs.pipe == io.stdout)
  end
  self:open_events()
  self.recorder:enable() -- before the look at what is running, so that nothing starts unseen in between
  self:open_outputs(outputs)
  if core.system.interrupted() then failure.raise("interrupted before the recording began") end
  messages.warn(plan.warnings)

  if self.python then self.python:start(self.child_pid) end
  self:start_draining()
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

---Waits for the command, and ends it if it takes longer.
---@param patience_ms number
---@return string? fate
---@return integer? status as a shell gives it, if the command ended by itself
function Recording:end_command(patience_ms)
  if not self.running then return nil end
  self.running = false
  local number, signal
  while not number and patience_ms > 0 do
    number, signal = self.child:wait(POLL_MS)
    patience_ms = math.min(patience_ms - POLL_MS, core.system.interrupted() and GRACE_MS or math.huge)
  end
  local status = number and not core.system.interrupted() and (signal and 128 + number or number) or nil
  if not number then
    self.child:terminate()
    number, signal = self.child:wait(GRACE_MS)
  end
  return signal and ("was ended by signal %d (%s)"):format(number, signal)
    or number and ("exited with status %d"):format(number)
    or ("is still running, as process %d"):format(self.child_pid), status
end

-- Our trouble is no reason to cut the command's work short.
function Recording:fail_to_write(reason)
  local message = ("cannot write %s: %s. What it holds so far can be read"):format(self.file.path, reason)
  if not self.running then failure.raise(message) end
  messages.say(message .. ". The command runs on, unrecorded")
  self.recorder:close()
  failure.raise("the recording is incomplete; the command " .. self:end_command(math.huge))
end

---Stops, completes the file, and ends the command.
---@return perf.record.Totals
function Recording:finish()
  local plan, file = self.plan, self.file
  local totals = self.recorder:stop() --[[@as perf.record.Totals]]
  if totals.file_error then self:fail_to_write(totals.file_error) end
  if totals.feed_error then failure.raise("cannot write the recording: " .. totals.feed_error) end
  if file.handle then
    file.features[abi.FEATURE.COMPRESSED] = plan.compression
      and encode:compression(plan.compression, math.max(totals.compression_ratio, 1))
    if plan.starts_at_exec and not plan.counting then messages.warn(probes.never_run(plan.events, totals.binaries)) end
    if sleepers.are_wanted(plan) then file:write_at("end", sleepers.records(plan, totals.ended_at)) end
    self.keeper:finish()
    file:finish(totals.binaries)
    file.handle:seek "end"
    totals.unsaved, totals.size = self.keeper:attach(file.handle), file.handle:seek "end"
  end
  if plan.counting then totals.samples = nil end
  local is_at_limit = totals.ended_by == "duration" or totals.ended_by == "size"
  totals.command, totals.status = self:end_command(is_at_limit and 0 or GRACE_MS)
  return totals
end

function Recording:__close()
  local _ <close> = self.file
  local _ <close> = self.probes
  if self.recorder then self.recorder:close() end
  if self.keeper then self.keeper:close() end
  if self.python then self.python:close() end
  if self.child then self.child:dismiss() end
  self:end_command(GRACE_MS)
end

---A recording that has not started. Whatever happens, closing it leaves no probe and no command behind.
---@param plan perf.record.Plan
---@return perf.record.Recording
function record.new(plan)
  return setmetatable({ plan = plan, probes = probes.new(), file = files.new() }, Recording)
end

return record
