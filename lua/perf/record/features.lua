-- The sections of a recording's header, which describe the machine and the events.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local system = require "perf.record.system"

local FEATURE = abi.FEATURE

local function tracing_data(events)
  local tracepoints = {}
  for _, event in ipairs(events) do tracepoints[#tracepoints + 1] = event.format and event end
  if #tracepoints == 0 then return nil end
  local tracefs = system.tracefs()
  if not tracefs then return encode:tracing_data(tracepoints) end
  local function read(path) return system.read(tracefs .. "/" .. path) or "" end
  return encode:tracing_data(tracepoints, {
    long_size = string.packsize "l", page_size = core.record.page_size, printk_formats = read "printk_formats",
    header_page = read "events/header_page", header_event = read "events/header_event",
  })
end

local function groups(events)
  local list, group_of = {}, {}
  for i, event in ipairs(events) do
    local members = event.members
    if members then
      group_of[members] = group_of[members] or { leader = i - 1, size = 0 }
      group_of[members].size = group_of[members].size + 1
      if group_of[members].size == 2 then list[#list + 1] = group_of[members] end
    end
  end
  return encode:groups(list)
end

local function has_branches(events)
  for _, event in ipairs(events) do
    if event.branches then return true end
  end
  return false
end

local function cpu_description()
  local file <close> = io.open "/proc/cpuinfo"
  local name = file and (file:read(4096) or ""):match "model name%s*: ([^\n]*)"
  return name and encode:string(name)
end

local function clock_data(clock)
  local VERSION = 1
  local clock_ns = core.record.clock_ns
  return string.pack("=I4I4i8i8", VERSION, clock, clock_ns(abi.CLOCKS.realtime), clock_ns(clock))
end

local function command_line()
  local words = {}
  for word in (system.read "/proc/self/cmdline" or ""):gmatch "(.-)\0" do words[#words + 1] = word end
  return words
end

---@param plan perf.record.Plan
---@param binaries perf.format.Binaries
---@return table<integer, string> features
return function(plan, binaries)
  local uname, present = core.record.uname(), system.cpus "present"
  local memory_kb = (system.read "/proc/meminfo" or ""):match "MemTotal:%s*(%d+)"
  return {
    [FEATURE.TRACING_DATA] = tracing_data(plan.events),
    [FEATURE.BUILD_ID] = encode:build_ids(binaries),
    [FEATURE.HOSTNAME] = encode:string(uname.host),
    [FEATURE.OS_RELEASE] = encode:string(uname.release),
    [FEATURE.VERSION] = encode:string("perfscript " .. core.version),
    [FEATURE.ARCH] = encode:string(uname.machine),
    [FEATURE.NR_CPUS] = encode:cpu_counts(present[#present] + 1, #system.cpus "online"),
    [FEATURE.CPU_DESC] = cpu_description(),
    [FEATURE.TOTAL_MEM] = memory_kb and string.pack("=i8", memory_kb),
    [FEATURE.CMDLINE] = encode:strings(command_line()),
    [FEATURE.CLOCK_DATA] = clock_data(abi.CLOCKS[plan.clock]),
    [FEATURE.GROUP_DESC] = groups(plan.events),
    [FEATURE.BRANCH_STACK] = has_branches(plan.events) and "" or nil,
    [FEATURE.STAT] = plan.counting and "" or nil,
  }
end
