local streams = require "streams"
local support = require "support"

local SCHED = support.data "recordings/system-sched.data"
local PIPE = support.data "recordings/spin-pipe.data"

local DECLARED = [[
  local options = perf.script {
    summary = "Says its options",
    options = {
      { "-n --top", argument = "N", type = "integer", default = 3, help = "how many" },
      { "--time", argument = "WHAT", help = "clashes with the engine's" },
      { "--loud" },
      { "name" },
    },
  }
  print(options.top, options.time, options.loud, options.name)]]

local function in_folder(command, folder)
  return support.sh(("PATH=%s:$PATH; %s"):format(support.quote(support.build), command), folder or support.scratch())
end

describe("the command line", function()
  it("has --help and --version", function()
    assert.matches("^Usage: perfscript.*%-%-symfs DIR", support.output "--help")
    assert.matches("^perfscript %d+%.%d+%.%d+\n$", support.output "--version")
  end)

  it("has every option that the man page names", function()
    local help = support.output "--help" .. support.output("record", "--help") .. support.output("report", "--help")
    local count = 0
    for flag in support.read("docs/perfscript.1"):gsub("\\%-", "-"):gmatch "[ B](%-%-?%a[%a-]*)" do
      assert.is_true(help:find(" " .. flag:gsub("%-", "%%-") .. "[,%s]") ~= nil or flag == "--function", flag)
      count = count + 1
    end
    assert.is_true(count > 30)
  end)

  it("lists every shipped script with its summary", function()
    local lines = support.lines(support.output "-l")
    assert.equal(#support.lines(support.must("ls scripts").stdout), #lines)
    for _, line in ipairs(lines) do assert.matches("^%S+ +%u", line) end
  end)

  it("exits 2 for a usage error, and refuses perf's other flags by name", function()
    for _, words in ipairs { { "--nonsense" }, { "-C", "x", SCHED }, { "-s", "gil", "--format", "pdf" }, { "-s" } } do
      assert.equal(2, support.run(table.unpack(words)).status, words[1])
    end
    assert.equal("perfscript: perf script's --insn-trace is not supported\n", support.run("--insn-trace=raw").stderr)
    assert.matches("did you mean 'timechart'", support.run("-s", "timchart").stderr)
    assert.matches("written in Lua", support.run("-s", "old.py").stderr)
  end)

  it("reads perf.data by default, and takes options anywhere", function()
    local folder = support.scratch()
    support.must({ "cp", PIPE, "perf.data" }, folder)
    local expected = "spin 218\n"
    assert.equal(expected, in_folder("perfscript -s count-by-comm -c spin", folder).stdout)
    assert.equal(expected, in_folder("perfscript perf.data --script=count-by-comm.lua -f -cspin", folder).stdout)
  end)

  it("prefers a pipe on the standard input to perf.data, as perf does", function()
    local folder = support.scratch()
    support.must({ "cp", SCHED, "perf.data" }, folder)
    assert.equal("spin 218\n", in_folder("cat " .. PIPE .. " | perfscript -s count-by-comm", folder).stdout)
  end)

  it("gives a script its options, and the engine those that clash", function()
    local script = support.script(DECLARED)
    assert.equal("3\tnil\tnil\tnil\n", support.output("-s", script, "--time", "1,2"))
    assert.equal("-5\tnow\ttrue\tme\n", support.output("-n", "-5", "-s", script, "--loud", "--", "--time=now", "me"))
    assert.equal("3\tnow\tnil\tnil\n", support.output("-s", script, "--arg", "--time", "--arg", "now"))
    assert.equal(2, support.run("-s", script, "-n", "many").status)
    assert.equal("a\t-b\n", support.lua("print(arg[1], select(2, ...))", "--", "a", "-b"))
  end)

  it("shows a script's help without running it", function()
    local help = support.output("-s", support.script(DECLARED), "--help")
    assert.matches("Says its options.*%-n, %-%-top N +how many %(default: 3%)", help)
    assert.is_nil(help:find "nil")
    assert.is_nil(support.output("-s", support.script 'print "ran"', "--help"):find "ran")
  end)

  it("runs a file that is named *.lua, with the modules beside it", function()
    local folder = support.scratch()
    support.write(folder .. "/helper.lua", "return 'samples'")
    support.write(folder .. "/count.lua", [[#!/usr/bin/env perfscript
      local key = require "helper"
      require "perf".on("end", function(session) print(session:counts()[key]) end)]])
    local command = ("chmod +x %s/count.lua && PATH=%s:$PATH %s/count.lua -i %s")
    assert.equal("218\n", support.must(command:format(folder, support.build, folder, PIPE)).stdout)
  end)

  it("never runs a recording, whatever is in it", function()
    local folder = support.scratch()
    support.write(folder .. "/perf.data", '#!\nio.open("ran", "w")')
    for _, words in ipairs { "", "perf.data", "--header-only perf.data", "perf.data -s gil", "report -o x ." } do
      assert.not_equal(0, in_folder("perfscript " .. words, folder).status, words)
    end
    assert.is_false(support.exists(folder .. "/ran"))
    assert.matches("run it with %-s", in_folder("perfscript perf.data", folder).stderr)
  end)

  it("takes perf's abbreviations, unless they are ambiguous", function()
    assert.equal(support.output("--comms", "perf", "--fields", "tid", SCHED),
      support.output("--comm", "perf", "--fie=tid", SCHED))
    assert.equal("spin 218\n", support.output("--scr", "count-by-comm", "--inp", PIPE))
    assert.equal("spin 218\n", support.output("-fs", "count-by-comm", PIPE))
    assert.equal("3\tnil\ttrue\tnil\n", support.output("-s", support.script(DECLARED), "--lou"))
    assert.equal("perfscript: --sym is ambiguous: it may be --symbols, --symfs\n", support.run("--sym", "x").stderr)
    assert.matches("%-%-insn%-trace is not supported", support.run("--insn").stderr)
  end)

  it("runs a script for perf's `report NAME`, and leaves no folder", function()
    local folder = support.scratch()
    assert.equal("spin 218\n", in_folder("perfscript report count-by-comm -i " .. PIPE, folder).stdout)
    assert.equal(0, in_folder("perfscript report flamegraph -o graph.svg " .. PIPE, folder).status)
    assert.equal("graph.svg\n", in_folder("ls -A", folder).stdout)
    assert.matches("use %-s count%-by%-comm", in_folder("perfscript count-by-comm", folder).stderr)
  end)

  it("names a wrong path or number in one line", function()
    for words, message in pairs {
      ["--symfs nowhere"] = "--symfs nowhere: No such file or directory",
      ["--symfs /dev/null"] = "--symfs /dev/null: it is not a folder",
      ["-s hotspots --kallsyms nowhere"] = "--kallsyms nowhere: No such file or directory",
      ["--max-stack -1"] = "--max-stack takes a whole number of at least 0, not '-1'",
      ["--max-stack 1.5"] = "--max-stack takes a whole number of at least 0, not '1.5'",
    } do
      local result = in_folder(("perfscript %s %s"):format(words, SCHED))
      assert.same({ 2, "perfscript: " .. message .. "\n" }, { result.status, result.stderr })
    end
  end)

  it("loads no Lua from the current folder", function()
    local folder = support.scratch()
    support.write(folder .. "/planted.lua", "return 1")
    assert.matches("module 'planted' not found", support.sh({ support.perfscript, "-s",
      support.script 'require "planted"' }, folder).stderr)
  end)

  it("prints the samples that perf.filter passes", function()
    assert.equal(support.output("-C", "2", SCHED),
      support.output("--eval", "perf.filter(function(e) return e.cpu == 2 end)", SCHED))
  end)
end)

describe("the selection flags", function()
  local SECOND = 1000000000

  local function times(...)
    local events = {}
    for i = 0, 10 do
      events[i + 1] = { i == 3 and "task-clock" or i == 6 and "page-faults" or "cpu-clock", time = (10 + i) * SECOND,
        cpu = i % 4, pid = 100 + i % 2, tid = 100 + i % 4, comm = "t" .. i % 4, ip = i < 2 and "early" or "late" }
    end
    return support.lua('perf.on("sample", function(e) io.write(e.time // 1000000000 - 10, " ") end)',
      streams.write(events), ...)
  end

  it("apply to scripts", function()
    assert.equal("0 2 3 4 6 7 8 10 ", times("-C", "0,2-3"))
    assert.equal("1 2 5 6 9 10 ", times("-c", "t1,t2"))
    assert.equal("1 3 5 7 9 ", times("--pid", "101"))
    assert.equal("3 7 ", times("--tid", "103"))
    assert.equal("0 1 ", times("-S", "early", "--dsos", "perf.data.elf"))
    assert.equal("", times("--dsos", "other"))
    assert.equal("4 5 ", times("--switch-on", "task-clock", "--switch-off", "page-faults"))
    assert.equal("3 4 5 6 ", times("--switch-on", "task-clock", "--switch-off", "page-faults", "--show-on-off-events"))
  end)

  it("can be taken over by one script of several", function()
    local counter = [[local count = 0
      perf.on("begin", function(session) if arg[1] then print(session:take_thread_selection()(1, 2, "t1")) end end)
      perf.on("sample", function() count = count + 1 end)
      perf.on("end", function() print(count) end)]]
    local path = streams.write { { "cpu-clock", tid = 1, comm = "t1" }, { "cpu-clock", tid = 2, comm = "t2" } }
    assert.equal("true\n2\n1\n", support.lua(([[local run, script = require "perf.runtime.run", %q
      run.drive(perf.open(), { run.load(script, { args = { "take" } }), run.load(script) })]]):format(
      support.script(counter)), "-c", "t1", path))
  end)

  it("take times in seconds and in shares", function()
    assert.equal("2 3 ", times("--time", "11.000000001,13"))
    assert.equal("0 1 9 10 ", times("--time", ",11 19,"))
    assert.equal("2 3 ", times("--time", "20%/2"))
    assert.equal("0 8 9 10 ", times("--time", "0%-10%,80%-100%"))
  end)
end)
