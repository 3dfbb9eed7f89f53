-- A plan as shell commands, for a machine that has only perf.
local attr = require "perf.record.attr"
local failure = require "perf.runtime.failure"
local probes = require "perf.record.probes"
local system = require "perf.record.system"

local COPY_FOR_UNWIND = 16384

local function line(words)
  for i, word in ipairs(words) do words[i] = system.quote(tostring(word)) end
  return table.concat(words, " ") .. "\n"
end

-- perf probe takes a number as an offset in the file, and adds __return to a name itself. It makes one event of each
-- definition, so probes that share a name become NAME, NAME_1 and so on.
local function probe_lines(list)
  local lines = {}
  for i, probe in ipairs(list) do
    local name = probe.returns and probe.name:gsub("__return$", "") or probe.name
    local definition = ("%s:%s=0x%x%s%s"):format(probes.GROUP, name, probe.offset, probe.returns and "%return" or "",
      probe.arguments and " " .. probe.arguments or "")
    lines[i] = line { "perf", "probe", "-q", "-f", "-x", probe.path, "-a", definition }
  end
  return table.concat(lines)
end

-- perf's -F and -c would thin out tracepoints too.
local function with_rate(event, plan)
  local frequency, period = attr.rate(event, plan)
  local default = event.format and period == 1 or frequency == attr.DEFAULT_FREQUENCY
  if default or plan.counting or event.spec:find "/" then return event.spec end
  local name = event.modifiers == "" and event.spec or event.spec:match "^(.*):"
  local rate = frequency and "freq=" .. frequency or "period=" .. period
  return ("%s/%s/%s"):format(name, rate, event.modifiers)
end

local function is_plain(plan)
  for _, event in ipairs(plan.events) do
    if event.format then return false end
  end
  return #plan.probes == 0 and not plan.counting
end

-- The word for -e that has the event; nil for those of a group but the first.
local function event_word(event, spell)
  if not event.members then return spell(event) end
  local words = {}
  for i, member in ipairs(event.members) do words[i] = spell(member) end
  return event == event.members[1] and "{" .. table.concat(words, ",") .. "}" or nil
end

-- perf cannot unwind while it records, so it keeps the copies of the stack.
local function call_graph_word(plan)
  if plan.call_graph == "fp" then return plan.max_stack and "fp," .. plan.max_stack or "fp" end
  return "dwarf," .. (plan.stack_size or plan.unwinds and COPY_FOR_UNWIND or attr.DWARF_COPY_SIZE)
end

local function record_line(plan, output)
  local words = plan.counting and { "perf", "stat", "record", "-I", plan.interval_ms } or { "perf", "record" }
  local function add(wanted, ...)
    if wanted then table.move({ ... }, 1, select("#", ...), #words + 1, words) end
  end
  local only_counters = is_plain(plan)
  local function spell(event) return only_counters and event.spec or with_rate(event, plan) end

  if plan.duration_ms then
    words = { "timeout", "-s", "INT", (plan.duration_ms + (plan.delay_ms or 0)) / 1000, table.unpack(words) }
  end
  add(true, "-o", output)
  add(plan.probes[1], "-e", probes.GROUP .. ":*")
  for _, event in ipairs(plan.events) do
    local word = event_word(event, spell)
    add(word, "-e", word)
    add(word and event.filter, "--filter", event.filter)
  end
  add(only_counters and plan.frequency, "-F", plan.frequency)
  add(only_counters and plan.period, "-c", plan.period)
  add(plan.call_graph, "--call-graph", call_graph_word(plan))
  add(not plan.counting, "--sample-cpu", "-k", plan.clock)
  add(plan.user_callchains, "--user-callchains")
  add(plan.kernel_callchains, "--kernel-callchains")
  add(plan.privilege, plan.privilege == "u" and "--all-user" or "--all-kernel")
  add(plan.branches, "-j", plan.branch_kinds)
  add(plan.weight, "-W")
  add(plan.delay_ms, "-D", plan.delay_ms)
  add(plan.compression, "--compression-level=" .. (plan.compression or 0))
  add(plan.max_size, "--max-size", (plan.max_size or 0) .. "B")
  add(plan.cgroups, "-G", table.concat(plan.cgroups or {}, ","))
  add(plan.switch_events, "--switch-events")
  add(plan.data, "-d")
  add(plan.phys_data, "--phys-data")
  add(plan.no_inherit, "-i")
  add(plan.ring_size, "-m", (plan.ring_size or 0) // 1024 .. "K")
  add(plan.all, "-a")
  add(plan.only_some_cpus, "-C", table.concat(plan.cpus, ","))
  add(plan.tids, "-t", table.concat(plan.tids or {}, ","))
  add(plan.user, "-u", plan.user)
  add(plan.pids and not (plan.tids or plan.user), "-p", table.concat(plan.pids or {}, ","))
  add(plan.command, "--", table.unpack(plan.command or {}))
  return line(words)
end

---@param plan perf.record.Plan
---@param output string
---@return string
return function(plan, output)
  for _, event in ipairs(plan.events) do
    if event.probe then failure.raise(("perf has no probes by name, such as %s"):format(event.name)) end
  end
  local removal = plan.probes[1] and line { "perf", "probe", "-q", "-d", probes.GROUP .. ":*" } or ""
  return probe_lines(plan.probes) .. record_line(plan, output) .. removal
end
