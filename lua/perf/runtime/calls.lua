-- perf.on_call: pairs each return with its entry.
local probe_spec = require "perf.record.probes.spec"

local calls = {}

local RETURN_NAMES = {
  { "^uprobe:", "uretprobe:" }, { "sys_enter", "sys_exit" }, { "_entry$", "_exit" }, { "_enter$", "_exit" },
  { "_begin$", "_end" }, { "^probe[^:]*:.*", "%0__return" },
}

-- A return may have popped its address, of either size, by the time that its probe fires.
local POPPED_BYTES = { 8, 0, 4 }

---@param name string an event's
---@return string?
local function return_name(name)
  for _, rule in ipairs(RETURN_NAMES) do
    local replaced, count = name:gsub(rule[1], rule[2], 1)
    if count > 0 then return replaced end
  end
end

---The event with which the calls of an entry event return, if its name tells.
---@param entry string
---@return string?
function calls.return_of(entry)
  if not probe_spec.is_probe(entry) then return return_name(entry) end
  local wanted = probe_spec.parse(entry) -- which leaves out its arguments and its other terms
  return return_name(probe_spec.prefix(wanted) .. wanted.name .. (wanted.nothrow and "/nothrow/" or ""))
end

---A thread's open calls of one function are in a table. Where probes give the stack pointer it is their key, which
---stays right when a call never returns, as after longjmp or an exception. Otherwise the table is a stack.
---@param open perf.Event[]
---@param sp? integer
---@return perf.Event? entry
local function take(open, sp)
  if not sp then return table.remove(open) end
  for _, popped in ipairs(POPPED_BYTES) do
    local entry = open[sp - popped]
    if entry then
      open[sp - popped] = nil
      return entry
    end
  end
end

---@param event_type perf.EventType
---@return boolean
local function has_stack_pointer(event_type)
  return event_type.fields.sp ~= nil and probe_spec.is_probe(event_type.name)
end

---@param context perf.Context
---@param entry_name string
---@param exit_name string?
---@param handler fun(entry: perf.Event, exit: perf.Event, ns: integer)
function calls.listen(context, entry_name, exit_name, handler)
  local threads = {} -- by tid, and then by function

  -- A glob stands for many functions, each of which is known by the name of its return.
  local function describer(name_of)
    return setmetatable({}, {
      __index = function(known, event_type)
        known[event_type] = { name = exit_name or name_of(event_type.name), has_sp = has_stack_pointer(event_type) }
        return known[event_type]
      end,
    })
  end
  local entries, exits = describer(function(name) return return_name(name) or name end), describer(tostring)

  local function open_calls(tid, name)
    local thread = threads[tid] or {}
    local open = thread[name] or {}
    threads[tid], thread[name] = thread, open
    return open
  end

  context:listen(entry_name, function(e)
    local kind = entries[e.type]
    local open = open_calls(e.tid, kind.name)
    open[kind.has_sp and e.fields.sp or #open + 1] = e
  end)
  context:listen(exit_name or assert(calls.return_of(entry_name)), function(e)
    local kind = exits[e.type]
    local entry = take(open_calls(e.tid, kind.name), kind.has_sp and e.fields.sp or nil)
    if entry then return handler(entry, e, e.time - entry.time) end
  end)
  context:assist("exit", function(_, f) threads[f.tid] = nil end)
  -- The next return may belong to a later call.
  context:assist("lost", function() threads = {} end)
end

return calls
