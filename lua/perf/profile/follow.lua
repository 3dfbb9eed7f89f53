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

---@class perf.Candidate an event that may be profiled
---@field name string
---@field types perf.EventType[] one for each kind of core
---@field rank integer the lowest is the most likely wanted

---@param session perf.Session
---@param options perf.FollowOptions
---@return perf.Candidate[]
local function candidates(session, options)
  local list, by_name = {}, {}
  for i, type in ipairs(session.events) do
    if is_wanted(type, options.event) and not (options.native and type.name == events.PYTHON) then
      local name = events.name_on_any_core(type.name)
      if by_name[name] then
        by_name[name].name = name
      else
        local tier = (events.has_stacks(type) and 0 or 2) + (type.tracepoint and 1 or 0)
        by_name[name] = { name = type.name, types = {}, rank = tier * #session.events + i }
        table.insert(list, by_name[name])
      end
      table.insert(by_name[name].types, type)
    end
  end
  if options.event and not list[1] then refuse(session, options.event) end
  return list
end

---Takes the Python samples out of the contest, if they can count as those of a clock.
---@param list perf.Candidate[]
---@return perf.Candidate? carrier the one that gets them
local function assign_python(list)
  local clock, python_index
  for i, candidate in ipairs(list) do
    if candidate.name == events.PYTHON then python_index = i end
    if events.is_clock(candidate.types[1]) and not (clock and clock.rank < candidate.rank) then clock = candidate end
  end
  if clock and python_index then clock.rank = math.min(clock.rank, table.remove(list, python_index).rank) end
  return clock or list[python_index]
end

---@param chosen perf.Candidate
---@param seen table<string, true>
local function explain(chosen, seen)
  local others = {}
  for name in pairs(seen) do others[#others + 1] = name ~= chosen.name and name or nil end
  table.sort(others)
  if others[1] then
    perf.warn(("this profile is of %s; --event chooses another: %s"):format(chosen.name, table.concat(others, ", ")))
  end
  if not events.has_stacks(chosen.types[1]) then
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
---@param start fun(type: perf.EventType, session: perf.Session, name: string): function returns a fresh handler
return function(options, keys, start)
  local seen = {}
  local chosen ---@type perf.Candidate?
  local handle ---@type function
  local python_samples ---@type perf.PythonSamples?

  local function choose(candidate, session)
    chosen, handle = candidate, start(candidate.types[1], session, candidate.name)
    return handle
  end

  local function competing(candidate, session)
    return function(...)
      if candidate == chosen then return handle(...) end
      seen[candidate.name] = true
      if not chosen or candidate.rank < chosen.rank then choose(candidate, session)(...) end
    end
  end

  perf.on("begin", function(session)
    local list, python = candidates(session, options), session:find(events.PYTHON)
    local carrier = python and not options.native and assign_python(list)
    if python and not list[1] and not options.quiet then
      perf.warn "the recording has no native samples, only Python's"
    end
    for _, candidate in ipairs(list) do
      local handler = list[2] and competing(candidate, session) or choose(candidate, session)
      if python and candidate == carrier then
        local interval = options.interval and options.interval(candidate.types[1])
        local native = candidate.name ~= events.PYTHON and candidate.types or {}
        python_samples = require "perf.profile.python"(python, native, interval, with_values(keys, handler))
      else
        for _, type in ipairs(candidate.types) do perf.on(type, keys, handler) end
      end
    end
  end)

  perf.on("end", function()
    if python_samples then python_samples:finish() end
    if chosen and not options.quiet then explain(chosen, seen) end
  end)
end
