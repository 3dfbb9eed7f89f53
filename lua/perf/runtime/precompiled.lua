-- Has `require` take bytecode that the build made, since compiling is half of a short run.
--
-- Each precompiled file is a module's source followed by its bytecode. It is used only while the module that
-- `require` would load has that very text, so it is never out of date.
local here = select(2, ...):match "^(.*)/runtime/"
local folder = (here:match "^(.*)/lua%-source/perf$" or here) .. "/precompiled/"

local function rest_of(file)
  local at, size = file:seek(), file:seek "end"
  return file:seek("set", at) and file:read(size - at) -- "a" would read it in small pieces
end

table.insert(package.searchers, 2, function(name)
  local precompiled <close> = io.open(folder .. name, "rb")
  local path = precompiled and package.searchpath(name, package.path)
  local module <close> = path and io.open(path, "rb")
  local source = module and rest_of(module)
  if not (precompiled and source and precompiled:read(#source) == source) then return end
  return load(rest_of(precompiled), name, "b"), path
end)
