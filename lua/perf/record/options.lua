-- The command line of `perfscript record`. Its flags mean what they do in `perf record`.
local abi = require "perf.format.abi"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local options = {}

---@type perf.OptionGroup[]
options.groups = {
  {
    title = "What to record",
    options = {
      { "-s --script", argument = "SCRIPT", help = "record what this script declares, then run it" },
      { "-e --event", argument = "EVENTS", many = true, help = "record these instead; cycles if there is no script" },
      { "-p --pid", argument = "PIDS", help = "running processes" },
      { "-a --all-cpus", help = "the whole machine" },
      { "-C --cpu", argument = "LIST", help = "only these CPUs, such as 0,2-3" },
      { "-i --no-inherit", help = "leave out threads and children that start later" },
      { "-F --freq", argument = "HZ", help = "samples a second, or max; 4000 if not given" },
      { "-c --count", argument = "PERIOD", type = "integer", help = "one sample in so many events" },
      { "-g", help = "call stacks, by frame pointers" },
      { "--call-graph", argument = "fp|dwarf[,BYTES]", help = "call stacks, by this method" },
      { "--switch-events", help = "context switches" },
      { "-d --data", help = "data addresses" },
      { "--phys-data", help = "physical data addresses" },
      { "-k --clockid", argument = "CLOCK", help = "the timestamps' clock; monotonic if not given" },
      { "-I --interval-print", argument = "MS", type = "integer", help = "how often counters are read" },
      { "-m --mmap-pages", argument = "SIZE", help = "each CPU's buffer, in pages or as 512K or 16M" },
      { "--open-jobs", argument = "N", type = "integer", help = "open the events on this many threads" },
    },
  },
  {
    title = "Output",
    options = {
      { "-o --output", argument = "DATA", help = "the recording: perf.data, or none with --live; - is a pipe" },
      { "--report", argument = "FILE", help = "write the script's result here" },
      { "--format", argument = "FORMAT", help = "text, json, csv, html or one of the script's" },
      { "--fail-if", argument = "EXPR", many = true, help = "exit 1 if this Lua expression holds of the report" },
      { "--arg", argument = "WORD", help = "pass a word to the script" },
      { "--live", help = "handle events as they come, and keep the report on the terminal" },
      { "--print-perf-command", help = "only print the perf commands that record the same" },
      { "-q --quiet", help = "no summary" },
      { "-h --help", help = "show this, with the script's options if -s is given" },
    },
  },
}

local MAX_STACK_COPY, MAX_RING = 65528, 1 << 30
local CLOCK_ALIASES = { mono = "monotonic", raw = "monotonic_raw", real = "realtime", boot = "boottime" }
local UNITS = { [""] = core.record.page_size, K = 1 << 10, M = 1 << 20, G = 1 << 30 }

local function expect(holds, message)
  if not holds then failure.usage(message) end
  return holds
end

local function positive(value, flag)
  expect(not value or value > 0, flag .. " takes a positive number")
  return value
end

local function frequency_of(word)
  local hertz = word == "max" and system.setting "perf_event_max_sample_rate" or math.tointeger(tonumber(word))
  return positive(hertz or 0, "-F")
end

local function pids_of(list)
  local pids = {}
  for word in (list .. ","):gmatch "(.-)," do
    pids[#pids + 1] = expect(word:find "^%d+$" and math.tointeger(tonumber(word)), "-p takes pids, such as 12,34")
  end
  return pids
end

local function specs_of(lists)
  local specs = {}
  for _, list in ipairs(lists) do
    local more = events.split_list(list)
    table.move(more, 1, expect(more[1] and #more, "-e takes the name of an event"), #specs + 1, specs)
  end
  return specs[1] and specs
end

local function call_graph_of(values)
  if not values.call_graph or values.call_graph == "fp" then return (values.call_graph or values.g) and "fp" end
  if values.call_graph == "dwarf" then return "dwarf" end
  local size = tonumber(values.call_graph:match "^dwarf,(%d+)$" or "")
  expect(size and size > 0 and size <= MAX_STACK_COPY, "--call-graph takes fp, dwarf, or dwarf,BYTES under 64K")
  return "dwarf", (size + 7) // 8 * 8
end

-- Rounded up to a power of two, as the kernel wants.
local function ring_size_of(text)
  local number, unit = text:match "^(%d+)([KMG]?)$"
  local wanted = number and tonumber(number .. ".0") * UNITS[unit]
  expect(wanted and wanted > 0 and wanted <= MAX_RING, "-m takes a number of pages, or a size from 4K to 1G")
  local size = core.record.page_size
  while size < wanted do size = size * 2 end
  return size
end

---@param values table<string, any>
---@param command string[]
---@return perf.record.Settings
function options.settings(values, command)
  expect(command[1] or values.pid or values.all_cpus or values.cpu, "say what to record: -p PID, -a, or -- COMMAND")
  expect(not (values.pid and values.all_cpus), "-a and -p exclude each other")
  expect(not (values.freq and values.count), "-F and -c exclude each other")
  local clock = values.clockid and values.clockid:lower():gsub("^clock_", "")
  clock = CLOCK_ALIASES[clock] or clock
  expect(not clock or abi.CLOCKS[clock], "-k takes monotonic, monotonic_raw, realtime, boottime or tai")
  local call_graph, stack_size = call_graph_of(values)
  return {
    command = command[1] and command,
    pids = values.pid and pids_of(values.pid),
    all = values.all_cpus or not command[1] and not values.pid,
    cpus = values.cpu and expect(system.ranges(values.cpu), "-C takes a list such as 0,2-3"),
    specs = specs_of(values.event),
    frequency = values.freq and frequency_of(values.freq),
    period = positive(values.count, "-c"),
    call_graph = call_graph,
    stack_size = stack_size,
    switch_events = values.switch_events,
    data = values.data,
    phys_data = values.phys_data,
    no_inherit = values.no_inherit,
    clock = clock,
    ring_size = values.mmap_pages and ring_size_of(values.mmap_pages),
    interval_ms = positive(values.interval_print, "-I"),
    jobs = positive(values.open_jobs, "--open-jobs"),
  }
end

return options
