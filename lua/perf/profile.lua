-- The model behind every profile: weights by group (a thread, say) and stack.
local core = require "perf.core"
local events = require "perf.profile.events"
local perf = require "perf"

local profile = {}

--- A callpath or callchain, or frame names joined by ";" with the root first.
---@alias perf.ProfileStack perf.Callchain|string

---@class perf.Profile
---@field unit string what a weight counts: "ns", "samples", an event's name
---@field event string? the event that was sampled
---@field grouped boolean? whether the stacks have groups
---@field labelled boolean? whether those end with a pid or a tid
---@field is_cpu_time boolean?
---@field tally perf.core.Tally
---@field filter perf.core.StackFilter?
local Profile = {}
Profile.__index = Profile

---@class perf.ProfileOptions: perf.FollowOptions
---@field count boolean?
---@field group "comm"|"process"|"thread"|"none"|perf.ProfileGrouping|nil
---@field detail "address"|"function"|"binary"|nil what a frame stands for; a function if not given
---@field timed boolean? keep when each weight was added, for the page's time strip
---@field focus string[]?
---@field hide string[]?
---@field hide_binary string[]?
---@field collapse_recursion boolean?

--- What the options that reshape stacks ask for; nil if none was given.
---@param options perf.ProfileOptions
---@return perf.core.StackFilter?
function profile.filter(options)
  local focus, hide, hide_binary = options.focus or {}, options.hide or {}, options.hide_binary or {}
  if not (focus[1] or hide[1] or hide_binary[1] or options.collapse_recursion) then return nil end
  return core.profiles.filter(focus, hide, hide_binary, options.collapse_recursion)
end

---@param unit string? what the weights count; "samples" if not given
---@param options perf.ProfileOptions? `timed`, and those that reshape stacks
---@return perf.Profile
function profile.new(unit, options)
  options = options or {}
  local tally = core.profiles.tally(options.timed)
  return setmetatable({ unit = unit or "samples", tally = tally, filter = profile.filter(options) }, Profile)
end

---@param group string the root frame, such as a thread's name; "" for none
---@param stack perf.ProfileStack
---@param weight integer
---@param time integer? in nanoseconds of the recording's clock
function Profile:add(group, stack, weight, time)
  self.grouped = group ~= ""
  if type(stack) == "string" then
    return self.tally:add_line(self.grouped and core.profiles.label(group) .. ";" .. stack or stack, weight, 0, time)
  end
  local left = not self.filter and stack or self.filter:apply(stack)
  if left then self.tally:add(group, left, weight, time) end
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
  local totals = self.tally:totals(places) --[[@as table[] ]]
  for _, total in ipairs(totals) do total.frame, total.place = frames[total.place], nil end
  return totals
end

--- Text from a recording as the name of one frame.
---@type fun(text: string): string
profile.frame_name = core.profiles.label

--- For a table's `measures`.
---@return string?
function Profile:measures() return self.event and events.plain_name(self.event) end

--- How the weights are shown in a table: the last word of a column's name, and what to divide them by.
---@return "ms"|"samples"|"events"
---@return number?
function Profile:shown_unit()
  if self.unit == "ns" then return "ms", 1e6 end
  return self.unit == "samples" and "samples" or "events"
end

--- For `report:headline`: the weight of all the samples.
---@return perf.Headline
function Profile:headline()
  local unit, divisor = self:shown_unit()
  local total = self.tally:total()
  local title = divisor and (self.is_cpu_time and "CPU time" or "Time") or self.unit
  local value = divisor and total / divisor or total
  return { key = "self_" .. unit, title = title, value = value, merge = "sum", better = "lower" }
end

--- For the `task` of a column of groups: what --diff must allow for in their names.
---@return "name"|"label"|nil
function Profile:task() return self.grouped and (self.labelled and "label" or "name") or nil end

---@class perf.ProfileTable
---@field key string? "stacks" if not given
---@field title string?
---@field annotate boolean? end kernel, JIT and inlined frames with _[k], _[j] and _[i]
---@field only string[]? the formats that show the table; JSON and CSV if not given
---@field as_text boolean? the format "text" is folded lines too

--- For a table's `stacks`. Rows lack source lines, so a page is drawn from the tally, and that of a merge from a sum.
---@param tally perf.core.Tally
---@param annotations perf.core.Annotations
---@return perf.Stacks
local function stacks_of(tally, annotations)
  local function add_to(sum)
    sum = sum or stacks_of(core.profiles.tally(), annotations)
    tally:add_to(sum.tally)
    return sum
  end
  return { tally = tally, annotations = annotations, add_to = add_to }
end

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
    columns = {
      { "weight", title = self.unit, merge = "sum" },
      { "stack", merge = "key", folded = true, task = self:task() },
    },
    stacks = stacks_of(tally, annotations),
    rows = function() return tally:rows(annotations) end,
    sort = "weight",
    limit = 50,
    only = settings.only or { "json", "csv" },
  }
  return key
end

--- Adds the table, and the format "folded".
---@param report perf.Report
---@param settings perf.ProfileTable?
function Profile:report(report, settings)
  settings = settings or {}
  report:view("folded", { table = self:table(report, settings), as_text = settings.as_text })
end

--- For a declaration's `record`: whole stacks, also of code without frame pointers, and Python's.
profile.record = { call_graph = "unwind", python = "stacks" }

--- Options that reshape stacks, for `profile.new` and `profile.filter`, followed by the script's own.
---@param own perf.Option[]
---@return perf.Option[]
function profile.stack_options(own)
  return {
    { "--focus", argument = "FUNCTION", many = true, help = "keep only this function and its callees; * is any text" },
    { "--hide", argument = "FUNCTION", many = true, help = "charge this function to its callers; * is any text" },
    { "--hide-binary", argument = "FILE_NAME", many = true, help = "the same for all the code of a binary" },
    { "--collapse-recursion", help = "show a function once in each stack" },
    table.unpack(own),
  }
end

--- The same, and the options that choose samples, for `profile.follow`.
---@param own perf.Option[]
---@return perf.Option[]
function profile.sample_options(own)
  return {
    { "--event", argument = "NAME", help = "the event to profile, if there are several" },
    { "--native", help = "show the Python interpreter's own functions, and not the program's" },
    table.unpack(profile.stack_options(own)),
  }
end

--- The same, and the options that weigh and group samples, for `profile.attach`.
---@param own table options, and under `group` the default of --group
---@return perf.Option[]
function profile.options(own)
  return profile.sample_options {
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
---@param session perf.Session
---@return boolean
function profile.applies(session)
  for _, type in ipairs(session.events) do
    if events.samples_code(type) then return true end
  end
  return false
end

profile.follow = require "perf.profile.follow"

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
  if group == "none" then return function(_, e) add(nil, e) end end
  return profile.by_thread(function(comm, pid, tid)
    local name = (GROUPINGS[group] or group)(comm, pid, tid, session)
    return function(e) add(name, e) end
  end)
end

-- Python samples come at another rate than native ones, so beside those they are counted by the time that they cover.
---@param type perf.EventType
local function counting_interval(type) return type.name ~= events.PYTHON and events.interval(type) or nil end

--- The profile of the script's recording, which fills as the samples arrive.
---@param options perf.ProfileOptions?
---@param more perf.ProfileOptions? what the script adds to its user's options
---@return perf.Profile
function profile.attach(options, more)
  local given = { group = "comm" }
  for key, value in pairs(options or {}) do given[key] = value end
  for key, value in pairs(more or {}) do given[key] = value end
  given.interval = given.count and counting_interval or nil

  local self, group = profile.new(nil, given), given.group
  self.grouped, self.labelled = group ~= "none", GROUPINGS[group] ~= nil
  local keys = (group == "comm" or group == "none") and { "comm" } or { "comm", "pid", "tid" }
  profile.follow(given, keys, function(type, session, name)
    self.tally, self.event = core.profiles.tally(given.timed), name
    self.is_cpu_time = events.is_clock(type) or type.name == events.PYTHON
    self.unit = given.count and "samples" or events.weighs_time(type) and "ns" or name
    return grouped(self.tally:sampler(session, given.count, given.detail, self.filter), group, session)
  end)
  perf.on("end", function()
    if #self.tally > 0 or given.quiet then return end
    local text = "there are no samples" .. (self.event and " of " .. self.event or "")
    if self.filter then return perf.warn(text .. " that --focus and --hide leave") end
    perf.context():warn_of_nothing(text)
  end)
  return self
end

return profile
