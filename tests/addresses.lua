-- For the specs on symbols: recordings of chosen addresses in chosen mappings, and binutils as the truth.
local json = require "dkjson"
local support = require "tests.support"

local addresses = { BASE = 0x7f0000000000, PID = 1 << 30 }

local function padded(bytes) return bytes .. ("\0"):rep(-#bytes % 8) end
local function record(kind, misc, body) return ("<I4I2I2"):pack(kind, misc, 8 + #padded(body)) .. padded(body) end
local function mode_of(address) return address < 0 and 1 or 2 end
local function feature(id, text) return text and record(80, 0, ("<I8s4"):pack(id, padded(text .. "\0"))) or "" end

local function unhex(text)
  return (text:gsub("..", function(byte) return string.char(tonumber(byte, 16)) end))
end

-- An MMAP2 record. By default it maps the whole of a file at BASE.
function addresses.mmap(map)
  local start = map.start or addresses.BASE
  local identity = map.build_id and ("<Bxxxc20"):pack(#map.build_id // 2, unhex(map.build_id))
    or ("<I8I8I8"):pack(0, map.inode or 0, 0)
  return record(10, mode_of(start) | (map.build_id and 1 << 14 or 0), ("<i4i4i8i8i8c24I4I4z"):pack(
    map.pid or addresses.PID, map.pid or addresses.PID, start, map.size or 1 << 30, map.offset or 0, identity, 5, 2,
    map.path))
end

function addresses.ksymbol(address, size, name, type)
  return record(17, 1, ("<i8I4I2I2z"):pack(address, size, type or 1, 0, name))
end

function addresses.fork(pid, parent, time)
  return record(7, 0, ("<i4i4i4i4i8"):pack(pid, parent, pid, parent, time or 1))
end

function addresses.exit(pid) return record(4, 0, ("<i4i4i4i4i8"):pack(pid, 1, pid, 1, 1)) end

-- A sample, and the end of a round after it.
function addresses.sample(address, time, pid)
  pid = pid or addresses.PID
  return record(9, mode_of(address), ("<i8i4i4i8"):pack(address, pid, pid, time or 1)) .. record(68, 0, "")
end

-- The same for a recording with `stacks`: `chain` has the kernel's context markers too.
function addresses.stack(chain)
  local words = ("<" .. ("i8"):rep(#chain + 1)):pack(#chain, table.unpack(chain))
  return record(9, 2, ("<i8i4i4i8"):pack(chain[2], addresses.PID, addresses.PID, 1) .. words) .. record(68, 0, "")
end

-- The start of a recording in pipe form. `about` may have `host`, `release`, `arch`, `monotonic` and `stacks`.
function addresses.header(about)
  local IP_TID_TIME, CALLCHAIN, USE_CLOCKID = 7, 1 << 5, 1 << 25
  local fields = IP_TID_TIME | (about.stacks and CALLCHAIN or 0)
  local attr = ("<I4I4I8I8I8I8I8c44I4"):pack(1, 96, 0, 1, fields, 0, about.monotonic and USE_CLOCKID or 0, "", 1)
  return "PERFILE2" .. ("<I8"):pack(16) .. record(64, 0, attr) .. feature(3, about.host) .. feature(4, about.release)
    .. feature(6, about.arch)
end

-- A file with the records in the array part of `about`, where a number stands for a sample at that address.
function addresses.recording(about)
  local parts = { addresses.header(about) }
  for i, part in ipairs(about) do parts[i + 1] = type(part) == "number" and addresses.sample(part) or part end
  return support.write(support.scratch() .. "/perf.data", table.concat(parts))
end

local DESCRIBE = [[
  perf.on("sample", function(e)
    local places = {}
    for i, frame in ipairs(e.callchain) do places[i] = ("%s %s:%s"):format(frame.symbol, frame.file, frame.line) end
    print(require("perf.json").encode { name = e.symbol or "?", offset = e.offset, dso = e.dso, places = places })
  end)]]

-- For each sample its `name` ("?" if unknown), `offset`, `dso` and `places`; then the warnings.
function addresses.describe(about, ...)
  local result = support.must { "env", "-u", "XDG_CACHE_HOME", "-u", "PERF_BUILDID_DIR",
    "HOME=" .. (about.home or "/nonexistent"),
    "DEBUGINFOD_URLS=" .. (about.urls or ""),
    support.perfscript, "-s", support.script(DESCRIBE), addresses.recording(about), ... }
  local found = support.lines(result.stdout)
  for i, line in ipairs(found) do found[i] = assert(json.decode(line)) end
  return found, result.stderr
end

-- The same with just the names.
function addresses.names(about, ...)
  local found, warnings = addresses.describe(about, ...)
  for i, sample in ipairs(found) do found[i] = sample.name end
  return found, warnings
end

-- Turns the addresses that a file was linked for into those that it has when it is mapped whole at BASE.
function addresses.loader(path)
  local headers = support.must({ "readelf", "-lW", path }).stdout
  return function(address)
    for offset, start, size in headers:gmatch "LOAD +(0x%x+) (0x%x+) 0x%x+ (0x%x+)" do
      local within = address - tonumber(start)
      if math.ult(within, tonumber(size)) then return addresses.BASE + tonumber(offset) + within end
    end
  end
end

-- The linked addresses of a file's symbols, by name.
function addresses.linked(path)
  local found = {}
  for _, line in ipairs(support.lines(support.must({ "nm", path }).stdout)) do
    local address, name = line:match "^(%x+) . (.*)"
    if address then found[name] = tonumber(address, 16) end
  end
  return found
end

-- Where a symbol of a file is when that is mapped whole at BASE.
function addresses.of(path, name)
  return addresses.loader(path)((assert(addresses.linked(path)[name], name)))
end

function addresses.build_id(path)
  return (support.must({ "readelf", "-n", path }).stdout:match "Build ID: (%x+)")
end

return addresses
