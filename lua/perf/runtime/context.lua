-- One run of one script: its handlers, timers, warnings and report.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local running = require "perf.runtime.running"

---@class perf.Listener
---@field what string|perf.EventType
---@field call function|perf.Aggregate
---@field form? "positional"|"param_dict" it takes the arguments of one of perf's handlers
---@field keys? string[] it takes the values of these
---@field is_ours? boolean the script did not ask for it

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
---@field why_unmeasured? string a warning that makes its report pass no gate
---@field stopped boolean
---@field peers perf.Context[] those that share its session, itself among them
---@field selects_threads? boolean it has taken the selection of threads over
---@field is_selected? function the selection, once any script has taken it from the session
---@field chunk? function its code
---@field modules table<string, any> those that its top level has loaded from its own folder
---@field top_level? thread while it has no settings
---@field could_not_pause? boolean its top level needed settings where it could not wait for them
---@field package awaits_input? boolean
---@field package warned table<string, true>
---@field package was_cut_short? boolean
---@field package explain function
---@field package timers perf.Timer[]
---@field package opened table<perf.Session, true>
local Context = {}

local metatable = {
  __index = function(self, key)
    if key ~= "output_path" then return Context[key] end
    local path = self.settings.output_path -- the file may have no name until somebody asks for it
    if type(path) == "function" then return path() end
    return path
  end,
  __tostring = function(self) return "context of " .. self.name end,
}

local context = {}

---@param path string
---@param settings perf.RunSettings
---@return perf.Context
function context.new(path, settings)
  local self = setmetatable({
    name = require("perf.runtime.script").name(path),
    path = path,
    declaration = {},
    options = {},
    modules = {},
    listeners = {},
    warnings = {},
    warned = {},
    stopped = false,
    peers = {},
    timers = {},
    opened = setmetatable({}, { __mode = "k" }),
  }, metatable)
  self:configure(settings)
  return self
end

---@param settings perf.RunSettings
function Context:configure(settings)
  self.settings = settings
  self.format = settings.format or "text"
  self.live = settings.live or false
  self.output = settings.output or io.stdout
end

---Pauses a top level that was started without settings, until it has them.
function Context:await_settings()
  if not self.top_level then return end
  if coroutine.running() == self.top_level and coroutine.isyieldable() then
    coroutine.yield(self)
  else -- Lua cannot pause inside `require`. Such a script starts again, with settings.
    self.could_not_pause = true
    failure.raise "the command line has not been read yet"
  end
end

---@param declaration perf.Declaration
---@return table<string, any> options
function Context:declare(declaration)
  self.declaration = declaration
  self:await_settings()
  self.format = self.settings.format or declaration.default_format or "text"
  local groups = { { options = declaration.options or {} } }
  self.options = require("perf.runtime.arguments").parse(groups, self.settings.args or {})
  if type(declaration.events) == "function" then declaration.events = declaration.events(self.options) end
  return self.options
end

---The path of the command line's input. Under `record`, the first call makes the recording.
---@return string
function Context:input()
  local settings, prepare = self.settings, self.settings.prepare_input
  if prepare then
    settings.prepare_input, self.awaits_input = nil, true
    settings.input = prepare(self) or settings.input
    self.awaits_input = nil
  end
  return settings.input or "perf.data"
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
    :gsub("\n\t%[C%]: in function 'perf%.core%.dispatch[%w.]*'.*", ""):gsub("\n\t%(%.%.%.tail calls%.%.%.%)$", "")
  local e = self.session and core.dispatch.current_event(self.session)
  return failure.new(e and message .. "\nwhile handling " .. describe_event(e) or message)
end

---@param self perf.Context
---@param previous? perf.Context
---@param ok boolean
local function leave(self, previous, ok, ...)
  running.context = previous
  if ok then return ... end
  local problem = ...
  self.error = self.error or (failure.is(problem) and problem or failure.new(self.name .. ": " .. tostring(problem)))
  self:stop()
end

---Runs some of the script's code, unless it has failed. An error goes to `self.error`.
---@param action function
function Context:call(action, ...)
  if self.error then return end
  local previous = running.context
  running.context = self
  self.explain = self.explain or function(problem) return explain(self, problem) end
  return leave(self, previous, xpcall(action, self.explain, ...))
end

---`call` for a handler of events, at half the cost. It leaves `running.context` set.
---@param handler function
---@return function
function Context:guard(handler)
  local explain_own = self.explain
  return function(...)
    running.context = self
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
---@param handler function|perf.Aggregate
---@param form? "positional"|"param_dict"
---@param keys? string[]
function Context:listen(what, handler, form, keys)
  table.insert(self.listeners, { what = what, call = handler, form = form, keys = keys })
  if self.session then core.dispatch.reroute(self.session) end
end

---Adds a handler of our own, which does not count as the script's interest in the recording.
---@param what string
---@param handler function
function Context:assist(what, handler)
  self:listen(what, handler)
  self.listeners[#self.listeners].is_ours = true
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
    if listener.what == moment then self:call(listener.call --[[@as function]], argument) end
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
  local timer = require("perf.runtime.timers").every(seconds, function()
    if not (self.top_level or self.awaits_input) then self:call(action) end
  end)
  table.insert(self.timers, timer)
  return timer
end

function Context:cancel_timers()
  for _, timer in ipairs(self.timers) do timer:cancel() end
  self.timers = {}
end

---Warns that the script has seen nothing. If that may be for a mistyped thread, CPU or time, no gate passes.
---@param text string
function Context:warn_of_nothing(text)
  local given = self.settings.session or {}
  self:warn(text)
  if given.pid or given.tid or given.comms or given.cpu or given.time then self.why_unmeasured = text end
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
    for _, warning in ipairs(closed:warnings()) do self:warn(closed.path .. ": " .. warning) end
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
  if self.top_level then coroutine.close(self.top_level) end
  self.top_level = nil
  self:cancel_timers()
  for session in pairs(self.opened) do session:close() end
end

---Whether a batch should run the script on this recording.
---@param session perf.Session
---@return boolean
function Context:applies(session)
  local applies = self.declaration.applies
  if applies ~= nil then return applies and self:call(applies, session) and true or false end
  local events = self.declaration.events
  for _, pattern in ipairs(type(events) == "table" and events or {}) do
    if session:find(pattern) then return true end
  end
  return false
end

---A report of how things stand now.
---@return perf.Report
function Context:report()
  local report = require("perf.report").new(self)
  local count = #self.listeners
  self:announce("report", report)
  for i = #self.listeners, count + 1, -1 do -- aggregates that were made for this report alone
    if self.listeners[i].is_ours then table.remove(self.listeners, i) end
  end
  self:check()
  for _, warning in ipairs(self.session and self.session:warnings() or {}) do report:warn(warning) end
  for _, warning in ipairs(self.warnings) do report:warn(warning) end
  report.why_unmeasured = report.why_unmeasured or self.why_unmeasured
  return report
end

return context
