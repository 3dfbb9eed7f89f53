local perf = require "perf"

-- Each allocator's arguments, by the names that this script reads. A library need not have those that align.
local ALLOCATORS = {
  malloc = "size:u64", calloc = "count:u64, size:u64", realloc = "old:pointer, size:u64",
  aligned_alloc = "_, size:u64", memalign = "_, size:u64", posix_memalign = "into:pointer, _, size:u64",
  valloc = "size:u64", pvalloc = "size:u64",
}
local optional_events = {}

local options = perf.script {
  summary = "Memory that was allocated and not freed, by stack",
  description = "Every allocation is recorded, which takes root and some tens of microseconds each.",
  options = {
    { "--library", argument = "BINARY", default = "libc", help = "where malloc is, such as libjemalloc" },
    { "--top", argument = "N", type = "integer", minimum = 1, default = 20, help = "show this many stacks" },
  },
  events = function(given)
    local at = given.library .. ":"
    local needed = { "uprobe:" .. at .. "free(block:pointer)" }
    for name, arguments in pairs(ALLOCATORS) do
      local events = (name:find "align" or name:find "valloc") and optional_events or needed
      local result = name == "posix_memalign" and "error:int" or "block:pointer"
      table.insert(events, ("uprobe:%s%s(%s)/call-graph=unwind/"):format(at, name, arguments))
      table.insert(events, ("uretprobe:%s%s(%s)"):format(at, name, result))
    end
    table.insert(optional_events, "ustore:" .. at .. "posix_memalign")
    table.sort(needed)
    table.sort(optional_events)
    return needed
  end,
  record = { optional_events = optional_events },
  applies = function(session) return session:find "uretprobe:*:malloc" and session:find "uprobe:*:free" end,
}

local heaps, resized = {}, {} -- the blocks of each process by address, and the one that each thread is resizing

local function take(pid, address)
  heaps[pid] = heaps[pid] or {}
  local block = heaps[pid][address]
  heaps[pid][address] = nil
  return block
end

-- A block is given up when the call begins, since another thread may get its address before that returns.
perf.on("uprobe:*:free", function(e, f) take(e.pid, f.block) end)
perf.on("uprobe:*:realloc", function(e, f) resized[e.tid] = take(e.pid, f.old) end)

-- posix_memalign stores its block's address where its first argument points.
local stored = {} -- by thread, and then by address
perf.on("uprobe:*:posix_memalign", function(e) stored[e.tid] = {} end)
perf.on("ustore:*:posix_memalign", function(e, f) (stored[e.tid] or {})[f.address] = f.value end)

local function aligned_block(entry, exit)
  local address = exit.fields.error == 0 and stored[entry.tid][entry.fields.into]
  if address == nil then perf.warn "posix_memalign's blocks are left out, since it was not seen to store them" end
  return address or 0
end

for name in pairs(ALLOCATORS) do
  perf.on_call("uprobe:*:" .. name, function(entry, exit)
    local asked, address = entry.fields, name == "posix_memalign" and aligned_block(entry, exit) or exit.fields.block
    local size = name == "calloc" and asked.count * asked.size or asked.size
    heaps[entry.pid] = heaps[entry.pid] or {}
    if address ~= 0 then
      heaps[entry.pid][address] = { size = size, stack = entry.callpath, comm = entry.comm }
    elseif name == "realloc" and size ~= 0 then -- it has failed, and the old block stays
      heaps[entry.pid][asked.old] = resized[entry.tid]
    end
  end)
end

perf.on("comm", function(_, f) heaps[f.pid] = not f.exec and heaps[f.pid] or nil end)
perf.on("lost", function()
  heaps = {} -- any of them may have been freed meanwhile
  perf.warn "only the blocks from after the last lost events are counted"
end)

perf.on("report", function(report)
  local leaks = perf.aggregate {
    "leaks", "comm", "stack", title = "Not freed", unit = "bytes", limit = options.top, report = false,
    columns = { { "bytes", "sum" }, { "blocks", "count" } },
  }
  for _, heap in pairs(heaps) do
    for _, block in pairs(heap) do leaks:add(block.comm, block.stack, block.size) end
  end
  leaks:add_to(report)
  report:headline { table = "leaks", column = "bytes", title = "Bytes not freed", better = "lower" }
  report:headline { table = "leaks", column = "blocks", better = "lower" }
end)
