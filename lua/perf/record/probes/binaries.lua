-- From a probe's BINARY to the files that the target may run under that name.
--
-- A probe fires only where its file is mapped, so one in a file that the target never loads costs nothing. Hence
-- there is no need to repeat the loader's choice among a library's copies: each copy that it might choose is probed.
local core = require "perf.core"
local lists = require "perf.runtime.lists"
local same_file = require("perf.runtime.output").same_file
local system = require "perf.record.system"

local binaries = {}

---@class perf.record.Binary
---@field path string by which we can open it
---@field name string its path as the target sees it
---@field root? string the target's root folder, if that is not ours

---@alias perf.record.ProbeTarget perf.record.Plan|{ command: string[]?, pids: integer[]?, all: boolean? }

local LIBRARY_FOLDERS = "/lib:/usr/lib:/lib64:/usr/lib64:/usr/local/lib:/lib/ARCH-linux-gnu:/usr/lib/ARCH-linux-gnu"
local MAX_LINKS = 40

local function split(text)
  local parts = {}
  for part in (text or ""):gmatch "[^:]+" do parts[#parts + 1] = part end
  return parts
end

---"libc" and "c" stand for libc.so.6, "libpython3" for libpython3.11.so.1.0, and any file for itself.
---@param short string
---@param path string
---@return boolean
local function is_called(short, path)
  local base = path:match "[^/]*$"
  if base == short or (short == "libc" and base:find "^ld%-musl") then return true end
  for _, stem in ipairs { short, "lib" .. short } do
    local rest = base:sub(1, #stem) == stem and base:sub(#stem + 1) or ""
    if rest:find "^%.so[%d.]*$" or rest:find "^[.-]%d[%d.]*%.so[%d.]*$" then return true end
    if stem:find "%.so[%d.]*$" and rest:find "^%.[%d.]+$" then return true end
  end
  return false
end

---Follows links as a process would whose root is `root`. The kernel would lead an absolute one into our own.
---@param root string
---@param path string
---@return string?
local function resolve_under(root, path)
  local resolved, rest, links = "", path, 0
  while rest:find "[^/]" and links <= MAX_LINKS do
    local name
    name, rest = rest:match "^/*([^/]+)(.*)"
    local target = core.system.readlink(root .. resolved .. "/" .. name)
    if target then
      resolved, rest, links = target:find "^/" and "" or resolved, target .. rest, links + 1
    elseif name == ".." then
      resolved = resolved:match "^(.*)/" or ""
    elseif name ~= "." then
      resolved = resolved .. "/" .. name
    end
  end
  return links <= MAX_LINKS and resolved or nil
end

---@param path string
---@param root? string
---@return perf.record.Binary?
local function file_at(path, root)
  local name = root and resolve_under(root, path) or not root and core.system.realpath(path)
  local status = name and core.system.stat((root or "") .. name)
  return status and status.type == "file" and { path = (root or "") .. name, name = name, root = root } or nil
end

-- Running processes

---@param pid integer
---@return string?
local function foreign_root(pid)
  local process = "/proc/" .. pid
  local is_ours = same_file(process .. "/ns/mnt", "/proc/self/ns/mnt") and same_file(process .. "/root", "/")
  return not is_ours and core.system.stat(process .. "/root") and process .. "/root" or nil
end

---The very files that a process runs, even if they have been replaced since.
---@param pid integer
---@param root? string
---@param is_wanted fun(name: string, path: string): boolean
---@return perf.record.Binary[]
local function mapped_by(pid, root, is_wanted)
  local found, maps = {}, system.read(("/proc/%d/maps"):format(pid)) or ""
  local chroot = (core.system.readlink(("/proc/%d/root"):format(pid)) or ""):gsub("^/$", "")
  for first, last, shown in maps:gmatch "0*(%x+)%-0*(%x+) ..x. %x+ %S+ %d+ +(/[^\n]*)" do
    local name = shown:gsub(" %(deleted%)$", "")
    if name:sub(1, #chroot + 1) == chroot .. "/" then name = name:sub(#chroot + 1) end
    local path = ("/proc/%d/map_files/%s-%s"):format(pid, first, last)
    if is_wanted(name, path) then
      found[#found + 1] = core.system.stat(path) and { path = path, name = name, root = root } or file_at(name, root)
    end
  end
  return found
end

-- Files that are not loaded yet

---The libraries in ldconfig's cache.
---@param root? string
---@return string[]
local function cached_libraries(root)
  local HEADER_SIZE, ENTRY_SIZE, COUNT_AT, PATH_AT = 48, 24, 20, 8
  local file = file_at("/etc/ld.so.cache", root)
  local cache = (file and system.read(file.path) or ""):match "glibc%-ld%.so%.cache1%.1.*" or ""
  local count = #cache >= HEADER_SIZE and string.unpack("=I4", cache, COUNT_AT + 1) or 0
  local paths = {}
  for i = 0, math.min(count, (#cache - HEADER_SIZE) // ENTRY_SIZE) - 1 do
    local path_at = string.unpack("=I4", cache, HEADER_SIZE + i * ENTRY_SIZE + PATH_AT + 1)
    paths[#paths + 1] = cache:match("^[^\0]+", path_at + 1)
  end
  return paths
end

---Adds the folders in which a program, and the libraries that it brings along, have the loader look.
---@param file perf.record.Binary?
---@param folders string[]
---@param seen table<string, true>
local function add_own_folders(file, folders, seen)
  local elf <close> = file and not seen[file.name] and core.elf.open(file.path) or nil
  if not (file and elf) then return end
  seen[file.name] = true
  local about, origin = elf:describe(), file.name:match "^(.*)/"
  for _, folder in ipairs(split(table.concat(about.rpath, ":") .. ":" .. table.concat(about.runpath, ":"))) do
    folders[#folders + 1] = folder:gsub("%${?ORIGIN}?", function() return origin end)
  end
  for _, needed in ipairs(about.needed) do
    for i = 1, #folders do add_own_folders(file_at(folders[i] .. "/" .. needed, file.root), folders, seen) end
  end
end

---The same for a program and the libraries that it can load.
---@param file perf.record.Binary
---@return string platform
---@return boolean needs_musl
local function platform_of(file)
  local elf <close> = core.elf.open(file.path)
  if not elf then return "none", false end
  local about = elf:describe()
  local needed = table.concat(about.needed, " ") .. " "
  return about.machine .. "/" .. about.word_size, (needed:find "libc%.so " or needed:find "libc%.musl") ~= nil
end

---@param name string
---@param variables table<string, string>
---@param root? string
---@return perf.record.Binary?
local function program_called(name, variables, root)
  if name:find "/" then return file_at(name, root) end
  for _, folder in ipairs(split(variables.PATH)) do
    local file = file_at(folder .. "/" .. name, root)
    if file then return file end
  end
end

---@param short string
---@param programs string[] words of which some may name the programs that will run
---@param variables table<string, string>
---@param root? string
---@return perf.record.Binary[]
local function loadable(short, programs, variables, root)
  local found, folders, seen = {}, split(variables.LD_LIBRARY_PATH), {}
  local is_run, uses_musl = { [platform_of { path = "/proc/self/exe", name = "perfscript" }] = true }, false
  local paths = split((variables.LD_PRELOAD or ""):gsub(" ", ":"))
  for _, word in ipairs(programs) do
    local program = program_called(word, variables, root)
    if is_called(short, word) then found[#found + 1] = program end
    if program then
      local platform, needs_musl = platform_of(program)
      is_run[platform], uses_musl = true, uses_musl or needs_musl
    end
    add_own_folders(program, folders, seen)
  end
  lists.append(paths, cached_libraries(root))
  lists.append(folders, split((LIBRARY_FOLDERS:gsub("ARCH", core.record.uname().machine))))
  for _, folder in ipairs(folders) do
    local names = core.system.list((root or "") .. folder) or {}
    for _, name in ipairs(names) do paths[#paths + 1] = folder .. "/" .. name end
  end
  for _, path in ipairs(paths) do
    local library = is_called(short, path) and (uses_musl or not path:find "/ld%-musl") and file_at(path, root)
    if library and is_run[platform_of(library)] then found[#found + 1] = library end
  end
  found[#found + 1] = program_called(short, variables, root)
  return found
end

---@param pid integer|"self"
---@return table<string, string>
local function variables_of(pid)
  local variables = {}
  for name, value in (system.read(("/proc/%s/environ"):format(pid)) or ""):gmatch "([^\0=]+)=([^\0]*)" do
    variables[name] = value
  end
  return variables
end

---Looks through wrappers such as `env`, `timeout` and `sh -c`.
---@param binary string
---@param command string[]
---@return perf.record.Binary[]
local function for_command(binary, command)
  if binary:find "/" then return { file_at(binary) } end
  local variables, words = variables_of "self", { command[1] }
  for word in table.concat(command, " "):gmatch "[^%s'\";&|()]+" do
    local name, value = word:match "^([%u_]+)=(.*)"
    if name then variables[name] = value .. ":" .. (variables[name] or "") else words[#words + 1] = word end
  end
  local found = loadable(binary, words, variables)
  return found[1] and found or { file_at(binary) }
end

---@param binary string
---@param pid integer
---@param only_mapped? boolean
---@return perf.record.Binary[]
local function for_process(binary, pid, only_mapped)
  local root = foreign_root(pid)
  local theirs, ours = binary:find "^/" and file_at(binary, root) or nil, file_at(binary)
  local found = mapped_by(pid, root, function(name, path)
    if not binary:find "/" then return is_called(binary, name) end
    local meant = theirs or ours
    return name == binary or meant ~= nil and (name == meant.name or same_file(path, meant.path))
  end)
  if found[1] or only_mapped then return found end
  if binary:find "/" then return { theirs or ours } end
  return loadable(binary, { core.system.readlink(("/proc/%d/exe"):format(pid)) }, variables_of(pid), root)
end

---A program, its libraries, and theirs.
---@param program perf.record.Binary
---@param variables table<string, string>
---@return perf.record.Binary[]? files nil if one is not found
local function linked_with(program, variables)
  local files, is_sought = { program }, {}
  for path in (variables.LD_PRELOAD or ""):gmatch "[^: ]+" do files[#files + 1] = file_at(path, program.root) end
  for _, file in ipairs(files) do -- which grows
    local elf <close> = core.elf.open(file.path)
    for _, needed in ipairs(elf and elf:describe().needed or {}) do
      if not is_sought[needed] then
        local copies = needed:find "/" and { file_at(needed, program.root) }
          or loadable(needed, { program.name, file.name }, variables, program.root)
        if not copies[1] then return nil end
        is_sought[needed] = true
        lists.append(files, copies)
      end
    end
  end
  return files
end

---The files that run in the same process as a program, or else in the target's processes.
---@param program? perf.record.Binary
---@param target perf.record.ProbeTarget
---@return perf.record.Binary[]? files nil if they are not known
function binaries.company(program, target)
  local variables = variables_of(target.pids and target.pids[1] or "self")
  if not program and target.pids then
    local files = {}
    for _, pid in ipairs(target.pids) do
      lists.append(files, mapped_by(pid, foreign_root(pid), function() return true end))
    end
    return files[1] and files
  end
  program = program or target.command and not target.all and program_called(target.command[1], variables) or nil
  return program and linked_with(program, variables)
end

---@param binary string a path, a library's short name, or a program's
---@param target perf.record.ProbeTarget
---@return perf.record.Binary[] files each once
function binaries.find(binary, target)
  local found = (target.command or not target.pids) and for_command(binary, target.command or {}) or {}
  for _, pid in ipairs(target.pids or target.all and system.ids "/proc" or {}) do
    lists.append(found, for_process(binary, pid, target.all))
  end
  local files, seen = {}, {}
  for _, file in ipairs(found) do
    local status = core.system.stat(file.path)
    local identity = status and status.device .. ":" .. status.inode
    if identity and not seen[identity] then files[#files + 1], seen[identity] = file, true end
  end
  return files
end

---The short names of this machine's libraries, for a hint.
---@return string[]
function binaries.library_names()
  local names = {}
  for _, path in ipairs(cached_libraries()) do names[#names + 1] = path:match "([^/]+)%.so[%d.]*$" end
  return names
end

return binaries
