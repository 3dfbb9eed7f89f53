-- Draws the scheduler model on a timeline: lanes for CPUs and threads, with power, I/O and the GIL beneath them.
local perf = require "perf"
local memo = require "perf.models.memo"

---@class perf.sched.LaneOptions
---@field cpus? boolean false leaves out the CPUs' lanes
---@field threads? boolean false leaves out the threads' lanes
---@field highlight? string the runs that stand out: a task's name, or a length such as "5ms" that they exceed

---@class perf.sched.Lanes
---@field hooks perf.sched.Options for `sched.attach`
---@field of table<perf.sched.Thread, perf.Timeline.Lane> each thread's lane, made on first use
---@field cpus table<integer, perf.Timeline.Lane>
---@field package threads perf.sched.Thread[] those with a lane, in order of appearance
---@field package timeline perf.Timeline
---@field package options perf.sched.LaneOptions
local Lanes = {}
Lanes.__index = Lanes

local IO_COLORS = {
  read = "#3b7ddd", write = "#9068cf", sync = "#a5713f", send = "#d163a7", receive = "#23a3b5", poll = "#a9b2bf",
}

-- From shallow to deep. The kernel has at most ten idle states.
local IDLE_COLORS = {
  [0] = "#b5dbe8", "#7fbfd8", "#4f9cc4", "#3576ab", "#2f5590", "#5a4fa0", "#7d55a8", "#9d5a9c", "#b0688a", "#8a5a5a",
}

local function highlighter(word)
  local number, unit = word:match "^(%d+%.?%d*)(%a*)$"
  local scale = ({ [""] = 1, ns = 1, us = 1e3, ms = 1e6, s = 1e9 })[unit]
  if not scale then return function(thread) return thread.comm == word end end
  local least = tonumber(number) * scale
  return function(_, length) return length > least end
end

local function state_hooks(self, timeline, options)
  local lanes, cpus, highlight = self.of, self.cpus, options.highlight and highlighter(options.highlight)
  local show_cpus, show_threads = options.cpus ~= false, options.threads ~= false
  local task = timeline:style { name = "on CPU", color = "#4a86c9", busy = true, vary = true, detail = "thread" }
  local running = timeline:style { name = "running", color = "#2f9e63", busy = true, value = "CPU" }
  local marked = timeline:style {
    name = "highlighted", color = "#d6249f", busy = true, mark = true, detail = "thread", value = "CPU",
  }
  local runnable = timeline:style { name = "runnable", color = "#f0a62e", detail = "woken by", arrow = true }
  local hooks = { wakers = show_threads } ---@type table<string, any>

  function hooks.running(thread, start, stop)
    local lane, cpu, stands_out = lanes[thread], thread.cpu, highlight and highlight(thread, stop - start)
    if show_threads then lane:add(start, stop, stands_out and marked or running, nil, cpu) end
    if show_cpus and cpu then cpus[cpu]:add(start, stop, stands_out and marked or task, lane) end
  end

  function hooks.lost(start, stop, count, cpu)
    timeline:gap(start, stop, ("%d events lost%s"):format(count, cpu and " on CPU " .. cpu or ""))
  end

  if not show_threads then return hooks end

  function hooks.runnable(thread, start, stop)
    local waker = thread.woken and thread.waker
    lanes[thread]:add(start, stop, runnable, waker and (type(waker) == "string" and waker or lanes[waker]))
  end

  for _, look in ipairs {
    { name = "blocked", color = "#d8484e" },
    { name = "unknown", color = "#b3a9c9" },
    { name = "sleeping", color = "#b9c2cd", faint = true },
  } do
    local style, unwoken = timeline:style(look), nil
    hooks[look.name] = function(thread, start, stop, next)
      -- Where the wake-up was not recorded, the stretch includes the wait for a CPU.
      if next ~= "running" or look.name == "unknown" then return lanes[thread]:add(start, stop, style) end
      unwoken = unwoken or timeline:style { name = look.name .. " or runnable", color = look.color, faint = look.faint }
      lanes[thread]:add(start, stop, unwoken)
    end
  end
  return hooks
end

---@private
function Lanes:follow_power(model, session)
  local idle_styles = memo(function(depth)
    local name = IDLE_COLORS[depth] and "idle C" .. depth or "idle"
    return self.timeline:style { name = name, color = IDLE_COLORS[depth] or "#8fb8c9", detail = "state" }
  end)
  local speed_style = self.timeline:style { name = "frequency", color = "#8793a3" }
  local idle = memo(function(cpu) return self.cpus[cpu]:lane { name = "idle" } end)
  local speed = memo(function(cpu) return self.cpus[cpu]:lane { name = "frequency", unit = "MHz" } end)
  local names = memo(function(state) return "C" .. state end)
  require("perf.sched.power").attach(session, {
    idle = function(cpu, start, stop, state)
      idle[cpu]:add(start, stop, idle_styles[IDLE_COLORS[state] and state or -1], names[state])
    end,
    frequency = function(cpu, start, stop, khz)
      speed[cpu]:add(start, stop, speed_style, nil, math.max(khz, 0) // 1000)
    end,
  }, function() return model:now() end)
end

---@private
function Lanes:follow_io(model, session)
  local syscalls, styles = require "perf.syscalls", {}
  for _, kind in ipairs { "read", "write", "sync", "send", "receive", "poll" } do
    local waits = kind == "poll"
    styles[kind] = self.timeline:style {
      name = kind, color = IO_COLORS[kind], busy = not waits, faint = waits, detail = "call", value = "bytes",
    }
  end
  local failed = self.timeline:style { name = "failed call", color = "#8f1d21", busy = true, detail = "call" }
  local lanes = memo(function(thread)
    return model.has_switches and self.of[thread]:lane { name = "I/O" } or self.of[thread]
  end)
  require("perf.sched.io").attach(session, function(e, call, start, stop, result)
    local thread = model:thread(e)
    if not thread then return end
    if syscalls.failed(result) then
      lanes[thread]:add(start, stop, failed, call.name .. ": " .. syscalls.errno_name(result, session.header.arch))
    else
      lanes[thread]:add(start, stop, styles[call.kind], call.name, call.counts_bytes and result >= 0 and result or nil)
    end
  end)
end

---@private
function Lanes:follow_gil(model)
  local lanes = memo(function(thread) return self.of[thread]:lane { name = "GIL" } end)
  require("perf.gil").attach(require "perf.gil.lanes"(self.timeline, function(holder)
    return lanes[model:thread(holder)]
  end))
end

---Adds lanes for the power, I/O and GIL events that the recording has.
---@param model perf.sched.Model
function Lanes:follow(model)
  perf.on("begin", function(session)
    if self.options.cpus ~= false and session:find "power:*" then self:follow_power(model, session) end
    if self.options.threads == false then return end
    if session:find "syscalls:*" then self:follow_io(model, session) end
    if require("perf.gil").present(session) then self:follow_gil(model) end
  end)
end

local function earlier_names(thread)
  local names = {}
  for name in pairs(thread.names) do names[#names + 1] = name ~= thread.comm and name or nil end
  table.sort(names)
  return names[1] and "also named " .. table.concat(names, ", ")
end

---Brings names up to date, before drawing.
---@param shown? fun(thread: perf.sched.Thread): boolean
function Lanes:update(shown)
  for _, thread in ipairs(self.threads) do
    local lane = self.of[thread]
    lane.name, lane.note, lane.hidden = thread.comm, earlier_names(thread), shown and not shown(thread)
    if thread.tid == thread.pid then lane.group.name = thread.comm end
  end
end

---@param timeline perf.Timeline
---@param options? perf.sched.LaneOptions
---@return perf.sched.Lanes
return function(timeline, options)
  local self = setmetatable({ timeline = timeline, options = options or {}, threads = {} }, Lanes)
  local processes = {}
  local cpu_group = timeline:group { name = "CPUs", pinned = true }
  self.cpus = memo(function(cpu) return cpu_group:lane { name = "CPU " .. cpu, rank = cpu } end)
  self.of = memo(function(thread)
    local pid = thread.pid
    table.insert(self.threads, thread)
    processes[pid] = processes[pid] or timeline:group { name = thread.comm, pid = pid }
    return processes[pid]:lane { name = thread.comm, tid = thread.tid }
  end)
  self.hooks = state_hooks(self, timeline, self.options)
  return self
end
