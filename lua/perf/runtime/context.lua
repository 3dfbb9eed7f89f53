-- One run of one script: its handlers, timers, warnings and report.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

---@alias perf.Listener { what: string|perf.EventType, call: function, positional: boolean, keys: string[]? }

---@class perf.Context
---@field name string
---@field path string
---@field declaration perf.Declaration
---@field options table<string, any>
---@field format string
---@field live boolean
---@field session? perf.Session
---@field output file*
---@field output_path? string
---@field globals table<string, any>
---@field error? perf.Failure why the script failed
---@field settings perf.RunSettings
---@field listeners perf.Listener[]
---@field warnings string[]
---@field stopped boolean
---@field peers perf.Context[] those that share its session, itself among them
---@field selects_threads? boolean it has taken the selection of threads over
---@field is_selected? function the selection, once any script has taken it from the session
---@field package warned table<string, true>
---@field package was_cut_short? boolean
---@field processed_event? perf.Event that of the latest `process_event`
---@field package explain function
---@field package timers perf.Timer[]
---@field package opened table<perf.Session, true>
local Context = {}
Context.__index = Context

local context = {}

---The one whose code is running.
---@type perf.Context?
context.current = nil

---@param path string
---@param settings perf.RunSettings
---@return perf.Context
function context.new(path, settings)
  return setmetatable({
    name = require("perf.runtime.script").name(path),
    path = path,
    settings = settings,
    declaration = {},
    options = {},
    format = settings.format or "text",
    live = settings.live or false,
    output = settings.output or io.stdout,
    output_path = settings.output_path,
    listeners = {},
    warnings = {},
    warned = {},
    stopped = false,
    peers = {},
    timers = {},
    opened = setmetatable({}, { __mode = "k" }),
  }, Context)
end

---@param e perf.Event
---@return string
local function describe_event(e)
  local time = e.time and (" at %d.%09d"):format(e.time // 1000000000, e.time % 1000000000) or ""
  return ("%s%s in %s (tid %s)"):format(e.name, time, e.comm, e.tid or "unknown")
end

---The message handler: what a script's author needs to find the fault.
---@param self perf.Context
---@param problem any
---@return perf.Failure
local function explain(self, problem)
  if failure.is(problem) then return problem end
  local message = tostring(problem)
  if message:find "^attempt to yield" then message = "a handler or timer cannot yield" end
  -- What lies below the script is ours, and of no help.
  message = debug.traceback(message, 2):gsub("\n\t%[C%]: in function 'xpcall'.*", "")
    :gsub("\n\t%[C%]: in function 'perf%.core%.dispatch'.*", ""):gsub("\n\t%(%.%.%.tail calls%.%.%.%)$", "")
  local e = self.session and core.dispatch.current_event(self.session)
  return failure.new(e and message .. "\nwhile handling " .. describe_event(e) or message)
end

---@param self perf.Context
---@param previous? perf.Context
---@param ok boolean
local function leave(self, previous, ok, ...)
  context.current = previous
  if ok then return ... end
  local problem = ...
  self.error = self.error or (failure.is(problem) and problem or failure.new(self.name .. ": " .. tostring(problem)))
  self:stop()
end

---Runs some of the script's code, unless it has failed. An error goes to `self.error`.
---@param action function
function Context:call(action, ...)
  if self.error then return end
  local previous = context.current
  context.current = self
  self.explain = self.explain or function(problem) return explain(self, problem) end
  return leave(self, previous, xpcall(action, self.explain, ...))
end

---`call` for a handler of events, at half the cost. It leaves `context.current` set.
---@param handler function
---@return function
function Context:guard(handler)
  local explain_own = self.explain
  return function(...)
    context.current = self
    local ok, problem = self.error ~= nil, nil
    if not ok then ok, problem = xpcall(handler, explain_own, ...) end
    if not ok then leave(self, self, false, problem) end
  end
end

---Raises the script's error, unless the caller asked to look at `self.error` itself.
function Context:check()
  if self.error and self.error.status ~= 0 and not self.settings.isolate then error(self.error) end
end

---@param what string|perf.EventType
---@param handler function
---@param positional? boolean
---@param keys? string[]
function Context:listen(what, handler, positional, keys)
  table.insert(self.listeners, { what = what, call = handler, positional = positional or false, keys = keys })
  if self.session then core.dispatch.reroute(self.session) end
end

---@param what string
---@return boolean
function Context:listens_to(what)
  for _, listener in ipairs(self.listeners) do
    if listener.what == what then return true end
  end
  return false
end

---Calls the handlers of "begin", "end" or "report", those that they add included.
---@param moment string
function Context:announce(moment, argument)
  for _, listener in ipairs(self.listeners) do
    if listener.what == moment then self:call(listener.call, argument) end
  end
end

---@param text string
function Context:warn(text)
  if not self.warned[text] then table.insert(self.warnings, text) end
  self.warned[text] = true
end

function Context:stop()
  self.stopped = true
  self:cancel_timers()
  if not self.session then return end
  core.dispatch.reroute(self.session)
  for _, peer in ipairs(self.peers) do
    if not peer.stopped then return end
  end
  core.session.stop(self.session)
end

---@param seconds number
---@param action function
---@return perf.Timer
function Context:every(seconds, action)
  local timer = require("perf.runtime.timers").every(seconds, function() self:call(action) end)
  table.insert(self.timers, timer)
  return timer
end

function Context:cancel_timers()
  for _, timer in ipairs(self.timers) do timer:cancel() end
  self.timers = {}
end

---Opens a session whose warnings become this script's.
---@param path string
---@param options? table<string, any>
---@return perf.Session
function Context:open(path, options)
  -- Lua's collector does not know how much a session that was dropped is holding.
  local count = 0
  for _ in pairs(self.opened) do count = count + 1 end
  if count >= 4 and count & count - 1 == 0 then collectgarbage() end
  local session = require("perf.runtime.session").open(path, options, function(closed)
    self.opened[closed], self.was_cut_short = nil, self.was_cut_short or closed:counts().partial
    for _, warning in ipairs(closed:warnings()) do self:warn(path .. ": " .. warning) end
  end)
  self.opened[session] = true
  return session
end

---@return boolean
function Context:is_partial()
  return self.was_cut_short or self.session ~= nil and self.session:counts().partial
end

---Ends whatever the script left running.
function Context:finish()
  self:cancel_timers()
  for session in pairs(self.opened) do session:close() end
end

---Whether a batch should run the script on this recording.
---@param session perf.Session
---@return boolean
function Context:applies(session)
  local applies = self.declaration.applies
  if applies ~= nil then return applies and self:call(applies, session) and true or false end
  for _, pattern in ipairs(self.declaration.events or {}) do
    if session:find(pattern) then return true end
  end
  return false
end

---A report of how things stand now.
---@return perf.Report
function Context:report()
  local report = require("perf.report").new(self)
  self:announce("report", report)
  self:check()
  for _, warning in ipairs(self.session and self.session:warnings() or {}) do report:warn(warning) end
  for _, warning in ipairs(self.warnings) do report:warn(warning) end
  return report
end

return context
