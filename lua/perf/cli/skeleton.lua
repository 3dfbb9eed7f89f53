-- `-g lua`: writes a script with a printing handler, under perf's name for it, for each event of a recording.
local core = require "perf.core"
local messages = require "perf.cli.messages"
local names = require "perf.runtime.compat.names"

local PATH = "perf-script.lua"

local START = [[
-- Handlers for the events of a recording, under perf's names. Run it with: perfscript -s perf-script.lua
-- `context` is the event: it has `time`, `pid`, `tid`, `callchain` and more. `common_pid` is the thread.

local function print_header(event_name, cpu, secs, nsecs, tid, comm)
  io.write(("%-20s %5d %05d.%09d %8d %-20s "):format(event_name, cpu, secs, nsecs, tid, comm))
end

local function print_callchain(callchain)
  for _, node in ipairs(callchain) do
    print(("\t[%x] %s"):format(node.ip, node.sym and node.sym.name or "[unknown]"))
  end
end

function trace_begin()
  print "in trace_begin"
end

function trace_end()
  print "in trace_end"
end
]]

local TRACEPOINT = [[

%s(event_name, context, common_cpu, common_secs, common_nsecs, common_pid,
    common_comm, common_callchain%s)
  print_header(event_name, common_cpu, common_secs, common_nsecs, common_pid, common_comm)
  print(table.concat({
%s  }, ", "))
  print_callchain(common_callchain)
end
]]

local FINISH = [[

-- Tracepoints that have no handler of their own.
function trace_unhandled(event_name, context, fields)
  print_header(event_name, fields.common_cpu, fields.common_s, fields.common_ns, fields.common_pid, fields.common_comm)
  print()
end

-- Samples that are not of tracepoints.
function process_event(param_dict)
  local sample = param_dict.sample
  print_header(param_dict.ev_name, sample.cpu, nsecs_secs(sample.time), nsecs_nsecs(sample.time), sample.tid,
    param_dict.comm)
  print(("period=%d, ip=%x, symbol=%s"):format(sample.period, sample.ip, param_dict.symbol or "[unknown]"))
  print_callchain(param_dict.callchain)
end
]]

-- What a field's parameter must not hide.
local TAKEN = [[ event_name context common_cpu common_secs common_nsecs common_pid common_comm common_callchain
  print print_header print_callchain table tostring flag_str symbol_str _ENV ]]

local function is_identifier(name)
  return name:find "^[%a_][%w_]*$" and load("local " .. name)
end

local function parameter_name(name)
  name = name:gsub("[^%w_]", "_"):gsub("^%d", "_%0")
  return is_identifier(name) and not TAKEN:find("%s" .. name .. "%s") and name or name .. "_"
end

local function shown(field, parameter, handler, value_names)
  local namer = value_names.flags[field.name] and "flag_str" or value_names.symbols[field.name] and "symbol_str"
  if field.shape == "array" then return ('table.concat(%s or {}, " ")'):format(parameter) end
  if field.shape == "integer" and namer then return ("%s(%q, %q, %s)"):format(namer, handler, field.name, parameter) end
  return ("tostring(%s)"):format(parameter)
end

local function tracepoint_handler(event, handler, value_names)
  local parameters, lines = {}, {}
  for i, field in ipairs(event.fields) do
    local parameter = parameter_name(field.name)
    parameters[i] = ((i + 2) % 6 == 1 and ",\n    " or ", ") .. parameter
    lines[i] = ("    %q .. %s,\n"):format(field.name .. "=", shown(field, parameter, handler, value_names))
  end
  local head = is_identifier(handler) and "function " .. handler or ("_ENV[%q] = function"):format(handler)
  return TRACEPOINT:format(head, table.concat(parameters), table.concat(lines))
end

---@param session perf.Session
---@return string
local function skeleton(session)
  local parts, unwritten = { START }, names.of(session)
  for i, event in ipairs(session.events) do
    local handler = core.compat.handler_name(session, i)
    if handler and unwritten[handler] then
      parts[#parts + 1] = tracepoint_handler(event, handler, unwritten[handler])
      unwritten[handler] = nil
    end
  end
  return table.concat(parts) .. FINISH
end

---@param session perf.Session
return function(session)
  local output <close> = require("perf.runtime.output").new_file(PATH)
  output.file:write(skeleton(session))
  output:commit()
  messages.say("wrote " .. PATH)
end
