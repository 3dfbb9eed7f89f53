-- What must hold of any recording, tried on random ones.
local streams = require "streams"
local support = require "support"

-- Processes that fork, exec, rename themselves, map code and exit, and whose pids are used again.
local function random_life(count, pids)
  local events = {}
  for step = 1, count do
    local pid, dice, page = math.random(pids), math.random(12), math.random(8) << 12
    local event = dice == 1 and { "fork", fields = { pid = math.random(pids) } }
      or dice == 2 and { "exit" }
      or dice == 3 and { "comm", fields = { comm = "name" .. step, exec = math.random(2) == 1 } }
      or dice <= 6 and { "mmap", fields = { start = page, size = math.random(3) << 12, path = "/lib" .. step } }
      or { "cpu-clock", period = step, callchain = { page + 1, (math.random(8) << 12) + 2 } }
    event.pid, event.cpu = pid, math.random(0, 3)
    events[step] = event
  end
  return events
end

local PICTURE = [[
  local function picture(e)
    local detail = e.kind == "sample" and e.period .. " " .. tostring(e.dso) .. " " .. e.callchain:folded()
    return ("%s %d %d %d %s %s"):format(e.kind, e.time, e.cpu, e.pid, e.comm, detail or e.fields)
  end
  local function pictures(path)
    local session <close>, seen = perf.open(path), {}
    for e in session:records() do seen[#seen + 1] = picture(e) .. "\n" end
    return seen
  end
]]

local function with_pictures(code, ...)
  return support.must { support.perfscript, "-s", support.script(PICTURE .. code), ... }.stdout
end

-- Each half is a zstd frame, so that a cut in the second leaves the first.
local function compressed(data, kind)
  local half, size = #data // 2, math.random(20, #data // 4)
  return streams.compress(data:sub(1, half), kind, size) .. streams.compress(data:sub(half + 1), kind, size)
end

local FORMS = {
  { "a pipe", function(head, data) return table.concat(head) .. data end },
  { "a file", streams.as_file },
  { "a compressed pipe", function(head, data) return table.concat(head) .. compressed(data, "compressed") end },
  { "a compressed file", function(head, data) return streams.as_file(head, compressed(data, "compressed2")) end },
}

describe("a random recording", function()
  it("has the same events as a file, a pipe, compressed, or a directory", function()
    math.randomseed(4)
    local head, records = streams.split(random_life(3000, 20))
    local paths, parts, folder = {}, { {}, {}, {} }, support.scratch()
    for i, form in ipairs(FORMS) do paths[i] = streams.save(form[2](head, table.concat(records))) end
    for _, record in ipairs(records) do table.insert(parts[math.random(3)], record) end
    support.write(folder .. "/data", streams.as_file(head, table.concat(parts[1])))
    support.write(folder .. "/data.0", compressed(table.concat(parts[2]), "compressed2"))
    support.write(folder .. "/data.10", table.concat(parts[3]))
    paths[#paths + 1] = folder

    local expected
    for _, path in ipairs(paths) do
      local seen = with_pictures("io.write(table.concat(pictures()))", path)
      expected = expected or seen
      assert.equal(#records, #support.lines(seen))
      assert.is_true(expected == seen, path)
    end
  end)

  for _, form in ipairs(FORMS) do
    it("gives its first events, unchanged, when " .. form[1] .. " is cut at any byte", function()
      math.randomseed(5)
      local head, records = streams.split(random_life(12, 2))
      local bytes = form[2](head, table.concat(records))
      local counts = support.lines(with_pictures(([[
        local path = %q
        local bytes, whole = io.open(path):read "a", table.concat(pictures(path))
        for size = 1, #bytes do
          io.open(path .. size, "w"):write(bytes:sub(1, size)):close()
          local opened, seen = pcall(pictures, path .. size)
          local text = opened and table.concat(seen) or ""
          assert(whole:sub(1, #text) == text, size)
          print(opened and #seen or -1)
        end]]):format(streams.save(bytes))))

      assert.equal(#records, tonumber(counts[#bytes]))
      for size = 2, #bytes do assert.is_true(tonumber(counts[size]) >= tonumber(counts[size - 1])) end
      if form[1]:find "compressed" then return assert.is_true(tonumber(counts[#bytes - 20]) > 0) end
      local size = #bytes
      for i = #records, 1, -1 do
        assert.same({ i - 1, i }, { tonumber(counts[size - 1]), tonumber(counts[size]) })
        size = size - #records[i]
      end
    end)
  end

  it("has events that, kept and first read at the end, are what they were in their handler", function()
    math.randomseed(6)
    for _, pids in ipairs { 20, 3000 } do -- the second has more exits than the machine remembers
      local path = streams.write(random_life(pids * 6, pids))
      local kept = with_pictures([[
        local kept = {}
        for _, kind in ipairs { "sample", "fork", "exit", "comm", "mmap" } do
          perf.on(kind, function(e) kept[#kept + 1] = e end)
        end
        perf.on("end", function()
          collectgarbage()
          for _, e in ipairs(kept) do print(picture(e)) end
        end)]], path)
      assert.equal(pids * 6, #support.lines(kept))
      assert.is_true(kept == with_pictures("io.write(table.concat(pictures()))", path))
    end
  end)
end)
