local streams = require "streams"
local support = require "support"

local LIST = 'perf.on("sample", function(e) print(e.time, e.tid, e.period) end)'

-- Samples as four CPUs make them, with the lines that LIST must print.
local function busy_machine(count)
  local events, lines = {}, {}
  for i = 1, count do
    events[i] = { "cpu-clock", time = 1000 + i * 10, cpu = math.random(0, 3), tid = math.random(9), period = i }
    lines[i] = ("%d\t%d\t%d\n"):format(events[i].time, events[i].tid, i)
  end
  return events, table.concat(lines)
end

-- Writes them as a recorder does: ring by ring, each up to a moment of its own.
local function in_rounds(events, records, marker)
  local written, next_of = {}, { [0] = 1, 1, 1, 1 }
  local now = 0
  while math.min(table.unpack(next_of, 0, 3)) <= #events do
    for cpu = 0, 3 do
      now = math.min(#events, now + math.random(1500))
      for i = next_of[cpu], now do
        if events[i].cpu == cpu then written[#written + 1] = records[i] end
      end
      next_of[cpu] = now + 1
    end
    written[#written + 1] = marker
  end
  return table.concat(written)
end

describe("the reader", function()
  it("gives one stream in time order, as a file, a pipe or compressed, with or without rounds", function()
    math.randomseed(1)
    local events, expected = busy_machine(20000)
    local head, records = streams.split(events)
    for _, marker in ipairs { streams.ROUND, "" } do
      local data = in_rounds(events, records, marker)
      for _, path in ipairs {
        streams.save(table.concat(head), data),
        streams.save(streams.as_file(head, data)),
        streams.save(table.concat(head), streams.compress(data, "compressed", math.random(100, 60000))),
        streams.save(streams.as_file(head, streams.compress(data, "compressed2", math.random(100, 60000)))),
      } do
        local script = support.script(LIST)
        for _, command in ipairs { '%s -s %s "$f"', 'cat "$f" | %s -s %s -', '%s -s %s -i - <"$f"' } do
          local result = support.must(("f=%s; " .. command):format(path, support.perfscript, script))
          assert.equal("", result.stderr)
          assert.is_true(expected == result.stdout, command)
        end
      end
    end
  end)

  it("sorts a large file without rounds, however late its last sample is", function()
    local head, records = streams.split { { "cpu-clock", time = 1 } }
    local before, after, blocks = records[1]:sub(1, 32), records[1]:sub(41), {}
    for block = 0, 799 do
      local part = {}
      -- Two CPUs take turns with a thousand samples each; the very last is from the middle.
      for i = 1, 1000 do part[i] = before .. ("<I8"):pack((block // 2 * 1000 + i) * 2 + block % 2) .. after end
      blocks[block + 1] = table.concat(part)
    end
    local path = streams.save(table.concat(head), table.concat(blocks), before .. ("<I8"):pack(600000) .. after)
    local result = support.run("--eval", [[local last, count = 0, 0
      perf.on("sample", function(e) assert(e.time >= last) last, count = e.time, count + 1 end)
      perf.on("end", function() print(count) end)]], path)
    assert.same({ "800001\n", "" }, { result.stdout, result.stderr })
  end)

  it("reads fields whose types have attributes", function()
    local bytes = support.read(streams.write {
      formats = { ["a:b"] = { "long " .. ("x"):rep(30) } }, { "a:b", fields = { [("x"):rep(30)] = 7 } },
    })
    local path = streams.save((bytes:gsub(("x"):rep(30), "__attribute__((user)) * buffer")))
    assert.equal("7\n", support.lua([[perf.on("sample", function(e, f) print(f.buffer) end)]], path))
  end)

  it("keeps the written order of equal times", function()
    local path = streams.write {
      { "cpu-clock", time = 9, period = 3 }, { "cpu-clock", time = 5, period = 1 },
      { "cpu-clock", time = 9, period = 4 }, { "cpu-clock", time = 5, period = 2 },
    }
    assert.equal("5\t1\t1\n5\t1\t2\n9\t1\t3\n9\t1\t4\n", support.lua(LIST, path))
  end)

  it("delivers and counts a sample that comes too late", function()
    local head, records = streams.split { { "cpu-clock", time = 50 }, { "cpu-clock", time = 10 } }
    local path = streams.save(table.concat(head), records[1], streams.ROUND, streams.ROUND, records[2])
    local result = support.run("-s", support.script(LIST), path)
    assert.equal("50\t1\t1\n10\t1\t1\n", result.stdout)
    assert.matches("1 samples were written too late", result.stderr)
  end)

  it("skips and counts records that it does not know, and passes over hardware trace data", function()
    local head, records = streams.split { { "cpu-clock", time = 1 }, { "cpu-clock", time = 2 } }
    local trace = streams.record(71, ("<I8c32"):pack(300000, "")) .. ("\255"):rep(300000)
    local path = streams.save(table.concat(head), records[1], streams.record(40000, "vendor's"), trace, records[2],
      streams.record(80, ("<I8c8"):pack(200, "vendor's")))
    for _, command in ipairs { "%s -s %s -i - <%s", "cat %3$s | %s -s %s -" } do
      local result = support.must(command:gsub("%%3$s", path):format(support.perfscript, support.script(LIST), path))
      assert.equal("1\t1\t1\n2\t1\t1\n", result.stdout)
      assert.matches("1 records of unknown kinds", result.stderr)
      assert.matches("1 header sections of unknown kinds", result.stderr)
      assert.matches("hardware trace", result.stderr)
    end
  end)

  it("passes over compressed records that are empty", function()
    local head, records = streams.split { { "cpu-clock", time = 1 }, { "cpu-clock", time = 2 } }
    local pieces = streams.compress(table.concat(records), "compressed", 20)
    local path = streams.save(table.concat(head), pieces:sub(1, 28), streams.record("compressed", ""):rep(20),
      pieces:sub(29))
    assert.equal("1\t1\t1\n2\t1\t1\n", support.lua(LIST, path))
  end)

  it("says when the recorder gave up reading a process's maps", function()
    local head, records = streams.split { { "mmap", fields = { start = 4096, size = 4096, path = "/last" } } }
    local USER, PARSE_TIMEOUT = 2, 1 << 12
    local path = streams.save(table.concat(head), streams.record(10, records[1]:sub(9), USER | PARSE_TIMEOUT))
    assert.matches("maps of 1 running processes.*%-%-proc%-map%-timeout", support.run(path).stderr)
  end)

  it("finds the flag of branch stacks among a pipe's features", function()
    local head = streams.split {}
    local path = streams.save(table.concat(head), streams.record(80, ("<I8"):pack(15)))
    assert.matches("contains samples with branch stack", support.output("--header-only", path))
  end)

  it("takes a file for a file, whatever its date", function()
    local path = streams.write { { "cpu-clock", time = 1 }, { "cpu-clock", time = 101 } }
    support.must { "touch", "-d", "@0", path }
    assert.equal("1\t1\t1\n", support.lua(LIST, "--time", "50%", path))
  end)

  it("refuses a share of the time that is not a number", function()
    assert.matches("expected START,STOP", support.run("--time", "1.2.3%", streams.write { { "cpu-clock" } }).stderr)
  end)

  it("selects by the address of an instruction, or of a function's start", function()
    local path = streams.write { { "cycles", ip = "first" }, { "cycles", ip = "add" }, { "cycles", ip = 0x1234 } }
    local function selected(list)
      return support.lua('perf.on("sample", function(e) io.write(e.time // 1000) end)', "-S", list, path)
    end
    local ip, offset = support.output("-F", "ip,sym,symoff", path):match "(%x+) first%+0x(%x+)"
    local start = tonumber(ip, 16) - tonumber(offset, 16)
    assert.equal("1", selected(ip))
    assert.equal("1", selected(("%#x"):format(start)))
    assert.equal("", selected(("%#x"):format(start + 1)))
    assert.equal("23", selected "add,0x1234")
  end)

  describe("of a directory", function()
    local function copy(commands)
      local folder = support.scratch()
      support.must(("cp %s/* . && %s"):format(support.data "recordings/spin-threads-dir.data", commands), folder)
      return folder
    end

    it("reads every data.N, whether it is given the directory or its header", function()
      local expected = support.lua(LIST, support.data "recordings/spin-threads-dir.data")
      local folder = copy "mv data.1 data.21"
      assert.equal(expected, support.lua(LIST, folder))
      assert.equal(expected, support.lua(LIST, folder .. "/data"))
    end)

    it("says when they are missing", function()
      assert.matches("no files data.N", support.run(copy "rm data.*" .. "/data").stderr)
    end)

    it("refuses a version that it does not know", function()
      local head = streams.split { { "cpu-clock" } }
      local result = support.run(streams.save(table.concat(head), streams.record(80, ("<I8I8"):pack(24, 2))))
      assert.equal(1, result.status)
      assert.matches("version 2 of the directory format", result.stderr)
    end)
  end)

  it("reads either byte order alike", function()
    local function read(big_endian)
      return support.lua([[perf.on("sample", function(e, f) print(e.time, e.cpu, e.comm, e.ips[2], f) end)]],
        streams.write {
          big_endian = big_endian,
          formats = { ["a:b"] = { "short low", "u64 wide", "u16 pair[2]", "__data_loc char[] text" } },
          { "a:b", time = 1 << 40, cpu = 3, comm = "app", callchain = { 16, 32 },
            fields = { low = -2, wide = -1, pair = { 1, 65535 }, text = "hi" } },
        })
    end
    assert.equal("1099511627776\t3\tapp\t32\tlow=-2 wide=-1 pair=[1, 65535] text=hi\n", read(false))
    assert.equal(read(false), read(true))
  end)

  for _, element in ipairs {
    "u8", "short", "unsigned short", "__u16", "int", "unsigned int", "pid_t", "u32", "__s32", "long", "unsigned long",
    "unsigned long long", "size_t", "__u64", "void *",
  } do
    it("reads the elements of a dynamic array of " .. element, function()
      local path = streams.write {
        formats = { ["a:b"] = { ("__data_loc %s[] list"):format(element) } }, { "a:b", fields = { list = { 5, 6 } } },
      }
      assert.equal("list=[5, 6]\n", support.lua('perf.on("sample", function(_, f) print(f) end)', path))
    end)
  end

  it("reads the elements of an array whose length is not a number", function()
    for _, length in ipairs { "MAX", "1+1" } do
      local bytes = support.read(streams.write {
        formats = { ["a:b"] = { "int list[002]" } }, { "a:b", fields = { list = { -1, 70000 } } },
      })
      local path = streams.save((bytes:gsub("%[002%]", "[" .. length .. "]")))
      assert.equal("list=[-1, 70000]\n", support.lua('perf.on("sample", function(_, f) print(f) end)', path))
    end
  end)

  it("follows __rel_loc from the end of the field", function()
    local format = "name: b\nID: 1\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
      .. "\tfield:%s text;\toffset:8;\tsize:4;\tsigned:0;\n\tfield:char tail[4];\toffset:12;\tsize:4;\tsigned:0;\n"
      .. '\nprint fmt: ""\n'
    local as_number, as_place = format:format "unsigned int    ", format:format "__rel_loc char[]"
    local bytes = support.read(streams.write {
      formats = { ["a:b"] = as_number },
      { "a:b", fields = { text = 3 << 16 | 1, tail = "xyz" } },
    })
    local path = streams.save((bytes:gsub("unsigned int    ", as_place:match "__rel_loc char%[%]")))
    assert.equal("yz\n", support.lua([[perf.on("sample", function(e, f) print(f.text) end)]], path))
  end)

  -- Each .samples.txt.zst is what the perf that recorded printed.
  for _, name in ipairs {
    "spin-compressed2", "spin-deferred-callchains", "spin-group-read", "spin-mixed", "spin-overwrite", "spin-pipe",
    "spin-pipe-compressed", "spin-threads-dir", "system-devices",
  } do
    it("has perf's samples of " .. name, function()
      local base, expected = support.data("recordings/" .. name), {}
      for _, line in ipairs(support.lines(support.must({ "zstd", "-dc", base .. ".samples.txt.zst" }).stdout)) do
        local pid, tid, time, event, ip = line:match "(%-?%d+)/(%-?%d+).-(%d+%.%d+):.- (%S+): +(%x+)%s*$"
        expected[#expected + 1] = table.concat({ time, pid, tid, event, ip }, " ")
      end
      local got = support.lines(support.lua([[perf.on("sample", function(e)
        print(("%d.%09d %d %d %s %x"):format(e.time // 10^9, e.time % 1000000000, e.pid, e.tid, e.name, e.ip))
      end)]], base .. ".data"))
      table.sort(expected)
      table.sort(got)
      assert.is_true(#expected > 200)
      assert.same(expected, got)
    end)
  end

  it("merges deferred callchains, in time order", function()
    assert.equal("true\ttrue\n", support.lua([[
      local ordered, rooted, last = true, 0, 0
      perf.on("sample", function(e)
        ordered, last = ordered and e.time >= last, e.time
        if e.cpumode == "kernel" and e.callchain:folded():find "work;.*;%[kernel" then rooted = rooted + 1 end
      end)
      perf.on("end", function() print(ordered, rooted > 10) end)]],
      "--symfs", support.data "recordings/symfs", support.data "recordings/spin-deferred-callchains.data"))
  end)

  it("gives the counts of perf stat record", function()
    local expected = {}
    for line in io.lines(support.data "recordings/spin-stat.script.txt") do
      expected[#expected + 1] = line:gsub(" +%d+ (%S+)$", " %1"):gsub(" +", " "):match "^ ?(.*)"
    end
    assert.same({ table.unpack(expected, 2) }, support.lines(support.lua([[
      local round = ""
      perf.on("stat", function(e, f)
        round = round .. table.concat({ f.cpu, f.thread, f.value, f.enabled, f.running, e.type.name }, " ") .. "\n"
      end)
      perf.on("stat_round", function() io.write(round) round = "" end)]], support.data "recordings/spin-stat.data")))
  end)
end)
