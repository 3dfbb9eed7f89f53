-- The model behind every profile: weights by group (a thread, say) and stack.
local core = require "perf.core"
local perf = require "perf"

local profile = {}

--- A callpath or callchain, or frame names joined by ";" with the root first.
---@alias perf.ProfileStack perf.Callchain|string

---@class perf.Profile
---@field unit string what a weight counts: "ns", "samples", an event's name
---@field event string? the event that was sampled
---@field grouped boolean? whether the stacks have groups
---@field tally any the weights, from core.profiles.tally()
local Profile = {}
Profile.__index = Profile

---@param unit string? what the weights count; "samples" if not given
---@return perf.Profile
function profile.new(unit)
  return setmetatable({ unit = unit or "samples", tally = core.profiles.tally() }, Profile)
end

---@param group string the root frame, such as a thread's name; "" for none
---@param stack perf.ProfileStack
---@param weight integer
function Profile:add(group, stack, weight)
  self.grouped = group ~= ""
  if type(stack) ~= "string" then return self.tally:add(group, stack, weight) end
  self.tally:add_line(self.grouped and core.profiles.label(group) .. ";" .. stack or stack, weight)
end

--- Iterates over group, stack and weight. Stacks that were added as text are left out.
---@return fun(): string, perf.Callchain, integer
function Profile:stacks() return self.tally:stacks() end

---@class perf.ProfileTotal
---@field group string
---@field frame perf.Frame the first that was seen in the place
---@field self integer the weight of the stacks that end there
---@field total integer the weight of those that pass through it, each counted once

--- What each group spent in each place. Stacks that were added as text are left out.
---@param place_of fun(frame: perf.Frame): any frames for which it gives equal values are one place
---@return perf.ProfileTotal[]
function Profile:totals(place_of)
  local firsts, places, frames = {}, {}, self.tally:frames()
  for number, frame in ipairs(frames) do
    local place = place_of(frame)
    places[number] = firsts[place] or number
    firsts[place] = places[number]
  end
  local totals = self.tally:totals(places)
  for _, total in ipairs(totals) do total.frame, total.place = frames[total.place], nil end
  return totals
end

--- Text from a recording as the name of one frame.
---@type fun(text: string): string
profile.frame_name = core.profiles.label

--- For a table's `measures`: the event without its precision, which perf chooses by the machine.
---@return string?
function Profile:measures()
  return self.event and self.event:gsub(":([ukhIGHpP]+)$", function(modifiers)
    local rest = modifiers:gsub("[pP]", "")
    return rest == "" and "" or ":" .. rest
  end) or nil
end

---@class perf.ProfileTable
---@field key string? "stacks" if not given
---@field title string?
---@field annotate boolean? end kernel, JIT and inlined frames with _[k], _[j] and _[i]
---@field only string[]? the formats that show the table; JSON and CSV if not given
---@field as_text boolean? the format "text" is folded lines too

-- By a report's table: what it was made from, which is quicker to draw than its rows.
local origins = setmetatable({}, { __mode = "k" })

--- Adds a table of "group;root;...;leaf" and weights to a report.
---@param report perf.Report
---@param settings perf.ProfileTable
---@return string key
function Profile:table(report, settings)
  local key = settings.key or "stacks"
  local tally, annotations = self.tally, settings.annotate and "add" or "keep"
  report:table {
    key = key,
    title = settings.title or "Stacks",
    measures = self:measures(),
    columns = { { "weight", title = self.unit, merge = "sum" }, { "stack", merge = "key" } },
    rows = function() return tally:rows(annotations) end,
    sort = "weight",
    limit = 50,
    only = settings.only or { "json", "csv" },
  }
  origins[report.tables[key]] = { tally = tally, annotations = annotations }
  return key
end

--- Adds the table, and the format "folded".
---@param report perf.Report
---@param settings perf.ProfileTable?
function Profile:report(report, settings)
  settings = settings or {}
  report:view("folded", { table = self:table(report, settings), as_text = settings.as_text })
end

local function each_row(report, key, visit)
  for _, row in ipairs(report:rows(key, true) or {}) do visit(tostring(row.stack), math.tointeger(row.weight) or 0) end
end

--- For a view: the tally of such a table, which may have come from a file, and the annotations that its lines have.
---@param report perf.Report
---@param key string
---@param base_key string? another table, whose weights become the second ones
---@return any tally
---@return "add"|"keep" annotations
function profile.tally_of(report, key, base_key)
  local origin = not base_key and origins[report.tables[key]]
  if origin then return origin.tally, origin.annotations end
  local tally = core.profiles.tally()
  each_row(report, key, function(line, weight) tally:add_line(line, weight) end)
  each_row(report, base_key, function(line, weight) tally:add_line(line, 0, weight) end)
  return tally, "keep"
end

--- For a declaration's `record`: whole stacks, also of code without frame pointers.
profile.record = { call_graph = "dwarf" }

profile.event_option = { "--event", argument = "NAME", help = "the event to profile, if there are several" }

--- The options of every script that profiles samples, followed by the script's own.
---@param own table options, and under `group` the default of --group
---@return table[]
function profile.options(own)
  return {
    profile.event_option,
    { "--count", help = "count samples, instead of adding up their periods" },
    {
      "--group",
      argument = "WHAT",
      choices = { "comm", "process", "thread", "none" },
      default = own.group or "comm",
      help = "keep apart thread names, processes, threads or nothing",
    },
    table.unpack(own),
  }
end

--- For a declaration's `applies`: whether the recording samples code, as opposed to tracing it.
---@param session table
---@return boolean
function profile.applies(session)
  for _, type in ipairs(session.events) do
    if type.has.ip and not type.tracepoint and not type.name:find "^dummy" then return true end
  end
  return false
end

-- The event types that may be profiled, and a rank for each name: the lowest is the most likely wanted.
local function candidates(session, pattern)
  local types, ranks, names = {}, {}, {}
  for i, type in ipairs(session.events) do
    names[i] = type.name
    if not pattern or type:matches(pattern) then
      local tier = ((type.has.callchain or type.has.user_stack) and 0 or 2) + (type.tracepoint and 1 or 0)
      types[#types + 1] = type
      ranks[type.name] = ranks[type.name] or tier * #session.events + i
    end
  end
  if pattern and #types == 0 then
    perf.fail(("%s has no event '%s'; it has %s"):format(session.path, pattern, table.concat(names, ", ")))
  end
  return types, ranks
end

local function explain_choice(chosen, seen)
  local others = {}
  for name in pairs(seen) do others[#others + 1] = name ~= chosen and name or nil end
  if #others == 0 then return end
  table.sort(others)
  perf.warn(("this profile is of %s; --event chooses another: %s"):format(chosen, table.concat(others, ", ")))
end

--- Follows the samples of one event of the script's recording, and says which if there was a choice. Which events
--- have samples is not known beforehand, so the first sample of a better one starts afresh.
---@param pattern string? narrows the choice
---@param keys string[]? of the values that the handler takes; without them it takes `e`
---@param start fun(type: perf.EventType, session: perf.Session): function returns a fresh handler
function profile.follow(pattern, keys, start)
  local seen, best, chosen = {}, math.huge, nil
  local handle ---@type function
  local function on(type, handler)
    if keys then perf.on(type, keys, handler) else perf.on(type, handler) end
  end
  perf.on("begin", function(session)
    local types, ranks = candidates(session, pattern)
    if #types == 1 then return on(types[1], start(types[1], session)) end
    for _, type in ipairs(types) do
      local rank = ranks[type.name]
      on(type, function(...)
        if rank == best then return handle(...) end
        seen[type.name] = true
        if rank > best then return end
        best, chosen, handle = rank, type.name, start(type, session)
        handle(...)
      end)
    end
  end)
  perf.on("end", function() explain_choice(chosen, seen) end)
end

--- A handler of comm, pid, tid and more, which passes the more to the thread's own handler. `start` makes that.
--- A thread that changes its name, as in an exec, starts again.
---@param start fun(comm: string, pid: integer?, tid: integer?): function
---@return function
function profile.by_thread(start)
  local by_comm = {}
  return function(comm, pid, tid, ...)
    local handlers, key = by_comm[comm] or {}, (pid or -1) << 32 ~ (tid or -1)
    if not handlers[key] then by_comm[comm], handlers[key] = handlers, start(comm, pid, tid) end
    return handlers[key](...)
  end
end

--- What the periods of an event count.
---@param type table
---@return string
function profile.unit(type)
  local is_clock = type.attr.type == 1 and type.attr.config <= 1 -- cpu-clock and task-clock
  return is_clock and "ns" or type.name
end

--- Gives the group of a thread.
---@alias perf.ProfileGrouping fun(comm: string, pid: integer?, tid: integer?, session: perf.Session): string

---@type table<string, perf.ProfileGrouping>
local GROUPINGS = {
  thread = function(comm, pid, tid) return ("%s-%d/%d"):format(comm, pid or -1, tid or -1) end,
  process = function(comm, pid, _, session)
    local leader = session:thread(pid or -1)
    return ("%s-%d"):format(leader and leader.comm or comm, pid or -1)
  end,
}

local function grouped(add, group, session)
  if group == "comm" then return add end
  if group == "none" then return function() add() end end
  return profile.by_thread(function(comm, pid, tid)
    local name = (GROUPINGS[group] or group)(comm, pid, tid, session)
    return function() add(name) end
  end)
end

---@class perf.ProfileOptions
---@field event string?
---@field count boolean?
---@field group "comm"|"process"|"thread"|"none"|perf.ProfileGrouping|nil
---@field detail "address"|"function"|"binary"|nil what a frame stands for; a function if not given

--- The profile of the script's recording, which fills as the samples arrive.
---@param options perf.ProfileOptions?
---@return perf.Profile
function profile.attach(options)
  options = options or {}
  local self, group = profile.new(), options.group or "comm"
  local keys = (group == "comm" or group == "none") and { "comm" } or { "comm", "pid", "tid" }
  profile.follow(options.event, keys, function(type, session)
    self.tally, self.grouped = core.profiles.tally(), group ~= "none"
    self.event, self.unit = type.name, options.count and "samples" or profile.unit(type)
    return grouped(self.tally:sampler(session, options.count, options.detail), group, session)
  end)
  perf.on("end", function()
    if #self.tally == 0 then perf.warn("there are no samples" .. (self.event and " of " .. self.event or "")) end
  end)
  return self
end

--- The profile of another recording, made as the running script made `like`. That script must have the options of
--- `profile.options` and a table "stacks".
---@param path string
---@param like perf.Profile
---@return perf.Profile
function profile.of(path, like)
  local context, session = perf.context(), {}
  local shared = "symfs kallsyms vmlinux buildid_dir demangle debuginfod inline max_stack comms dsos symbols"
  for name in shared:gmatch "%S+" do session[name] = (context.settings.session or {})[name] end
  local args = { "--group", context.options.group, "--event", like.event or "sample" }
  args[#args + 1] = context.options.count and "--count" or nil

  local report, other = perf.run(context.path, path, { args = args, session = session }), profile.new(like.unit)
  other.event = like.event
  each_row(report, "stacks", function(line, weight) other:add("", line, weight) end)
  for _, warning in ipairs(report.warnings) do perf.warn(path .. ": " .. warning) end
  return other
end

return profile
