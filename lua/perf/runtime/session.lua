-- The Lua half of the session type.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local new_event_type = require "perf.runtime.event_type"
local running = require "perf.runtime.running"
local strict = require "perf.runtime.strict"

local engine = core.session

---@class perf.Header
---@field hostname? string
---@field os_release? string
---@field version? string of the recorder
---@field arch? string
---@field cpus? integer
---@field cpus_online? integer
---@field cpu_description? string
---@field cpu_id? string
---@field memory_kb? integer
---@field command_line? string[]
---@field build_ids table<string, string> by path
---@field first_time? integer
---@field last_time? integer
---@field clock? { id: integer, wall_ns: integer, clock_ns: integer }
---@field file? { modified: integer?, data_offset: integer, data_size: integer } unless it is in pipe format
---@field pipe boolean
---@field big_endian boolean
---@field features table<integer, string> each section as recorded

---@class perf.Session
---@field path string
---@field header perf.Header
---@field events perf.EventType[]
---@field time_ranges? { start: integer, stop: integer }[] those of --time
---@field thread fun(self: perf.Session, tid: integer): { pid: integer?, tid: integer, comm: string }?
---@field warnings fun(self: perf.Session): string[]
local Session = { thread = engine.thread, warnings = engine.warnings }

local counts_metatable = strict.metatable("a session's counts",
  "samples records lost late unknown first_time last_time bytes_read bytes_total partial")

---@return table<string, any>
function Session:counts()
  return setmetatable(engine.counts(self), counts_metatable)
end

local header_metatable = strict.metatable("a header", "hostname os_release version arch cpus cpus_online "
  .. "cpu_description cpu_id memory_kb command_line build_ids first_time last_time clock file pipe big_endian "
  .. "features")

local properties = {
  time_ranges = engine.time_ranges,
  path = function(session) return engine.data(session).path end,
  events = function(session)
    engine.list_events(session)
    return engine.data(session).events
  end,
  header = function(session)
    local data = engine.data(session)
    if not data.header then
      data.header = setmetatable(engine.header(session), header_metatable)
      setmetatable(data.header.features, { __tostring = function() return "(bytes)" end })
    end
    return data.header
  end,
}

---@param pattern string
---@return perf.EventType?
function Session:find(pattern)
  for _, event_type in ipairs(self.events) do
    if event_type:matches(pattern) then return event_type end
  end
end

---@param session perf.Session
---@param pattern string|perf.EventType
---@param records boolean
local function iterate(session, pattern, records)
  local wanted = setmetatable({ records = records }, {
    __index = function(wanted, index)
      wanted[index] = session.events[index]:matches(pattern)
      return wanted[index]
    end,
  })
  return function() return core.dispatch.pull(session, wanted) end
end

---@param pattern? string|perf.EventType
---@return fun(): perf.Event, table<string, any>
function Session:samples(pattern)
  return iterate(self, pattern or "sample", false)
end

---@return fun(): perf.Event, table<string, any>
function Session:records()
  return iterate(self, "sample", true)
end

---For a script that must see every thread in order to say anything right of some: from now on it does, and
---applies --pid, --tid and --comms itself.
---@return (fun(pid?: integer, tid?: integer, comm?: string): boolean)? is_selected nil if all are
function Session:take_thread_selection()
  local is_selected, context = engine.pass_all_threads(self), running.context
  if context and context.session == self then
    context.selects_threads = true
    for _, peer in ipairs(context.peers) do peer.is_selected = is_selected end
  end
  return is_selected
end

function Session:close()
  engine.close(self)
  local data = engine.data(self)
  local on_close = data.on_close
  data.on_close = nil
  if on_close then on_close(self) end
end

local metatable = engine.metatable
metatable.__close = Session.close

local free = metatable.__gc

function metatable.__gc(session)
  pcall(Session.close, session) -- for its warnings; one that failed to open has nothing to close
  free(session)
end

function metatable.__index(session, key)
  if Session[key] then return Session[key] end
  if properties[key] then return (properties[key](session)) end
  local names = {}
  for _, members in ipairs { Session, properties } do
    for name in pairs(members) do names[#names + 1] = name end
  end
  strict.no_such_key("a session", key, names, 2)
end

function metatable.__pairs(session)
  local values = {}
  for key in pairs(properties) do values[key] = session[key] end
  return pairs(values)
end

function metatable.__tostring(session)
  return "session of " .. session.path
end

local OPTIONS = strict.metatable("the options of perf.open", "symfs kallsyms vmlinux buildid_dir demangle debuginfod "
  .. "cpu comms pid tid dsos symbols time switch_on switch_off show_on_off_events formats inline max_stack live "
  .. "as_written single_thread guided name")

local session = {}

---@param path string
---@param options? table<string, any>
---@param on_close? fun(session: perf.Session)
---@return perf.Session
function session.open(path, options, on_close)
  for key in pairs(options or {}) do OPTIONS.__index(nil, key) end
  local name = options and options.name or path
  local data = { path = name, events = setmetatable({}, core.events.described), on_close = on_close }
  function data.add_event(description)
    data.events[description.index] = new_event_type(description)
    return data.events[description.index]
  end
  function data.fail(message)
    if message:find "^%-%-%S+ .*: expected " then failure.usage(message) end
    failure.raise(("%s: %s"):format(name == "-" and "standard input" or name, message))
  end
  return engine.open(path, options or {}, data)
end

return session
