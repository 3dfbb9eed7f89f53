-- Tracepoint formats for events that no kernel made, and payloads that follow them.
local pack = string.pack

local tracepoint = {}

local COMMON = {
  "unsigned short common_type", "unsigned char common_flags", "unsigned char common_preempt_count", "int common_pid",
}
local SIZES = { char = 1, bool = 1, short = 2, int = 4, pid_t = 4, dev_t = 4, long = 8, size_t = 8 }

local function is_dynamic(declaration) return declaration:find "^__data_loc" ~= nil end
local function name_of(declaration) return (declaration:gsub("%b[]", ""):match "([%w_]+)%s*$") end
local function length_of(declaration) return tonumber(declaration:match "%[(%d+)%]") end

local function element_size(declaration)
  if declaration:find "%*" then return 8 end
  local type = declaration:gsub("%b[]", ""):match "([%w_]+)%s+[%w_]+%s*$" or ""
  local bits = type:match "^_*[us](%d+)$"
  return bits and tonumber(bits) // 8 or SIZES[type] or error(("the size of '%s' is not known"):format(declaration), 0)
end

local function is_signed(declaration)
  local unsigned = declaration:find "unsigned " or declaration:find "%*" or declaration:find "^_*u%d+ "
  return not (unsigned or declaration:find "^bool " or declaration:find "^size_t " or declaration:find "^dev_t ")
end

local function print_format(declarations)
  local formats, values = {}, { "" }
  for _, declaration in ipairs(declarations) do
    local name = name_of(declaration)
    local is_array = declaration:find "%["
    if not is_array or declaration:find "char" then
      local number = (element_size(declaration) == 8 and "%l" or "%") .. (is_signed(declaration) and "d" or "u")
      formats[#formats + 1] = name .. "=" .. (is_array and "%s" or number)
      values[#values + 1] = (is_dynamic(declaration) and "__get_str(%s)" or "REC->%s"):format(name)
    end
  end
  return ('"%s"%s'):format(table.concat(formats, " "), table.concat(values, ", "))
end

-- What follows the name and the id in a tracefs format file, laid out as a C compiler would.
local function lay_out(declarations)
  local lines, offset = { "format:" }, 0
  for _, group in ipairs { COMMON, declarations } do
    for _, declaration in ipairs(group) do
      local alignment = is_dynamic(declaration) and 4 or element_size(declaration)
      local size = alignment * (length_of(declaration) or 1)
      offset = offset + -offset % alignment
      lines[#lines + 1] = ("\tfield:%s;\toffset:%d;\tsize:%d;\tsigned:%d;"):format(
        declaration, offset, size, is_signed(declaration) and 1 or 0)
      offset = offset + size
    end
    lines[#lines + 1] = ""
  end
  return ("%s\nprint fmt: %s\n"):format(table.concat(lines, "\n"), declarations.print or print_format(declarations))
end

-- Declarations that hold every one of these payloads, in alphabetical order.
local function declare(payloads)
  local names, examples = {}, {}
  for _, payload in ipairs(payloads) do
    for name, value in pairs(payload) do
      local known = examples[name]
      if not known and not name:find "^common_" then names[#names + 1] = name end
      if not known or type(value) == "table" and #value > #known then examples[name] = value end
    end
  end
  table.sort(names)
  for i, name in ipairs(names) do
    local value = examples[name]
    names[i] = type(value) == "string" and "__data_loc char[] " .. name
      or type(value) == "table" and ("long %s[%d]"):format(name, math.max(#value, 1))
      or "long " .. name
  end
  return names
end

---@class perf.format.Tracepoint
---@field name string
---@field id integer
---@field group string
---@field format string as in tracefs
---@field fields table in order, and by name
local Tracepoint = {}
Tracepoint.__index = Tracepoint

---@param name string "system:event"
---@param id integer
---@param format string|string[]|nil a tracefs format file or C declarations; if nil, made to fit `payloads`
---@param payloads table[]
---@return perf.format.Tracepoint
function tracepoint.new(name, id, format, payloads)
  local system, event = name:match "^([^:]+):(.+)$"
  if not system then error(("'%s' has fields, so it needs a tracepoint's name: SYSTEM:EVENT"):format(name), 0) end
  local body = type(format) == "string" and format:match "format:.*" or lay_out(format or declare(payloads))
  local fields = {}
  for declaration, offset, size in body:gmatch "field:%s*([^;]+);%s*offset:(%d+);%s*size:(%d+);" do
    local field = { name = name_of(declaration), declared = declaration, offset = tonumber(offset) }
    field.size = tonumber(size)
    fields[#fields + 1], fields[field.name] = field, field
  end
  -- A probe's name has more in it than a format allows. The recording gives the whole of it elsewhere.
  local text = ("name: %s\nID: %d\n%s"):format(event:gsub("[^%w_]", "_"), id, body)
  return setmetatable({ name = name, id = id, group = system, format = text, fields = fields }, Tracepoint)
end

local function pack_value(order, value, size)
  if type(value) == "string" then return value end
  if type(value) ~= "table" then return pack(order .. (value < 0 and "i" or "I") .. size, value) end
  local elements = {}
  for i, element in ipairs(value) do elements[i] = pack_value(order, element, size) end
  return table.concat(elements)
end

---The bytes of one event. A field that is not given is zero or empty.
---@param order string "<" or ">"
---@param values table<string, any>
---@param tid integer
---@return string
function Tracepoint:payload(order, values, tid)
  for name in pairs(values) do
    if not self.fields[name] then error(("%s has no field '%s'"):format(self.name, name), 0) end
  end
  local last = self.fields[#self.fields]
  local defaults, fixed, tail = { common_type = self.id, common_pid = tid }, "", ""
  for _, field in ipairs(self.fields) do
    local value = values[field.name] or defaults[field.name] or ""
    if is_dynamic(field.declared) then
      local bytes = type(value) == "string" and value .. "\0" or pack_value(order, value, element_size(field.declared))
      value, tail = #bytes << 16 | last.offset + last.size + #tail, tail .. bytes
    end
    local bytes = pack_value(order, value, field.size // (length_of(field.declared) or 1))
    fixed = pack(("c%dc%d"):format(field.offset, field.size), fixed, bytes)
  end
  return fixed .. tail
end

return tracepoint
