-- perf's handler names as a layer over perf.on, so that a Python script ports line by line.
local core = require "perf.core"
local dict = require "perf.runtime.compat.dict"

local compat = {}

local NS = 1000000000
local HOST_MACHINE = -1

local function unhandled(handler, name, event)
  local wants_dict = debug.getinfo(handler, "u").nparams == 4
  return function(e, f)
    local time = e.time or 0
    local fields = {
      common_cpu = e.cpu or -1,
      common_s = time // NS,
      common_ns = time % NS,
      common_pid = f and f.common_pid or e.tid,
      common_comm = e.comm,
      common_callchain = event.has.callchain and dict.callchain(e) or {},
    }
    for _, field in ipairs(f and event.fields or {}) do fields[field.name] = f[field.name] end
    return handler(name, e, fields, wants_dict and dict.parameters(e) or nil)
  end
end

local function install_samples(handlers, context, session)
  for i, event in ipairs(session.events) do
    local name = event.tracepoint and (core.compat.handler_name(session, i) or event.name:gsub(":", "__", 1))
    if name and handlers[name] then
      context:listen(event, handlers[name], "positional")
    elseif name and handlers.trace_unhandled then
      context:listen(event, unhandled(handlers.trace_unhandled, name, event))
    elseif not name and handlers.process_event then
      context:listen(event, handlers.process_event, "param_dict")
    end
  end
end

local function install_records(handlers, context)
  if handlers.context_switch then
    context:listen("switch", function(e, f)
      handlers.context_switch(e.time or -1, e.cpu or -1, e.pid or -1, e.tid or -1, f.other_pid or -1,
        f.other_tid or -1, HOST_MACHINE, f.out, f.out and f.preempted, 0, -1)
    end)
  end
  for _, kind in ipairs { "throttle", "unthrottle" } do
    if handlers[kind] then
      context:listen(kind, function(e, f)
        handlers[kind](f.time, f.id, f.stream_id, e.cpu or -1, e.pid or -1, e.tid or -1)
      end)
    end
  end
end

local function install_counts(handlers, context, session)
  local counts = require "perf.runtime.compat.counts"(session)
  context:listen("stat", function(e, f) counts:add(e, f) end)
  context:listen("stat_round", function(_, f)
    for _, event in ipairs(session.events) do
      local name = "stat__" .. event.name
      local handler = handlers[name:gsub(":", "_")] or handlers[name:gsub("%W", "_")]
      for _, count in ipairs(counts:take_aggregated(event)) do
        if handler then handler(count.cpu, count.thread, f.time, count.value, count.enabled, count.running) end
      end
    end
    if handlers.stat__interval then handlers.stat__interval(f.time) end
  end)
end

local function define_names(handlers, session)
  local function call(name, ...)
    if handlers[name] then handlers[name](...) end
  end
  local function define(kind, event, field, list)
    if not list then return end
    call("define_" .. kind .. "_field", event, field, list.delimiter)
    for _, entry in ipairs(list) do call("define_" .. kind .. "_value", event, field, entry.value, entry.name) end
  end
  local undefined = require("perf.runtime.compat.names").of(session)
  for i, event in ipairs(session.events) do
    local name = core.compat.handler_name(session, i)
    local names = name and undefined[name]
    if name and names then
      undefined[name] = nil
      for _, field in ipairs(event.fields) do
        define("flag", name, field.name, names.flags[field.name])
        define("symbolic", name, field.name, names.symbols[field.name])
      end
    end
  end
end

---Registers the handlers that a script has defined as globals.
---@param context perf.Context
---@param session perf.Session
function compat.install(context, session)
  local handlers, counts, defines = {}, false, false
  for name, value in next, context.globals do
    if type(name) == "string" and type(value) == "function" then
      handlers[name] = value
      counts = counts or name:find "^stat__" ~= nil
      defines = defines or name:find "^define_" ~= nil
    end
  end

  if handlers.trace_begin then context:listen("begin", function() handlers.trace_begin() end) end
  if handlers.trace_end then context:listen("end", function() handlers.trace_end() end) end
  if defines then define_names(handlers, session) end
  if counts then install_counts(handlers, context, session) end
  install_samples(handlers, context, session)
  install_records(handlers, context)
end

return compat
