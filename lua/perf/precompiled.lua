-- Has `require` take bytecode that the build made, since compiling is half of a short run.
--
-- Each precompiled file is a module's source followed by its bytecode. It is used only while the module that
-- `require` would load has that very text, so it is never out of date.
local here = select(2, ...):match "^(.*)/"
local folder = (here:match "^(.*)/lua%-source/perf$" or here) .. "/precompiled/"

local function read(path)
  local file <close> = path and io.open(path, "rb")
  return file and file:read "a"
end

table.insert(package.searchers, 2, function(name)
  local both = read(folder .. name)
  local path = both and package.searchpath(name, package.path)
  local source = read(path)
  if source and both:sub(1, #source) == source then return load(both:sub(#source + 1), name, "b"), path end
end)
