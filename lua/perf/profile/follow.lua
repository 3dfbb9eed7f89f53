-- Follows the samples of the one event that a profile is of. Which events have samples is not known beforehand, so
-- all that may be chosen are followed, and the first sample of a better one starts afresh.
local events = require "perf.profile.events"
local perf = require "perf"

---@class perf.FollowOptions
---@field event string? narrows the choice
---@field native boolean? ignore the samples of Python stacks
---@field quiet boolean? give no warnings
---@field interval (fun(type: perf.EventType): number?)? for a handler that counts: the nanoseconds that a count is

---@param type perf.EventType
---@param pattern string?
local function is_wanted(type, pattern)
  if not pattern then return events.can_be_profiled(type) end
  return type:matches(pattern) or events.plain_name(type.name) == events.plain_name(pattern)
end

---@param session perf.Session
---@param pattern string
local function refuse(session, pattern)
  local names = {}
  for i, type in ipairs(session.events) do names[i] = type.name end
  perf.fail(("%s has no event '%s'; it has %s"):format(session.path, pattern, table.concat(names, ", ")))
end

---The event types that may be profiled, and a rank for each name: the lowest is the most likely wanted.
---@param session perf.Session
---@param options perf.FollowOptions
---@return perf.EventType[]
---@return table<string, integer>
local function candidates(session, options)
  local types, ranks = {}, {}
  for i, type in ipairs(session.events) do
    if is_wanted(type, options.event) and not (options.native and type.name == events.PYTHON) then
      local tier = (events.has_stacks(type) and 0 or 2) + (type.tracepoint and 1 or 0)
      types[#types + 1] = type
      ranks[type.name] = ranks[type.name] or tier * #session.events + i
    end
  end
  if options.event and not types[1] then refuse(session, options.event) end
  if not types[1] and session:find(events.PYTHON) and not options.quiet then
    perf.warn "the recording has no native samples, only Python's"
  end
  return types, ranks
end

---@param types perf.EventType[]
---@param ranks table<string, integer>
---@return perf.EventType?
local function best_native_clock(types, ranks)
  local best
  for _, type in ipairs(types) do
    local is_better = not best or ranks[type.name] < ranks[best.name]
    if is_better and events.is_clock(type) then best = type end
  end
  return best
end

---@param chosen perf.EventType
---@param seen table<string, true>
local function explain(chosen, seen)
  local others = {}
  for name in pairs(seen) do others[#others + 1] = name ~= chosen.name and name or nil end
  table.sort(others)
  if others[1] then
    perf.warn(("this profile is of %s; --event chooses another: %s"):format(chosen.name, table.concat(others, ", ")))
  end
  if not events.has_stacks(chosen) then
    perf.warn(("%s was recorded without call stacks, so no callers are known: record with --call-graph dwarf")
      :format(chosen.name))
  end
end

---A handler of `e` that passes on the values of the keys, and then `e`.
---@param keys string[]
---@param handler function
local function with_values(keys, handler)
  local values = {}
  return function(e)
    for i = 1, #keys do values[i] = e[keys[i]] end
    values[#keys + 1] = e
    return handler(table.unpack(values, 1, #keys + 1))
  end
end

---@param options perf.FollowOptions
---@param keys string[] of the values that the handler takes. If `e` follows them, that sample is not the current one.
---@param start fun(type: perf.EventType, session: perf.Session): function returns a fresh handler
return function(options, keys, start)
  local seen, best_rank = {}, math.huge
  local chosen ---@type perf.EventType?
  local handle ---@type function
  local python_samples ---@type perf.PythonSamples?

  local function competing(type, rank, session)
    return function(...)
      if rank == best_rank then return handle(...) end
      seen[type.name] = true
      if rank > best_rank then return end
      best_rank, chosen, handle = rank, type, start(type, session)
      handle(...)
    end
  end

  perf.on("begin", function(session)
    local types, ranks = candidates(session, options)
    local python = not options.native and session:find(events.PYTHON) or nil
    local clock = python and best_native_clock(types, ranks)
    -- Python samples count as those of the clock, if there is one.
    if clock then ranks[clock.name] = math.min(ranks[clock.name], ranks[events.PYTHON] or math.huge) end
    for _, type in ipairs(types) do
      local handler = competing(type, ranks[type.name], session)
      if #types == 1 then chosen, handler = type, start(type, session) end
      if python and type == (clock or python) then
        local interval = options.interval and options.interval(type)
        python_samples = require "perf.profile.python"(python, clock, interval, with_values(keys, handler))
      elseif type ~= python then
        perf.on(type, keys, handler)
      end
    end
  end)

  perf.on("end", function()
    if python_samples then python_samples:finish() end
    if chosen and not options.quiet then explain(chosen, seen) end
  end)
end
