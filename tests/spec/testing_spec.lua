local support = require "support"
local library = require "library"

local function printed(code, events) return support.lua(code, library.recording(events)) end

describe("made-up events", function()
  for _, big_endian in ipairs { false, true } do
    it("reach handlers as given, " .. (big_endian and "big" or "little") .. "-endian", function()
      assert.equal("my:event\t5\t2\t7\t8\tapp\t9\t-3\thello\t1,-2\t8\n", printed([[
        perf.on("my:event", function(e, f)
          print(e.name, e.time, e.cpu, e.pid, e.tid, e.comm, e.period,
            f.n, f.text, table.concat(f.list, ","), f.common_pid)
        end)]], {
        big_endian = big_endian,
        { "my:event", time = 5, cpu = 2, pid = 7, tid = 8, comm = "app", period = 9,
          fields = { n = -3, text = "hello", list = { 1, -2 } } },
      }))
    end)
  end

  it("have stacks of names and of addresses", function()
    assert.equal("main;leaf\t2\nmain;[unknown]\t2\n",
      printed([[perf.on("cpu-clock", function(e) print(e.callchain:folded(), #e.ips) end)]], {
        { "cpu-clock", callchain = { "leaf", "main" } }, { "cpu-clock", pid = 2, callchain = { 0x1234, "main" } },
      }))
  end)

  it("have Python frames, with their files and lines", function()
    assert.equal("App.run\tapp.py\t12\nmain\tapp.py\t3\n", printed([[perf.on("cpu-clock", function(e)
      for _, frame in ipairs(e.callchain) do print(frame.symbol, frame.file, frame.line) end
    end)]], { { "cpu-clock", callchain = {
      { python = "App.run", file = "app.py", line = 12 }, { python = "main", file = "app.py", line = 3 },
    } } }))
  end)

  it("may be probes by name, with fields", function()
    assert.equal("3\n", printed('perf.on("uprobe:./app:f", function(_, f) print(f.arg0) end)',
      { { "uprobe:./app:f", fields = { arg0 = 3 } } }))
  end)

  it("include the other records", function()
    assert.equal("fork\t9\ncomm\tnew\nmmap\t/lib/x.so\nswitch\t4\nlost\t3\nexit\t9\n", printed([[
      local keys = { fork = "pid", comm = "comm", mmap = "path", switch = "other_tid", lost = "count", exit = "tid" }
      for kind, key in pairs(keys) do
        perf.on(kind, function(_, f) print(kind, f[key]) end)
      end]], {
      { "fork", pid = 5, fields = { pid = 9 } }, { "comm", pid = 9, fields = { comm = "new", exec = true } },
      { "mmap", pid = 9, fields = { start = 4096, size = 4096, path = "/lib/x.so" } },
      { "switch", pid = 9, fields = { out = true, other_tid = 4 } },
      { "lost", fields = { count = 3 } }, { "exit", pid = 9 },
    }))
  end)

  it("are a recording to perf too", function()
    support.need(pending, "perf")
    local text = support.must { "perf", "script", "-i", library.recording {
      formats = { ["my:event"] = { "char name[8]", "u8 small", "int signed_one" } },
      { "my:event", comm = "app", fields = { name = "abc", small = 200, signed_one = -2 } },
      { "cpu-clock", callchain = { "leaf", "main" } },
    } }.stdout
    assert.matches("app +1 .* my:event: name=abc small=200 signed_one=%-2", text)
    assert.matches("leaf%+0x8.*main%+0x8", text)
  end)

  it("are refused, by number, where they make no sense", function()
    for message, events in pairs {
      ["event 2 %(cycles%): no such key: tim"] = { { "cycles" }, { "cycles", tim = 1 } },
      ["a:b has no field 'y'"] = { formats = { ["a:b"] = { "int x" } }, { "a:b", fields = { y = 1 } } },
      ["event 1 .*overflow"] = { formats = { ["a:b"] = { "u8 x" } }, { "a:b", fields = { x = 256 } } },
      ["SYSTEM:EVENT"] = { { "cycles", fields = { x = 1 } } },
    } do
      assert.error_matches(function() library.recording(events) end, message)
    end
  end)

  it("give a script's report through testing.run, and leave no file", function()
    assert.equal("write\t1\nnil\n", support.lua([[
      perf.on("end", function()
        local report = require("perf.testing").run("syscall-counts", {
          { "raw_syscalls:sys_enter", comm = "a", fields = { id = 1 } },
          { "raw_syscalls:sys_enter", comm = "b", fields = { id = 1 } },
        }, { args = { "a" } })
        print(report.syscalls[1].syscall, report.syscalls[1].calls)
        print((io.open(report.inputs[1])))
      end)]], library.recording {}))
  end)
end)

describe("count-by-comm", function()
  it("prints a line for each name, in order", function()
    assert.equal("a\\x1b 1\nb 2\n", support.output("-s", "count-by-comm", library.recording {
      { "cycles", comm = "b" }, { "cpu-clock" }, { "cycles", comm = "a\27" },
    }))
  end)
end)
