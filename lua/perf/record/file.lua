-- The recording on disk.
--
-- Until it is finished its data has no size, and begins with the features as records, the way a pipe does. So the
-- file of a recorder that was killed has its tracepoint formats. Finishing moves the start of the data past those
-- records and appends the usual sections, which leaves a file like any of perf's.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local failure = require "perf.runtime.failure"
local output = require "perf.runtime.output"

local file = {}

---@class perf.record.File
---@field handle file*
---@field features perf.format.Features
local File = {}
File.__index = File

function File:check(done, message)
  if not done then failure.raise(("cannot write %s: %s"):format(self.path, message)) end
  return done
end

function File:write_at(whence, ...)
  self:check(self.handle:seek(whence))
  self:check(self.handle:write(...))
  self:check(self.handle:flush())
end

function File:__close()
  if self.output then self.output:close() end
end

---Writes all that comes before the kernel's records. The file has no name yet.
---@param path string
---@param events perf.record.Event[]
---@param features perf.format.Features
---@param snapshot perf.record.Snapshot
function File:begin(path, events, features, snapshot)
  self.path, self.events, self.features, self.binaries = path, events, features, snapshot.binaries
  self.output = output.recording(path)
  self.handle = self.output.file

  local data = { offset = 0, size = 0 }
  data.offset = #encode:file_head(events, data, {})
  local early = encode:feature_records(events, features)
  self.data_offset = data.offset + #early
  self:write_at("set", encode:file_head(events, data, {}), early, table.concat(snapshot.records))
end

---Gives the file its name. One that had the name is kept as NAME.old.
function File:install()
  self.output:install()
end

---The file, open for reading. Another run may have taken its name by now.
---@return file*
function File:reopen()
  return failure.check(io.open("/proc/self/fd/" .. core.record.descriptor(self.handle), "rb"))
end

---@param mapped table<string, string> by path: the build-id that the kernel gave, or ""
---@return integer size
function File:finish(mapped)
  for path, given in pairs(mapped) do
    local build_id = given ~= "" and given or path:find "^/[^/]" and core.record.build_id_of_file(path)
    self.binaries[path] = self.binaries[path] or build_id and { build_id = build_id, cpumode = abi.MISC.USER }
  end
  self.features[abi.FEATURE.BUILD_ID] = encode:build_ids(self.binaries)
  self.features[abi.FEATURE.EVENT_DESC] = encode:event_descriptions(self.events)

  local data_end = self.handle:seek "end"
  local data = { offset = self.data_offset, size = data_end - self.data_offset }
  local tail = encode:file_tail(self.features, data_end)
  self:write_at("end", tail)
  self:write_at("set", encode:file_head(self.events, data, self.features))
  return data_end + #tail
end

---A file that is not begun yet. Closing it before `install` leaves nothing behind.
---@return perf.record.File
function file.new()
  return setmetatable({}, File)
end

return file
