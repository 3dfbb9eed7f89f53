-- The length of each CPU's run queue over time.
local memo = require "perf.models.memo"

local LOADS = { { "1 task", "#2f9e63" }, { "2 tasks", "#f0a62e" }, { "3 or more", "#d8484e" } }

---@class perf.sched.Queues
---@field place fun(thread: perf.sched.Thread, cpu: integer?, time: integer) puts it in that CPU's queue, or in none
---@field rows fun(now: integer): table<integer, table> each CPU's totals; any other has those of an empty queue

---@param timeline? perf.Timeline where to draw them
---@return perf.sched.Queues
return function(timeline)
  local group, styles = timeline and timeline:group { name = "CPUs", pinned = true }, {}
  for i, load in ipairs(LOADS) do
    styles[i] = timeline and timeline:style { name = load[1], color = load[2], busy = true, value = "queue of" }
  end
  local fullest, cpu_of, first = styles[#LOADS], {}, math.maxinteger
  local queues = memo(function(cpu)
    return { length = 0, since = 0, ns_at = {}, lane = group and group:lane { name = "CPU " .. cpu, rank = cpu } }
  end)

  local function resize(queue, change, time)
    local length, since = queue.length, queue.since
    queue.length = length + change
    if time <= since then return end
    queue.since = time
    if length == 0 then
      if time < first then first = time end
      return
    end
    local ns_at, lane = queue.ns_at, queue.lane
    ns_at[length] = (ns_at[length] or 0) + (time - since)
    if lane then lane:add(since, time, styles[length] or fullest, nil, length) end
  end

  local function place(thread, cpu, time)
    local from = cpu_of[thread]
    if from == (cpu or false) then return end
    if from then resize(queues[from], -1, time) end
    if cpu then resize(queues[cpu], 1, time) end
    cpu_of[thread] = cpu or false
  end

  local function rows(now)
    local found = memo(function(cpu)
      return {
        cpu = cpu, span_ms = math.max(now - first, 0) / 1e6, task_ms = 0, overloaded_ms = 0, max_length = 0,
        moved_in = 0, moved_out = 0,
      }
    end)
    for cpu, queue in pairs(queues) do
      local row = found[cpu]
      for length, ns in pairs(queue.ns_at) do
        row.task_ms, row.max_length = row.task_ms + length * ns / 1e6, math.max(row.max_length, length)
        if length > 1 then row.overloaded_ms = row.overloaded_ms + ns / 1e6 end
      end
    end
    return found
  end

  return { place = place, rows = rows }
end
