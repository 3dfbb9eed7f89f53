-- Where a thread was in its program: from a sample's Python frames, or from a probe's arguments or stack.
local perf = require "perf"
local profile = require "perf.profile"

---Equal places are the same table.
---@class perf.gil.Place
---@field func string? the Python function
---@field file string?
---@field line integer?
---@field stack perf.ProfileStack? function names, the root first; or a probe's native stack
---@field call string? the program's own function and what it called in a library, as "handler → json.dumps"
---@field whole perf.gil.Place? the same stack without a line

local places = {}

-- A program that runs for days can go on making new stacks.
local MAX_STACKS = 50000

---Where time goes that has no known function.
---@type perf.gil.Place
places.UNKNOWN = { stack = "(unknown)" }

local OTHER_STACKS = "(other stacks)"

-- Python frames

local OWN_CODE, PACKAGE, STANDARD_LIBRARY = 3, 2, 1

---Whose code a file is, and the top-level module that it belongs to.
local function origin_of(frame)
  local file = frame.file or frame.dso or ""
  local package = file:match ".*/%l+%-packages/([%w_]+)"
  if package then return PACKAGE, package end
  local module = file:match "/lib%d*/python3%.%d+t?/([%w_]+)" or file:match "^<frozen ([%w_]+)"
  local is_launcher = frame.name == "<module>" and file:find "/bin/[^/.]+$"
  return (module or is_launcher) and STANDARD_LIBRARY or OWN_CODE, module
end

-- The last function of the program's own, or failing that of a package, and the library function that it called.
local function call_of(frames)
  local last, rank = 1, 0
  for i, frame in ipairs(frames) do
    local origin = origin_of(frame)
    if origin >= rank then last, rank = i, origin end
  end
  local callee = frames[last + 1]
  local module = callee and select(2, origin_of(callee))
  return module and ("%s → %s.%s"):format(frames[last].name, module, callee.name) or nil
end

local function python_frames(callchain)
  local frames = {}
  for i = #callchain, 1, -1 do
    if callchain[i].python then frames[#frames + 1] = callchain[i] end
  end
  return frames
end

---Where a Python stack is: its leaf, or the call that led from the program into a library.
---@param stack perf.Callchain
---@return string
function places.name_of(stack)
  return call_of(python_frames(stack)) or stack[1].name
end

---Returns a function that gives a callchain's place, and the native function at its leaf: false if that has no name.
---@return fun(callchain: perf.Callchain): perf.gil.Place, string|false|nil
function places.python_reader()
  local by_callchain, by_stack, count = setmetatable({}, { __mode = "k" }), {}, 0

  local function whole_of(frames, is_truncated)
    local names, leaf = { is_truncated and "[truncated]" or nil }, frames[#frames]
    for _, frame in ipairs(frames) do names[#names + 1] = profile.frame_name(frame.name) end
    local stack = table.concat(names, ";")
    local has_no_room = count >= MAX_STACKS and not by_stack[stack .. "\0" .. leaf.file]
    if has_no_room then stack = OTHER_STACKS .. ";" .. names[#names] end
    local key = stack .. "\0" .. leaf.file
    if not by_stack[key] then
      by_stack[key] = { func = leaf.name, file = leaf.file, stack = stack, call = call_of(frames), lines = {} }
      count = count + 1
    end
    return by_stack[key]
  end

  local function place_of(callchain)
    local frames = python_frames(callchain)
    if not frames[1] then return places.UNKNOWN end
    local whole, line = whole_of(frames, callchain.truncated), frames[#frames].line
    if not line then return whole end
    whole.lines[line] = whole.lines[line]
      or { func = whole.func, file = whole.file, stack = whole.stack, call = whole.call, line = line, whole = whole }
    return whole.lines[line]
  end

  return function(callchain)
    local place, leaf = by_callchain[callchain] or place_of(callchain), callchain[1]
    by_callchain[callchain] = place
    if not leaf or leaf.python or place == places.UNKNOWN then return place end
    return place, leaf.symbol and leaf.symbol:match "^[^@]*" or false
  end
end

-- Probes

-- Without a Python frame the probe reads whatever its offsets lead to.
local function as_name(text)
  if type(text) == "string" and text ~= "" and text ~= "(fault)" and not text:find "[^ -~]" then return text end
end

-- Under `python -X perf` each Python function has a frame called py::NAME:FILE. If there are any, they are the stack.
local function place_of_stack(stack)
  local place, names = { stack = stack }, {}
  for _, frame in ipairs(stack) do
    local func, file = (frame.symbol or ""):match "^py::([^:]*):(.*)"
    if func then
      table.insert(names, 1, profile.frame_name(func))
      place.func, place.file = place.func or func, place.file or file
    end
  end
  if names[1] then place.stack = table.concat(names, ";") end
  return place
end

local function has_stacks(event_type) return event_type.has.callchain or event_type.has.user_stack end

---Whether a probe's events say where the thread is.
---@param event_type perf.EventType
---@return boolean
function places.present(event_type)
  return event_type.fields.func ~= nil or has_stacks(event_type) or false
end

---The values for `perf.on`: these, and then `func` and `file` as far as the event type has them.
---@param event_type perf.EventType
---@param ... string
---@return string[]
function places.after(event_type, ...)
  local values, fields = { ... }, event_type.fields
  values[#values + 1] = fields.func and "f.func"
  values[#values + 1] = fields.func and fields.file and "f.file"
  return values
end

---@alias perf.gil.PlaceReader fun(func: any, file: any): perf.gil.Place?

---@return fun(event_type: perf.EventType): perf.gil.PlaceReader? reader_for gives nil if its events have no places
---@return perf.gil.PlaceReader named the reader that ignores stacks
function places.probe_reader()
  local by_name, by_stack, first = {}, {}, {}

  local function named(func, file)
    -- A long path is not interned, and comparing it costs less than hashing it.
    if first[func] and first[func].file == file then return first[func] end
    local by_file = by_name[func]
    local place = by_file and by_file[file or ""]
    if place or not as_name(func) then return place end
    place, by_file = { func = func, file = as_name(file), stack = profile.frame_name(func) }, by_file or {}
    by_name[func], by_file[file or ""], first[func] = by_file, place, first[func] or place
    return place
  end

  local function on_stack(func, file)
    local stack = assert(perf.event()).callpath
    local name = named(func, file) or false ---@type any
    local known = by_stack[stack] or {}
    if known[name] then return known[name] end
    local place = place_of_stack(stack)
    if name then place.func, place.file = name.func, name.file end
    by_stack[stack], known[name] = known, place
    return place
  end

  local function reader_for(event_type)
    return has_stacks(event_type) and on_stack or event_type.fields.func and named
  end

  return reader_for, named
end

return places
