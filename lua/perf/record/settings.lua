-- Checks the values of the options of `perfscript record`, and turns them into the settings of a plan.
local abi = require "perf.format.abi"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local keeping = require "perf.record.keeping"
local lists = require "perf.runtime.lists"
local system = require "perf.record.system"
local terms = require "perf.record.terms"

local MAX_RING, MAX_COMPRESSION, MAX_MS = 1 << 30, 22, 1 << 40
local CLOCK_ALIASES = { mono = "monotonic", raw = "monotonic_raw", real = "realtime", boot = "boottime" }
local BYTES = { B = 1, K = 1 << 10, M = 1 << 20, G = 1 << 30 }
local MILLISECONDS = { ms = 1, s = 1000, m = 60 * 1000, h = 3600 * 1000 }

local function expect(holds, message)
  if not holds then failure.usage(message) end
  return holds
end

local function positive(value, flag)
  expect(not value or value > 0, flag .. " takes a positive number")
  return value
end

-- A positive number with one of the units, or with none.
local function quantity(text, units, default_unit)
  local number, unit = text:match "^([%d.]+)(%a*)$"
  local scale = unit == "" and default_unit or units[unit] or units[unit and unit:upper()]
  local value = scale and tonumber(number) and math.tointeger(math.ceil((tonumber(number) + 0.0) * scale))
  return value and value > 0 and value or nil
end

local function frequency_of(word)
  local hertz = word == "max" and system.setting "perf_event_max_sample_rate" or math.tointeger(tonumber(word))
  return positive(hertz or 0, "-F")
end

local function split(list)
  local words = {}
  for word in (list .. ","):gmatch "(.-)," do words[#words + 1] = word end
  return words
end

local function ids_of(list, flag)
  local ids = {}
  for i, word in ipairs(split(list)) do
    ids[i] = expect(word:find "^%d+$" and math.tointeger(tonumber(word)), flag .. " takes ids, such as 12,34")
  end
  return lists.unique(ids)
end

local function clock_of(word)
  local name = word:lower():gsub("^clock_", "")
  for clock, number in pairs(abi.CLOCKS) do
    if clock == (CLOCK_ALIASES[name] or name) or number == tonumber(name) then return clock end
  end
  failure.usage "-k takes monotonic, monotonic_raw, realtime, boottime or tai"
end

-- Rounded up to a power of two, as the kernel wants.
local function ring_size_of(text)
  local wanted = quantity(text, BYTES, core.record.page_size)
  expect(wanted and wanted <= MAX_RING, "-m takes a number of pages, or a size from 4K to 1G")
  local size = core.record.page_size
  while size < wanted do size = size * 2 end
  return size
end

local function add_target(settings, values, command)
  local chosen = {}
  for _, flag in ipairs { "all_cpus", "pid", "tid", "uid" } do chosen[#chosen + 1] = values[flag] and flag end
  local is_running = values.pid or values.tid or values.uid
  expect(command[1] or chosen[1] or values.cpu or values.cgroup, "say what to record: -p PID, -a, or -- COMMAND")
  expect(not chosen[2], "-a, -p, -t and -u exclude each other")
  expect(not (values.cgroup and is_running), "-G chooses among all processes, so it excludes -p, -t and -u")
  settings.command = command[1] and command
  settings.pids, settings.tids = values.pid and ids_of(values.pid, "-p"), values.tid and ids_of(values.tid, "-t")
  settings.user, settings.cgroups = values.uid, values.cgroup and split(values.cgroup)
  settings.all = (values.all_cpus or values.cgroup or not command[1] and not is_running) and true
  settings.cpus = values.cpu and expect(system.ranges(values.cpu), "-C takes a list such as 0,2-3")
  settings.no_inherit = (values.no_inherit or values.tid) and true
end

---@param settings perf.record.Settings
---@param sequence { list: string?, filter: string? }[] the values of -e and --filter, in their order
local function add_events(settings, sequence)
  local specs, filters, first_of_last = {}, {}, nil
  for _, given in ipairs(sequence) do
    if given.list then
      local more = events.split_list(given.list)
      first_of_last = #specs + 1
      expect(more[1], "-e takes the name of an event")
      lists.append(specs, more)
    else
      for i = expect(first_of_last, "--filter goes after the -e that it applies to"), #specs do
        filters[i] = filters[i] and ("(%s) && (%s)"):format(filters[i], given.filter) or given.filter
      end
    end
  end
  settings.specs, settings.filters = specs[1] and specs, filters
end

local function add_call_graph(settings, values)
  local method, size = (values.call_graph or values.g and "fp" or ""):match "^([^,]*),?(.*)"
  local amount = math.tointeger(tonumber(size))
  if method == "fp" then
    settings.max_stack = terms.max_stack(amount)
  elseif method == "dwarf" or method == "unwind" then
    settings.stack_size = terms.stack_size(amount)
  else
    expect(not values.call_graph, "--call-graph takes unwind[,BYTES], fp[,FRAMES] or dwarf[,BYTES]")
    return
  end
  expect(size == "" or settings.max_stack or settings.stack_size, "--call-graph takes a size from 1 to 65528")
  settings.call_graph = method
end

local function add_limits(settings, values)
  settings.delay_ms = values.delay ~= 0 and values.delay or nil
  settings.duration_ms = values.duration
    and expect(quantity(values.duration, MILLISECONDS, MILLISECONDS.s), "--duration takes a time such as 10 or 500ms")
  expect(math.max(settings.delay_ms or 0, settings.duration_ms or 0) < MAX_MS, "-D or --duration is too long")
  settings.max_size = values.max_size
    and expect(quantity(values.max_size, BYTES, BYTES.B), "--max-size takes a size such as 100M")
  settings.compression = positive(values.compression_level, "--compression-level") or values.compress and 1
  expect((settings.compression or 0) <= MAX_COMPRESSION, "--compression-level takes a number from 1 to 22")
end

---@param values table<string, any>
---@param command string[]
---@param sequence { list: string?, filter: string? }[] the values of -e and --filter, in their order
---@return perf.record.Settings
return function(values, command, sequence)
  expect(not (values.freq and values.count), "-F and -c exclude each other")
  expect(not (values.all_user and values.all_kernel), "--all-user and --all-kernel exclude each other")
  local branches = values.branch_filter or values.branch_any and "any"
  local settings = {
    frequency = values.freq and frequency_of(values.freq),
    period = positive(values.count, "-c"),
    branches = branches and expect(terms.branches(branches), "-j takes perf's kinds of branch, such as any_call,u"),
    branch_kinds = branches,
    privilege = values.all_user and "u" or values.all_kernel and "k",
    clock = values.clockid and clock_of(values.clockid),
    ring_size = values.mmap_pages and ring_size_of(values.mmap_pages),
    interval_ms = positive(values.interval_print, "-I"),
    jobs = positive(values.open_jobs, "--open-jobs"),
    is_exact = values.exact or values.print_perf_command,
    keeping = keeping.settings(values),
  }
  for key in ("switch_events data phys_data weight user_callchains kernel_callchains"):gmatch "%S+" do
    settings[key] = values[key]
  end
  add_target(settings, values, command)
  add_events(settings, sequence)
  add_call_graph(settings, values)
  add_limits(settings, values)
  return settings
end
