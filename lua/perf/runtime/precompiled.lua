-- Has `require` take bytecode that the build made, since compiling is half of a short run.
--
-- Each precompiled file is a module's source followed by its bytecode. It is used only while the module that
-- `require` would load has that very text, so it is never out of date.
local here = select(2, ...):match "^(.*)/runtime/"
local folder = (here:match "^(.*)/lua%-source/perf$" or here) .. "/precompiled/"

local LARGEST = 256 << 10

---In as few system calls as there can be: a run loads forty modules. Nothing for a file that is too large.
---@param path string?
---@return string?
local function contents(path)
  local file <close> = path and io.open(path, "rb")
  local text = file and file:setvbuf "no" and file:read(LARGEST)
  return text and #text < LARGEST and text or nil
end

table.insert(package.searchers, 2, function(name)
  local precompiled = contents(folder .. name)
  local path = precompiled and package.searchpath(name, package.path)
  local source = contents(path)
  if not (precompiled and source and precompiled:sub(1, #source) == source) then return end
  return load(precompiled:sub(#source + 1), name, "b"), path
end)
