-- pack.lua FOLDER FILE...: prints the C source of the table in packed.h, for these files under FOLDER.
local folder = ...

local ESCAPES = {}
for byte = 0, 255 do ESCAPES[string.char(byte)] = ("\\%03o"):format(byte) end

local function literal(bytes)
  return '"' .. bytes:gsub("[^%w ]", ESCAPES) .. '"'
end

io.write '#include "front/packed.h"\n\nconst struct packed_file packed_files[] = {\n'
for i = 2, #arg do
  local file <close> = assert(io.open(arg[i], "rb"))
  local bytes = file:read "a"
  io.write(("{%s, %s, %d},\n"):format(literal(arg[i]:sub(#folder + 1)), literal(bytes), #bytes))
end
assert(io.write "{0},\n};\n":flush())
