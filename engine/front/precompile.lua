-- precompile.lua FOLDER ROOT FILE...: fills FOLDER for engine/host/precompiled.h from the files under ROOT.
local folder, root = ...

local function precompile(name, path, shown_path)
  local input <close> = assert(io.open(path, "rb"))
  local output <close> = assert(io.open(folder .. "/" .. name, "wb"))
  local source = input:read "a"
  assert(output:write(source, string.dump(assert(load(source, "@" .. shown_path)))))
end

for i = 3, #arg do
  local path = arg[i]:sub(#root + 2)
  precompile(path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", "."), arg[i], path)
end
precompile("argparse", assert(package.searchpath("argparse", package.path)), "argparse.lua")
